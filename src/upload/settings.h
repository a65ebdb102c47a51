#ifndef TUNE_UPLOAD_SETTINGS_H_
#define TUNE_UPLOAD_SETTINGS_H_

#include <string>

#include "base/setting.h"
#include "os/file.h"

namespace tune::internal {

// The key `upload`.
SettingList UploadSettings();

// An experiment's `upload`.
struct Upload {
  // Throws InputError. `dir` is the experiment's folder.
  static Upload Read(const Field& field, const Path& base_dir, const Path& dir);
  // For workers.
  std::string Serialize() const;
  static Upload Deserialize(const std::string& text);

  // Whether `prefix` is a path on this machine.
  bool is_local() const { return prefix.starts_with('/'); }

  std::string prefix;  // TO/NAME; nothing outside it is touched.
  bool sync_to_head = true;
  bool wait_for_upload = false;
  Strings sync_command;
  Strings delete_command;
  std::string base_dir;  // Where the commands run.
  double timeout_s = 30;
};

}  // namespace tune::internal

#endif  // TUNE_UPLOAD_SETTINGS_H_
