#include "head/fleet.h"

#include <fmt/format.h>

#include <algorithm>

#include "launch/demand.h"
#include "os/clock.h"
#include "os/pause.h"
#include "worker/node.h"

namespace tune::internal {
namespace {

constexpr double kPlanningPeriod = 0.25;

Ledger SupplyOf(const LaunchRules& rules, const Bundle& own) {
  Ledger supply;
  if (own.size() > own.count("memory")) supply.AddNode({}, "the head", own);
  for (int64_t number = 1; number <= rules.max_workers; ++number) {
    supply.AddNode(static_cast<NodeId>(number),
                   fmt::format("worker-{}", number), rules.resources);
  }
  return supply;
}

// What the run would start if there were room, pending trials first. The others
// are a guess, as trials are created and resumed only when there is room.
void AddWishes(const ExperimentRun& run, std::vector<PlacementGroup>& groups) {
  // Planning stays quick; more is asked for as workers join.
  constexpr int64_t kMostWishes = 256;
  if (run.is_ending()) return;
  const TrialBook& book = run.book();
  int64_t room = std::min(
      kMostWishes,
      run.rules().max_concurrent_trials.value_or(INT64_MAX) - run.active());
  PlacementGroup typical = run.rules().resources.least();
  const auto consider = [&](TrialId trial) {
    try {
      typical = run.requests().NextOf(trial);
    } catch (const InputError&) {
      // The core fails that trial when its turn comes.
    }
  };
  for (const auto& [ticket, trial] : book.queue()) {
    if (room-- <= 0) return;
    consider(trial);
    groups.push_back(typical);
  }
  if (book.size() > 0) consider(book.size() - 1);
  const int64_t unborn =
      run.progress().planned.value_or(book.size() + kMostWishes) - book.size();
  groups.insert(groups.end(),
                std::clamp<int64_t>(unborn + book.Count(TrialStatus::kPaused),
                                    0, std::max<int64_t>(room, 0)),
                typical);
}

}  // namespace

std::optional<LaunchRules> PrepareLaunch(const std::vector<JobOrder>& orders,
                                         HeadOptions& options) {
  std::optional<LaunchRules> rules;
  for (const JobOrder& order : orders) {
    if (rules && order.launch && rules != order.launch) {
      throw InputError(
          "experiments that run together share their workers, so their "
          "`cluster` must be the same, `resources` included");
    }
    if (order.launch) rules = order.launch;
  }
  if (!rules) return rules;
  if (options.cluster) {
    throw InputError(
        "`cluster` starts its own workers, so it cannot go with a cluster "
        "file; --set cluster=null leaves it out");
  }
  options.cluster = Cluster::Create(HeadAddress(*rules));
  options.resources.try_emplace("cpu", 0);
  options.resources.try_emplace("gpu", 0);
  if (AllocatedNodes(*rules)) return rules;
  const Ledger supply =
      SupplyOf(*rules, NodeOffer::Detect(options.resources).resources);
  for (const JobOrder& order : orders) {
    const PlacementGroup& least = order.spec.rules.resources.least();
    if (order.spec.rules.computed_requests || supply.FitsWhenIdle(least))
      continue;
    throw InputError(fmt::format(
        "{}: a trial needs {}, but cluster/resources and cluster/max_workers "
        "allow {} with {}",
        order.spec.name, Describe(least), Count(rules->max_workers, "worker"),
        Describe(rules->resources)));
  }
  return rules;
}

Fleet::Fleet(const LaunchRules& rules, const Cluster& cluster,
             const Driver& first, Setting setting)
    : rules_(rules),
      setting_(std::move(setting)),
      allocated_(AllocatedNodes(rules)) {
  if (!allocated_)
    setting_.core.ExpectNodes(SupplyOf(rules, setting_.own_resources));
  const LaunchSetting launch{rules, "tunectl-" + first.uuid().substr(0, 12),
                             cluster.Serialize(),
                             Path(first.deployment().dir()) / "workers"};
  thread_ = std::jthread(
      [this, launch](const std::stop_token& stop) { Serve(stop, launch); });
}

Fleet::~Fleet() = default;

void Fleet::Serve(const std::stop_token& stop, const LaunchSetting& launch) {
  const auto launcher = MakeLauncher(launch);
  Crew crew(*launcher, allocated_.value_or(rules_.max_workers));
  bool hopeless = false;
  while (!hopeless && Pause(kPlanningPeriod / 2, stop)) {
    std::unique_lock lock(mutex_);
    const CrewOrders orders = orders_;
    lock.unlock();
    CrewReport report = crew.Step(orders, SteadyTime());
    hopeless = !report.hopeless.empty();
    reports_.Post(std::move(report));
  }
  try {
    launcher->CancelAll();
  } catch (const std::exception& error) {
    if (hopeless) return;
    setting_.screen.Say(fmt::format(
        "cannot cancel the workers of {}, which end by themselves soon after "
        "they start: {}",
        launch.tag, error.what()));
  }
}

void Fleet::Update(double now) {
  setting_.core.AwaitNodes(!all_joined_);
  if (now < planned_at_ + kPlanningPeriod) return;
  planned_at_ = now;
  std::map<int, NodeId> present;
  for (const auto& [id, node] : setting_.core.ledger().nodes()) {
    if (setting_.nodes.Find(id)->embedded) continue;
    const int number = JobOfWorker(node.name);
    present[number] = id;
    if (node.free != node.total || !busy_at_.contains(number))
      busy_at_[number] = now;
  }
  for (const auto& [number, id] : present_) {
    if (!present.contains(number)) departed_.insert(number);
  }
  present_ = std::move(present);
  all_joined_ |= std::ssize(present_) >= allocated_.value_or(0);
  Plan(now);
  for (const CrewReport& report : reports_.TakeReady()) Hear(report);
}

void Fleet::Hear(const CrewReport& report) {
  for (const std::string& notice : report.notices) setting_.tell(notice);
  setting_.core.ExplainSupply(report.status);
  for (const int number : report.ended) {
    if (present_.contains(number))
      setting_.nodes.Lose(present_[number], "its job has ended");
  }
  if (report.hopeless.empty()) return;
  for (ExperimentRun* run : setting_.runs)
    run->WindDown({Outcome::kFailed, report.hopeless});
}

void Fleet::Plan(double now) {
  CrewOrders orders{.departed = departed_};
  for (const auto& [number, id] : present_) orders.present.insert(number);
  if (allocated_) {
    orders.wanted = *allocated_ - std::ssize(present_);
  } else {
    std::vector<PlacementGroup> wishes;
    bool any_pending = false;
    for (const ExperimentRun* run : setting_.runs) {
      AddWishes(*run, wishes);
      any_pending |= run->MayStart() && !run->book().queue().empty();
    }
    Ledger ledger = setting_.core.ledger();
    // Room that goes unused shows that the guesses are not ready to run.
    orders.may_grow =
        any_pending || wishes.empty() || !ledger.FitsNow(wishes.front());
    orders.wanted = WorkersFor(wishes, std::move(ledger), rules_.resources,
                               rules_.max_workers - std::ssize(present_));
    if (!any_pending) Release(now, wishes);
  }
  const std::lock_guard lock(mutex_);
  orders_ = std::move(orders);
}

// Room for the first wish stays, or it would bring those workers right back.
void Fleet::Release(double now, const std::vector<PlacementGroup>& wishes) {
  const auto can_spare = [&](NodeId id) {
    Ledger rest = setting_.core.ledger();
    rest.RemoveNode(id);
    return wishes.empty() || rest.FitsNow(wishes.front());
  };
  for (const auto& [number, id] : present_) {
    const Ledger::Node& node = setting_.core.ledger().nodes().at(id);
    if (node.free == node.total && now - busy_at_[number] > rules_.idle_s &&
        can_spare(id)) {
      setting_.nodes.Lose(id, "it was idle");
    }
  }
}

}  // namespace tune::internal
