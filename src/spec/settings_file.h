#ifndef TUNE_SPEC_SETTINGS_FILE_H_
#define TUNE_SPEC_SETTINGS_FILE_H_

#include <map>
#include <string>

#include "base/error.h"
#include "json/json.h"
#include "os/file.h"

namespace tune::internal {

// An experiment file as people type it: with comments, trailing commas, a
// byte-order mark or UTF-16. All failures are InputErrors that name the place.
class SettingsFile {
 public:
  static SettingsFile Read(const Path& path);
  // `path` is only for messages and for the default name.
  SettingsFile(Path path, const std::string& bytes);

  const Json& json() const { return json_; }

  // KEY=VALUE, where "/" goes into an object or a list, and a VALUE that is not
  // JSON is a string.
  void Set(const std::string& assignment);

  // `error`, led by the file and line of its key.
  InputError Locate(const InputError& error) const;

 private:
  Path path_;
  Json json_;
  std::map<std::string, int> lines_;  // By key; 0 for one from Set.
};

}  // namespace tune::internal

#endif  // TUNE_SPEC_SETTINGS_FILE_H_
