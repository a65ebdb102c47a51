#ifndef TUNE_OS_DESCENDANTS_H_
#define TUNE_OS_DESCENDANTS_H_

#include <sys/types.h>

#include <map>
#include <unordered_map>
#include <vector>

namespace tune::internal {

// Knows which processes descend from each child of this process. That is right
// only for children that adopt their orphans, as keepers do: a process then
// never changes sides, so each is looked at once. Not thread-safe.
class Descendants {
 public:
  // Lists /proc, and reads the parent of each process that is new.
  void Refresh();
  // As of the last Refresh, by rising id, and without `child` itself.
  std::vector<pid_t> Of(pid_t child) const;

 private:
  struct Process {
    ino_t inode = 0;  // Of its folder; another if its id is used again.
    pid_t root = 0;   // The child that it is or descends from; else 0.
  };

  std::unordered_map<pid_t, Process> known_;
  std::map<pid_t, std::vector<pid_t>> by_root_;
};

}  // namespace tune::internal

#endif  // TUNE_OS_DESCENDANTS_H_
