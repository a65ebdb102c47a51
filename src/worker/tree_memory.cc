#include "worker/tree_memory.h"

#include <algorithm>
#include <ctime>
#include <map>

#include "os/clock.h"

namespace tune::internal {
namespace {

void AddMemory(const Memory& part, Memory& sum) {
  sum.resident += part.resident;
  sum.anonymous += part.anonymous;
}

double ThreadSeconds() {
  timespec spent{};
  clock_gettime(CLOCK_THREAD_CPUTIME_ID, &spent);
  return static_cast<double>(spent.tv_sec) +
         static_cast<double>(spent.tv_nsec) * 1e-9;
}

Memory ReadShares(const std::vector<pid_t>& processes) {
  Memory sum;
  for (const pid_t pid : processes) AddMemory(ReadMemoryShare(pid), sum);
  return sum;
}

}  // namespace

TreeMemory::Sample TreeMemory::Measure(const std::vector<pid_t>& processes) {
  std::map<pid_t, ProcessStatus> statuses;
  for (const pid_t pid : processes) {
    if (const auto status = ReadProcessStatus(pid)) statuses[pid] = *status;
  }
  std::vector<pid_t> distinct;
  Memory quick_sum;
  int64_t anonymous = 0;
  for (const auto& [pid, status] : statuses) {
    if (program_ == 0 && status.parent == keeper_) program_ = pid;
    // Between vfork and exec, a child is in its parent's very memory.
    const auto parent = statuses.find(status.parent);
    if (parent != statuses.end() && parent->second.memory == status.memory)
      continue;
    distinct.push_back(pid);
    AddMemory(status.memory, quick_sum);
    peak_ = std::max(peak_, status.peak_resident);
    anonymous = std::max(anonymous, status.memory.anonymous);
  }
  if (distinct.size() > 1 && !IsOverLimit(anonymous)) {
    if (const auto sum = SumOfShares(distinct, quick_sum)) {
      peak_ = std::max(peak_, sum->resident);
      anonymous = sum->anonymous;
    }
  }
  return {peak_,
          IsOverLimit(anonymous) ? std::optional(anonymous) : std::nullopt,
          statuses.contains(program_)};
}

std::optional<Memory> TreeMemory::SumOfShares(
    const std::vector<pid_t>& processes, Memory quick_sum) {
  constexpr double kShareOfACore = 0.02;
  const double began = SteadyTime();
  // Processes that have ended take their part of the overcount with them.
  if (processes.size() < processes_checked_) overcount_.anonymous = 0;
  const bool could_matter =
      quick_sum.resident > peak_ || IsOverLimit(quick_sum.anonymous);
  // Growth shows in the quick sum. Only the copying of shared pages does not.
  const bool is_urgent =
      IsOverLimit(quick_sum.anonymous - overcount_.anonymous) ||
      quick_sum.resident - overcount_.resident > peak_ + peak_ / 20;
  if (!is_urgent && (!could_matter || began < next_check_)) return std::nullopt;
  const double cpu_before = ThreadSeconds();
  Memory sum = ReadShares(processes);
  // A process that ends in the middle of the sum leaves its share to those that
  // are yet to be read, which makes the sum too high.
  if (sum.resident > peak_ || IsOverLimit(sum.anonymous)) {
    const Memory again = ReadShares(processes);
    sum = {std::min(sum.resident, again.resident),
           std::min(sum.anonymous, again.anonymous)};
  }
  overcount_ = {quick_sum.resident - sum.resident,
                quick_sum.anonymous - sum.anonymous};
  processes_checked_ = processes.size();
  next_check_ = began + (ThreadSeconds() - cpu_before) / kShareOfACore;
  return sum;
}

}  // namespace tune::internal
