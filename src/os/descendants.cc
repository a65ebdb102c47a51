#include "os/descendants.h"

#include <dirent.h>
#include <unistd.h>

#include <cstdlib>
#include <memory>
#include <optional>
#include <utility>

#include "os/process_usage.h"

namespace tune::internal {

void Descendants::Refresh() {
  const std::unique_ptr<DIR, int (*)(DIR*)> proc(opendir("/proc"), closedir);
  if (proc == nullptr) return;
  std::unordered_map<pid_t, Process> living(known_.size());
  std::vector<std::pair<pid_t, ino_t>> listed;
  while (const dirent* entry = readdir(proc.get())) {
    const pid_t pid = std::atoi(entry->d_name);
    if (pid <= 0) continue;
    listed.emplace_back(pid, entry->d_ino);
    const auto old = known_.find(pid);
    if (old != known_.end() && old->second.inode == entry->d_ino)
      living.insert(*old);
  }
  const pid_t self = getpid();
  // Nothing if an ancestor goes meanwhile. The next Refresh then tries again.
  const auto find_root = [&](pid_t pid) -> std::optional<pid_t> {
    for (pid_t at = pid; at > 1;) {
      if (const auto found = living.find(at); found != living.end())
        return found->second.root;
      const std::optional<pid_t> parent = ReadParent(at);
      if (!parent) return std::nullopt;
      if (*parent == self) return at;
      at = *parent;
    }
    return 0;
  };
  by_root_.clear();
  for (const auto& [pid, inode] : listed) {
    const std::optional<pid_t> root = find_root(pid);
    if (!root) continue;
    living.emplace(pid, Process{inode, *root});
    if (*root != 0 && *root != pid) by_root_[*root].push_back(pid);
  }
  known_ = std::move(living);
}

std::vector<pid_t> Descendants::Of(pid_t child) const {
  const auto found = by_root_.find(child);
  return found == by_root_.end() ? std::vector<pid_t>() : found->second;
}

}  // namespace tune::internal
