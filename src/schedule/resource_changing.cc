#include "schedule/resource_changing.h"

#include <algorithm>

#include "base/error.h"
#include "schedule/distribute.h"
#include "schedule/options.h"

namespace tune::internal {
namespace {

// Gives resources as JSON, or nothing.
using Resizer = std::function<std::optional<Json>(
    const Result&, const LiveObjectives&, const Allocations&)>;

class ResourceChanging : public Scheduler {
 public:
  ResourceChanging(std::unique_ptr<Scheduler> base, Resizer resizer,
                   bool allow_restart)
      : base_(std::move(base)),
        resizer_(std::move(resizer)),
        allow_restart_(allow_restart) {}

  void Observe(const Fact& fact) override {
    base_->Observe(fact);
    if (fact.kind == Fact::Kind::kTrialCreated ||
        fact.kind == Fact::Kind::kTrialReopened) {
      live_.try_emplace(fact.trial);
    } else if (fact.kind == Fact::Kind::kResult && fact.result.objective) {
      live_[fact.trial] = fact.result.objective;
    } else if (fact.kind == Fact::Kind::kTrialFinished ||
               fact.kind == Fact::Kind::kTrialFailed) {
      live_.erase(fact.trial);
    }
  }

  // It states no horizon: the resources that are free may change at any time.
  std::vector<Action> Decide(const Occasion& occasion) const override {
    std::vector<Action> actions = base_->Decide(occasion);
    if (occasion.result == nullptr || occasion.allocations == nullptr)
      return actions;
    const TrialId id = occasion.result->trial;
    const bool leaves = std::ranges::any_of(actions, [&](const Action& action) {
      return action.trial == id && action.kind != Action::Kind::kCheckpoint;
    });
    if (leaves) return actions;
    if (auto resources =
            resizer_(*occasion.result, live_, *occasion.allocations)) {
      actions.push_back({.kind = Action::Kind::kResize,
                         .trial = id,
                         .resources = std::move(*resources),
                         .allow_restart = allow_restart_});
    }
    return actions;
  }

 private:
  std::unique_ptr<Scheduler> base_;
  Resizer resizer_;
  bool allow_restart_;
  LiveObjectives live_;
};

Resizer ResizeByPolicy(ResourcePolicy policy) {
  return [policy = std::move(policy)](const Result& result,
                                      const LiveObjectives& live,
                                      const Allocations& allocations) {
    std::map<TrialId, LiveTrial> trials;
    for (const auto& [id, objective] : live)
      trials[id] = {GroupToJson(allocations.GroupOf(id)), objective};
    const Json cluster = BundleToJson(allocations.Cluster());
    const Json initial = GroupToJson(allocations.BaseOf(result.trial));
    return CallUserCode("its resource policy", [&] {
      return policy({result, cluster, initial, trials});
    });
  };
}

Resizer ResizeByDistributor(Distributor distributor) {
  return [distributor = std::move(distributor)](
             const Result& result, const LiveObjectives& live,
             const Allocations& allocations) -> std::optional<Json> {
    if (result.iteration == 0) return std::nullopt;
    const PlacementGroup group =
        distributor.Propose(result.trial, live, allocations);
    if (group == allocations.GroupOf(result.trial)) return std::nullopt;
    return GroupToJson(group);
  };
}

Resizer ReadResizer(const Field& options, const SchedulerSetting& setting) {
  const auto policy = options.Find("policy");
  if (policy && policy->json().is_object()) {
    options.AllowKeys({"type", "base", "policy", "allow_restart"});
    return ResizeByPolicy(
        ReadFunctionOption(*policy, setting.policies, "policies"));
  }
  options.AllowKeys({"type", "base", "policy", "allow_restart", "add_bundles",
                     "increase_by", "increase_by_times", "reserve_resources"});
  const bool to_top_job =
      policy && policy->OneOf({"distribute", "top_job"}) == "top_job";
  if (to_top_job && setting.study.metric.empty()) {
    policy->Fail(
        "top_job ranks trials, so the experiment needs a `metric` and a "
        "`mode`");
  }
  return ResizeByDistributor(Distributor(options, setting.study, to_top_job));
}

SchedulerChoice ReadBase(const Field& options,
                         const SchedulerSetting& setting) {
  const auto given = options.Find("base");
  const Json form = WithType(given ? given->json() : Json("fifo"));
  const Field base(form, given ? given->key() : "base");
  const std::string type = base.Get("type").Name();
  if (Lower(type) == "resource_changing")
    base.Expected("a scheduler of another type");
  const auto own = setting.schedulers.find(type);
  if (own == setting.schedulers.end()) return ReadScheduler(base, setting);
  SchedulerChoice choice{CallUserCode("the scheduler's factory", [&] {
    return own->second(form, setting.study);
  })};
  if (!choice.scheduler) base.Fail("its factory returned no scheduler");
  return choice;
}

}  // namespace

SchedulerChoice ReadResourceChanging(const Field& options,
                                     const SchedulerSetting& setting) {
  Resizer resizer = ReadResizer(options, setting);
  const bool allow_restart = ReadFlag(options, "allow_restart", false);
  SchedulerChoice choice = ReadBase(options, setting);
  choice.scheduler = std::make_unique<ResourceChanging>(
      std::move(choice.scheduler), std::move(resizer), allow_restart);
  choice.pauses |= !allow_restart;
  return choice;
}

}  // namespace tune::internal
