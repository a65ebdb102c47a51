#include "launch/autoscaler.h"

#include <fmt/format.h>

#include <algorithm>

#include "launch/demand.h"
#include "os/clock.h"
#include "os/pause.h"

namespace tune::internal {
namespace {

constexpr double kPlanningPeriod = 0.25;

// What the run would start if there were room, pending trials first. The others
// are a guess, as trials are created and resumed only when there is room.
void AddDemand(const ExperimentRun& run, std::vector<PlacementGroup>& groups) {
  // Planning stays quick; more is asked for as workers join.
  constexpr int64_t kMostDemand = 256;
  if (run.is_ending()) return;
  const TrialTable& trials = run.trials();
  int64_t room = std::min(
      kMostDemand,
      run.rules().max_concurrent_trials.value_or(INT64_MAX) - run.active());
  PlacementGroup typical = run.rules().resources.least();
  const auto consider = [&](TrialId trial) {
    try {
      typical = run.requests().NextOf(trial);
    } catch (const InputError&) {
      // The core fails that trial when its turn comes.
    }
  };
  for (const auto& [ticket, trial] : trials.queue()) {
    if (room-- <= 0) return;
    consider(trial);
    groups.push_back(typical);
  }
  if (trials.size() > 0) consider(trials.size() - 1);
  const int64_t uncreated =
      run.progress().planned.value_or(trials.size() + kMostDemand) -
      trials.size();
  // No node is kept for those that wait for the user.
  const int64_t paused = trials.Count(TrialStatus::kPaused) -
                         std::ranges::count_if(trials.held(), [&](TrialId id) {
                           return !trials[id].attempt_open;
                         });
  groups.insert(
      groups.end(),
      std::clamp<int64_t>(uncreated + paused, 0, std::max<int64_t>(room, 0)),
      typical);
}

}  // namespace

Ledger SupplyOf(const LaunchRules& rules, const Bundle& own) {
  Ledger supply;
  if (own.size() > own.count("memory")) supply.AddNode({}, "the head", own);
  for (int64_t number = 1; number <= rules.max_workers; ++number) {
    supply.AddNode(static_cast<NodeId>(number),
                   fmt::format("worker-{}", number), rules.resources);
  }
  return supply;
}

Autoscaler::Autoscaler(const LaunchContext& launch, Context context)
    : rules_(launch.rules),
      context_(std::move(context)),
      allocated_(AllocatedNodes(rules_)) {
  if (!allocated_)
    context_.core.ExpectNodes(SupplyOf(rules_, context_.own_resources));
  thread_ = std::jthread([this, launch](const std::stop_token& stop) {
    RunJobPool(stop, launch);
  });
}

Autoscaler::~Autoscaler() = default;

void Autoscaler::RunJobPool(const std::stop_token& stop,
                            const LaunchContext& launch) {
  const auto launcher = MakeLauncher(launch);
  JobPool pool(*launcher, allocated_.value_or(rules_.max_workers));
  bool gave_up = false;
  while (Pause(kPlanningPeriod / 2, stop)) {
    // The jobs stay until the head has dealt with their trials.
    if (gave_up) continue;
    std::unique_lock lock(mutex_);
    const JobDemand demand = demand_;
    lock.unlock();
    JobPoolReport report = pool.Step(demand, SteadyTime());
    gave_up = !report.fatal_error.empty();
    reports_.Post(std::move(report));
  }
  if (leaves_jobs_) return;
  try {
    launcher->CancelAll();
  } catch (const std::exception& error) {
    if (gave_up) return;
    context_.warn(fmt::format(
        "cannot cancel the workers of {}, which end by themselves soon after "
        "they start: {}",
        launch.tag, error.what()));
  }
}

void Autoscaler::Update(double now) {
  context_.core.AwaitNodes(!all_joined_);
  if (now < planned_at_ + kPlanningPeriod) return;
  planned_at_ = now;
  if (!allocated_) ReleaseWorkersSetAside();
  std::map<int, NodeId> present;
  for (const auto& [id, node] : context_.core.ledger().nodes()) {
    if (context_.is_embedded(id)) continue;
    const int number = JobOfWorker(node.name);
    present[number] = id;
    if (node.free != node.total || !busy_at_.contains(number))
      busy_at_[number] = now;
  }
  std::map<int, NodeId> absent;
  for (const auto& [id, name] : context_.absent())
    absent[JobOfWorker(name)] = id;
  present_.merge(absent_);
  for (const auto& [number, id] : present_) {
    if (!present.contains(number) && !absent.contains(number))
      departed_.insert(number);
  }
  absent_ = std::move(absent);
  present_ = std::move(present);
  all_joined_ |= std::ssize(present_) >= allocated_.value_or(0);
  UpdateDemand(now);
  for (const JobPoolReport& report : reports_.TakeReady()) ApplyReport(report);
}

void Autoscaler::ApplyReport(const JobPoolReport& report) {
  for (const std::string& notice : report.notices) context_.tell(notice);
  context_.core.ExplainSupply(report.status);
  for (const auto& [number, id] : std::map(absent_)) {
    if (!report.inherited || report.inherited->contains(number)) continue;
    absent_.erase(number);
    context_.lose(id, "its job has ended");
  }
  for (const auto& [number, job] : report.ended) {
    if (!present_.contains(number)) continue;
    const std::string why =
        "its job has ended" + (job.reason.empty() ? "" : ": " + job.reason);
    if (job.stage == JobState::Stage::kFailed && !job.was_reclaimed)
      context_.core.NoteCrash(present_[number], why);
    context_.lose(present_[number], why);
  }
  if (!report.fatal_error.empty()) context_.fail(report.fatal_error);
}

// Another machine is likelier to work than this one is to be mended.
void Autoscaler::ReleaseWorkersSetAside() {
  const auto& nodes = context_.core.ledger().nodes();
  for (const auto& [number, id] : present_) {
    const auto node = nodes.find(id);
    if (node == nodes.end() || node->second.free != node->second.total)
      continue;
    const std::string name = node->second.name;
    if (std::ranges::none_of(context_.runs, [&](const ExperimentRun* run) {
          return !run->is_ending() && run->nodes().IsSetAside(name);
        }))
      continue;
    set_aside_[number] = name;
    context_.lose(id, "it is set aside");
  }
}

void Autoscaler::UpdateDemand(double now) {
  JobDemand demand{.departed = departed_, .set_aside = set_aside_};
  for (const auto& [number, id] : present_) {
    demand.present.insert(number);
    demand.any_silent |= context_.is_silent(id);
  }
  if (allocated_) {
    demand.wanted = *allocated_ - std::ssize(present_);
  } else {
    std::vector<PlacementGroup> groups;
    bool any_pending = false;
    for (const ExperimentRun* run : context_.runs) {
      AddDemand(*run, groups);
      any_pending |= run->MayStart() && !run->trials().queue().empty();
    }
    Ledger ledger = context_.core.UsableLedger();
    // Room that goes unused shows that the guesses are not ready to run.
    demand.may_grow =
        any_pending || groups.empty() || !ledger.FitsNow(groups.front());
    demand.wanted = WorkersFor(groups, std::move(ledger), rules_.resources,
                               rules_.max_workers - std::ssize(present_));
    if (!any_pending) ReleaseIdleWorkers(now, groups);
  }
  const std::lock_guard lock(mutex_);
  demand_ = std::move(demand);
}

// Leaves room for the first of `groups`, which would otherwise bring those
// workers right back.
void Autoscaler::ReleaseIdleWorkers(double now,
                                    const std::vector<PlacementGroup>& groups) {
  const auto can_spare = [&](NodeId id) {
    Ledger rest = context_.core.UsableLedger();
    rest.RemoveNode(id);
    return groups.empty() || rest.FitsNow(groups.front());
  };
  for (const auto& [number, id] : present_) {
    const Ledger::Node& node = context_.core.ledger().nodes().at(id);
    if (node.free == node.total && now - busy_at_[number] > rules_.idle_s &&
        can_spare(id)) {
      context_.lose(id, "it was idle");
    }
  }
}

}  // namespace tune::internal
