#include "worker/memory_watch.h"

#include <algorithm>
#include <chrono>
#include <utility>

#include "os/clock.h"
#include "os/nvml.h"
#include "os/pause.h"

namespace tune::internal {
namespace {

constexpr double kSampleEvery = 0.1;
// A program can fill some 50 MB in this time.
constexpr double kSampleLimitsEvery = 0.02;
constexpr double kSampleGpusEvery = 0.25;

}  // namespace

MemoryWatch::MemoryWatch(bool has_gpus)
    : memory_thread_(
          [this](const std::stop_token& stop) { WatchMemory(stop); }) {
  if (!has_gpus) return;
  gpu_thread_ = std::jthread([this](const std::stop_token& stop) {
    while (Pause(kSampleGpusEvery, stop)) SampleGpus();
  });
}

MemoryWatch::Id MemoryWatch::Add(Target target) {
  const std::lock_guard lock(mutex_);
  if (target.limit > 0 && !std::exchange(has_had_limits_, true))
    first_limit_.notify_one();
  const TreeMemory memory(target.keeper, target.limit);
  trees_[next_id_] = std::make_shared<Tree>(Tree{std::move(target), memory});
  return next_id_++;
}

void MemoryWatch::Remove(Id id) {
  const std::lock_guard lock(mutex_);
  trees_.erase(id);
}

MemoryWatch::Findings MemoryWatch::FindingsOf(Id id) {
  const std::lock_guard lock(mutex_);
  return trees_.at(id)->findings;
}

std::vector<pid_t> MemoryWatch::ProcessesOf(pid_t keeper, bool afresh) {
  const std::lock_guard lock(mutex_);
  if (afresh) descendants_.Refresh();
  return descendants_.Of(keeper);
}

bool MemoryWatch::AnyOomKillSince(double time) {
  const std::lock_guard lock(mutex_);
  oom_kills_.Look(SteadyTime());
  return oom_kills_.AnySince(time);
}

bool MemoryWatch::ClaimOomKillSince(double time) {
  const std::lock_guard lock(mutex_);
  oom_kills_.Look(SteadyTime());
  return oom_kills_.ClaimSince(time);
}

void MemoryWatch::WatchMemory(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  while (!stop.stop_requested()) {
    const bool had_limits = has_had_limits_;
    const std::chrono::duration<double> wait(SampleMemory(lock));
    first_limit_.wait_for(lock, stop, wait,
                          [&] { return has_had_limits_ != had_limits; });
  }
}

double MemoryWatch::SampleMemory(std::unique_lock<std::mutex>& lock) {
  const double began = SteadyTime();
  oom_kills_.Look(began);
  if (!trees_.empty()) descendants_.Refresh();
  // A machine with very many processes is sampled less often.
  constexpr double kShareOfTime = 0.05;
  const double wait = std::clamp(
      (SteadyTime() - began) / kShareOfTime,
      has_had_limits_ ? kSampleLimitsEvery : kSampleEvery, 2 * kSampleEvery);
  const auto trees = trees_;
  for (const auto& [id, tree] : trees) {
    const std::vector<pid_t> processes = descendants_.Of(tree->target.keeper);
    lock.unlock();
    const TreeMemory::Sample sample = tree->memory.Measure(processes);
    lock.lock();
    tree->findings.peak = sample.peak;
    tree->findings.has_had_children |= processes.size() > 1;
    if (sample.program_lives) tree->findings.last_seen = began;
    if (sample.excess) tree->target.on_excess(*sample.excess);
  }
  return wait;
}

void MemoryWatch::SampleGpus() {
  std::unique_lock lock(mutex_);
  // Taken first, so that no trial gets what an earlier one of its process held.
  auto trees = trees_;
  std::erase_if(trees,
                [](const auto& one) { return !one.second->target.has_gpus; });
  if (trees.empty()) return;
  lock.unlock();
  const std::map<pid_t, int64_t> by_process = GpuMemoryByProcess();
  lock.lock();
  for (const auto& [id, tree] : trees) {
    std::optional<int64_t> sum;
    for (const pid_t pid : descendants_.Of(tree->target.keeper)) {
      if (const auto found = by_process.find(pid); found != by_process.end())
        sum = sum.value_or(0) + found->second;
    }
    tree->findings.gpu_peak = std::max(tree->findings.gpu_peak, sum);
  }
}

}  // namespace tune::internal
