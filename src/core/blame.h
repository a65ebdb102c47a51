#ifndef TUNE_CORE_BLAME_H_
#define TUNE_CORE_BLAME_H_

#include <string>

namespace tune::internal {

// Which node an open attempt's bad end would be put down to.
struct Blame {
  // Of a group's ranks, the first to die; or else the first to throw, as an
  // exception is often the echo of another rank's death.
  std::string failed_node;
  bool rank_died = false;

  // The first of its nodes to go without notice, and what the head knows of it.
  std::string crashed_node;
  std::string crash_reason;
  // Workers give up on a suspended head, which looks like their own crash.
  bool head_was_suspended = false;
};

}  // namespace tune::internal

#endif  // TUNE_CORE_BLAME_H_
