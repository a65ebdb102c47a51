#include "spec/input_watch.h"

#include <sys/stat.h>

#include <algorithm>
#include <utility>

namespace tune::internal {
namespace {

// Empty for a file that is too large to read in passing, or is unreadable.
std::string DigestIfSmall(const Path& file) try {
  constexpr uintmax_t kLargest = 1 << 20;
  return file_size(file) <= kLargest ? SumTree(file).digest : "";
} catch (const std::exception&) {
  return "";
}

}  // namespace

InputWatch::Stamp InputWatch::StampOf(const Path& path) {
  struct stat info {};
  if (stat(path.c_str(), &info) != 0) return {};
  return {info.st_size, info.st_mtim.tv_sec, info.st_mtim.tv_nsec};
}

void InputWatch::Add(const std::string& name, const Tree& tree,
                     bool is_pinned) {
  for (const TreeEntry& entry : tree.entries) {
    if (entry.path.empty() && !entry.is_folder) {
      single_files_.push_back({inputs_.size(), name, tree.root,
                               StampOf(tree.root), DigestIfSmall(tree.root)});
    } else if (!entry.is_folder && !entry.path.ends_with(".pyc")) {
      const Path path = tree.root / entry.path;
      files_in_folders_.push_back(
          {inputs_.size(), Path(name) / entry.path, path, StampOf(path)});
    }
  }
  inputs_.push_back({is_pinned});
}

void InputWatch::LookAt(File& file, Strings& warnings) {
  Input& input = inputs_[file.input];
  if (input.was_named) return;
  const Stamp stamp = StampOf(file.path);
  if (std::exchange(file.stamp, stamp) == stamp) return;
  if (!file.digest.empty() && DigestIfSmall(file.path) == file.digest) return;
  input.was_named = true;
  warnings.push_back(
      file.name + " has changed during the run; " +
      (input.is_pinned
           ? "trials keep the version that the run began with, until the "
             "next run"
           : "attempts that start on the head's node now use the new one, so "
             "results may mix two versions"));
}

Strings InputWatch::TakeWarnings(double now) {
  constexpr double kFilesPerSecond = 2000;
  constexpr double kLongestTurn = 1000;
  constexpr double kShortestTurn = 8;
  Strings warnings;
  for (File& file : single_files_) LookAt(file, warnings);
  const auto turn = static_cast<size_t>(
      std::clamp((now - std::exchange(last_turn_, now)) * kFilesPerSecond,
                 kShortestTurn, kLongestTurn));
  for (size_t i = 0; i < std::min(turn, files_in_folders_.size()); ++i)
    LookAt(files_in_folders_[next_++ % files_in_folders_.size()], warnings);
  return warnings;
}

}  // namespace tune::internal
