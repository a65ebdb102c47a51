#ifndef TUNE_FILES_INVENTORY_H_
#define TUNE_FILES_INVENTORY_H_

#include <map>
#include <optional>
#include <string>

#include "os/file.h"

namespace tune::internal {

// What tunectl has put into a checkpoint's folder. It is written before the
// folder gets its name, so a folder without one is a trial's own, however the
// last run ended. It is not synced: if it is lost, a leftover is kept.
class Inventory {
 public:
  // Lists a folder that has this digest.
  static Inventory Of(const Path& folder, std::string digest);
  // For a folder that a trial may have changed since it had this digest.
  static Inventory OfDigest(std::string digest);
  static std::optional<Inventory> Read(const Path& file);
  void Write(const Path& file) const;

  // Sets aside what was added to `folder`. `place` is where the checkpoint
  // stands or stood in the trial's folder.
  void SetAsideAdditions(const Path& folder, const Path& place) const;
  // Whether `folder`, without additions, holds bytes that are not the
  // checkpoint's. It reads the files only if their sizes or times differ.
  bool IsOverwritten(const Path& folder) const;

 private:
  std::string digest_;
  // By relative path: a file's size and time of change, or "folder".
  std::map<std::string, std::string> stamps_;
};

}  // namespace tune::internal

#endif  // TUNE_FILES_INVENTORY_H_
