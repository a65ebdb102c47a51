#ifndef TUNE_SPEC_INPUT_WATCH_H_
#define TUNE_SPEC_INPUT_WATCH_H_

#include <cstdint>
#include <string>
#include <tuple>
#include <vector>

#include "base/text.h"
#include "files/tree.h"

namespace tune::internal {

// Notices inputs that change during a run. Trials on the head's node read
// scripts and `files` where they are, and so get the new ones. The head owns
// it. It reads the disk, so never call it from the head's loop. One thread at a
// time.
class InputWatch {
 public:
  // `name` is the input's path as it was written. If `is_pinned`, trials run a
  // copy of it.
  void Add(const std::string& name, const Tree& tree, bool is_pinned);

  // A warning for each input that has changed and was not named before. Every
  // input that is one file is looked at. The files of folders take turns, at a
  // rate that follows `now`, so that short trials are not slowed.
  Strings TakeWarnings(double now);

 private:
  // A file's size and time of change; zeros if it is gone.
  using Stamp = std::tuple<int64_t, int64_t, int64_t>;

  struct Input {
    bool is_pinned = false;
    bool was_named = false;
  };
  struct File {
    size_t input = 0;
    std::string name;
    Path path;
    Stamp stamp;
    std::string digest = {};  // If known, a mere `touch` is no change.
  };

  static Stamp StampOf(const Path& path);
  void LookAt(File& file, Strings& warnings);

  std::vector<Input> inputs_;
  std::vector<File> single_files_;
  std::vector<File> files_in_folders_;
  size_t next_ = 0;  // In `files_in_folders_`.
  double last_turn_ = 0;
};

}  // namespace tune::internal

#endif  // TUNE_SPEC_INPUT_WATCH_H_
