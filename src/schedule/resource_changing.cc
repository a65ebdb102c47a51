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

// Passes on the base scheduler's decisions, and adds a resize for a trial that
// goes on.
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

constexpr SettingType kPolicyType =
    takes::OneOf("distribute|top_job").Or(kFunctionType.schema);

struct ResizeOptions {
  bool allow_restart = false;
};

// The keys that apply under any policy.
SettingList ResizeSettings() {
  return {{"base", takes::NameOrChoice(SchedulerVariants),
           "The scheduler that decides whether trials go on. Default: fifo."},
          {"policy", kPolicyType,
           "Which trials get what is free. Default: distribute."},
          {"allow_restart", takes::Flag(),
           "Restart from zero a trial that cannot save.",
           Into<&ResizeOptions::allow_restart>()}};
}

Resizer ReadResizer(const Field& options, const SchedulerContext& context) {
  const auto policy = options.Find("policy");
  if (policy && policy->json().is_object()) {
    // The keys of the built-in policies would have no effect.
    ReadVariant(options, {{"resource_changing", ResizeSettings}});
    return ResizeByPolicy(
        ReadFunctionOption(*policy, context.policies, "policies"));
  }
  const bool to_top_job = policy && kPolicyType.Read(*policy) == "top_job";
  if (to_top_job && context.study.metric.empty()) {
    policy->Fail(
        "top_job ranks trials, so the experiment needs a `metric` and a "
        "`mode`");
  }
  Distributor distributor(options, context.study, to_top_job);
  if (context.bundles > 1 && !distributor.adds_bundles())
    options.Fail(
        "trials ask for several bundles, which can grow only with add_bundles");
  return ResizeByDistributor(std::move(distributor));
}

SchedulerChoice ReadBase(const Field& options,
                         const SchedulerContext& context) {
  const auto given = options.Find("base");
  const Json form = WithType(given ? given->json() : Json("fifo"));
  const Field base(form, given ? given->key() : "base");
  const std::string type = base.Get("type").Name();
  if (Lower(type) == "resource_changing")
    base.Expected("a scheduler of another type");
  const auto own = context.schedulers.find(type);
  if (own == context.schedulers.end() && Lower(type) == "auto") {
    base.Fail(
        "auto weighs the costs of trials in steps, so their resources must "
        "stay the same; use asha here");
  }
  if (own == context.schedulers.end()) return ReadScheduler(base, context);
  SchedulerChoice choice{CallUserCode("the scheduler's factory", [&] {
    return own->second(form, context.study);
  })};
  if (!choice.scheduler) base.Fail("its factory returned no scheduler");
  return choice;
}

}  // namespace

SettingList ResourceChangingSettings() {
  return JoinSettings({ResizeSettings(), DistributorSettings()});
}

SchedulerChoice ReadResourceChanging(const Field& options,
                                     const SchedulerContext& context) {
  Resizer resizer = ReadResizer(options, context);
  ResizeOptions resize;
  ReadSettings(options, ResizeSettings(), resize);
  SchedulerChoice choice = ReadBase(options, context);
  choice.scheduler = std::make_unique<ResourceChanging>(
      std::move(choice.scheduler), std::move(resizer), resize.allow_restart);
  choice.pauses |= !resize.allow_restart;
  return choice;
}

}  // namespace tune::internal
