#include "worker/usage_meter.h"

#include <fmt/format.h>
#include <sys/wait.h>

#include <algorithm>
#include <csignal>
#include <utility>
#include <vector>

#include "os/clock.h"
#include "os/process_usage.h"

namespace tune::internal {
namespace {

std::string DescribeExcess(int64_t used, int64_t limit) {
  constexpr double kMebibyte = 0x1p20;
  return fmt::format(
      "it used more memory than it asked for, {:.1f}Mi against {:.1f}Mi, and "
      "failure.enforce_memory is set",
      static_cast<double>(used) / kMebibyte,
      static_cast<double>(limit) / kMebibyte);
}

}  // namespace

UsageMeter::~UsageMeter() {
  if (process_ != nullptr) watch_.Remove(id_);
}

void UsageMeter::Start(TrialProcess& process, bool has_gpus, int64_t limit) {
  process_ = &process;
  started_ = SteadyTime();
  MemoryWatch::Target target{process.process.keeper(), has_gpus, limit};
  if (limit > 0) {
    is_started_ = std::make_shared<bool>(true);
    // The watch may call this once more after the meter has gone.
    target.on_excess = [this, &loop = loop_, limit,
                        is_started = std::weak_ptr(is_started_)](int64_t used) {
      loop.Post([this, limit, is_started, used] {
        if (is_started.expired()) return;
        is_started_.reset();
        handlers_.over_limit(DescribeExcess(used, limit));
      });
    };
  }
  id_ = watch_.Add(std::move(target));
  MeasureAfter(1);
}

void UsageMeter::MeasureAfter(double seconds) {
  timer_ = loop_.After(seconds, [this, seconds] {
    constexpr double kLongestPeriod = 30;
    Usage usage = earlier_;
    usage.Add(latest_ = Measure(false));
    MeasureAfter(std::min(2 * seconds, kLongestPeriod));
    handlers_.measured(usage, true);
  });
}

void UsageMeter::Stop() {
  earlier_.Add(Measure(true));
  latest_ = {};
  watch_.Remove(id_);
  process_ = nullptr;
  is_started_.reset();
  timer_.reset();
  handlers_.measured(earlier_, false);
}

Usage UsageMeter::Measure(bool resets) {
  const MemoryWatch::Findings found = watch_.FindingsOf(id_);
  const KeptProcess& kept = process_->process;
  ProcessHistory& history = process_->history;
  int64_t peak =
      std::max({found.peak, latest_.peak_memory.value_or(0), history.resident});
  int64_t resident = 0;
  double cpu_s = 0;
  if (kept.ended()) {
    cpu_s = kept.cpu_s();
    // The kernel's figure may be that of an earlier attempt.
    if (kept.peak_resident() > history.peak_memory)
      peak = std::max(peak, kept.peak_resident());
  } else {
    // A process's first attempt may be over before any sample.
    const std::vector<pid_t> processes =
        watch_.ProcessesOf(kept.keeper(), resets && !history.has_served);
    history.has_had_children |= found.has_had_children || processes.size() > 1;
    // The keeper waits for orphans, and so has their time.
    if (history.has_had_children) cpu_s += ReadCpuSeconds(kept.keeper());
    for (const pid_t pid : processes) {
      cpu_s += ReadCpuSeconds(pid);
      const auto status = ReadProcessStatus(pid);
      if (!status) continue;
      peak = std::max(peak, status->peak_resident);
      resident = std::max(resident, status->memory.resident);
      if (resets && status->peak_resident > status->memory.resident)
        ResetPeakResident(pid);
    }
  }
  // A keeper that was killed itself has told nothing.
  const Usage usage{std::max(cpu_s - history.cpu_s, latest_.cpu_s.value_or(0)),
                    peak > 0 ? std::optional(peak) : std::nullopt,
                    found.gpu_peak};
  if (resets) {
    history.has_served = true;
    history.resident = resident;
    history.cpu_s += *usage.cpu_s;
    history.peak_memory = std::max(history.peak_memory, peak);
  }
  return usage;
}

UsageMeter::OomKill UsageMeter::FindOomKill() {
  // How long a program may be seen alive after the kernel has killed it,
  constexpr double kTimeToDie = 1;
  // and how long it may take to notice that a child has been killed.
  constexpr double kTimeToNotice = 10;
  const KeptProcess& kept = process_->process;
  const int status = kept.status();
  if (status == 0 || kept.was_told_to_kill()) return OomKill::kNone;
  const MemoryWatch::Findings found = watch_.FindingsOf(id_);
  const bool was_killed = WIFSIGNALED(status) && WTERMSIG(status) == SIGKILL;
  const double since = std::max(
      started_, found.last_seen - (was_killed ? kTimeToDie : kTimeToNotice));
  // A shell passes on the death of its program as an exit status.
  if (was_killed || (WIFEXITED(status) && WEXITSTATUS(status) == 128 + SIGKILL))
    return watch_.ClaimOomKillSince(since) ? OomKill::kOfProgram
                                           : OomKill::kNone;
  return found.has_had_children && watch_.AnyOomKillSince(since)
             ? OomKill::kPerhapsOfChild
             : OomKill::kNone;
}

int64_t MemoryLimitOf(const wire::Experiment& experiment,
                      const wire::Start& start) {
  if (!experiment.enforce_memory()) return 0;
  if (start.has_rank_info())
    return Parse(start.resources_json()).value("memory", int64_t{0});
  // The further bundles of a single process are for the processes that it
  // starts.
  int64_t sum = 0;
  for (const Json& bundle : Parse(start.bundles_json()))
    sum += bundle.value("memory", int64_t{0});
  return sum;
}

wire::Message UsageMessage(const wire::AttemptKey& key, const Usage& usage) {
  wire::Message message;
  *message.mutable_attempt() = key;
  wire::Usage& sent = *message.mutable_usage();
  sent.set_cpu_s(usage.cpu_s.value_or(0));
  if (usage.peak_memory) sent.set_peak_memory(*usage.peak_memory);
  if (usage.peak_gpu_memory) sent.set_peak_gpu_memory(*usage.peak_gpu_memory);
  return message;
}

}  // namespace tune::internal
