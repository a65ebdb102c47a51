#include "spec/supplied.h"

#include <fmt/format.h>

#include <algorithm>
#include <optional>
#include <stdexcept>
#include <string>
#include <unordered_set>
#include <utility>
#include <vector>

#include "base/error.h"
#include "base/status.h"
#include "model/study_host.h"

namespace tune::internal {
namespace {

Strings DescribeStrayValues(const Space& space, const Config& proposal) {
  Strings faults = DescribeValuesOutside(space, proposal);
  for (const auto& [path, value] : Flatten(proposal)) {
    if (!MayHave(space, path))
      faults.push_back("there is no parameter " + Quote(path));
  }
  return faults;
}

// For a factory that passes its own options on as they are.
void RefuseOwnType(const Json& options, const Strings& built_in) {
  const std::string type = options["type"];
  if (std::ranges::count(built_in, type) > 0) return;
  throw InputError(fmt::format(
      "MakeScheduler got the options of {} itself. Copy them, and set `type` "
      "to a built-in: {}",
      Quote(type), Join(built_in)));
}

using Warnings = std::shared_ptr<Mailbox<std::string>>;

// A built-in scheduler within a user's, which may fail to pass facts on.
class WrappedScheduler : public Scheduler {
 public:
  WrappedScheduler(std::unique_ptr<Scheduler> scheduler, Warnings warnings)
      : scheduler_(std::move(scheduler)), warnings_(std::move(warnings)) {}

  void Observe(const Fact& fact) override {
    if (fact.kind == Fact::Kind::kTrialCreated) created_.insert(fact.trial);
    try {
      scheduler_->Observe(fact);
    } catch (const std::out_of_range&) {
      Explain(fact.trial);
      throw;
    }
  }

  std::vector<Action> Decide(const Occasion& occasion) const override {
    if (occasion.result == nullptr) return scheduler_->Decide(occasion);
    return AskAbout<std::vector<Action>>(
        occasion.result->trial, [&] { return scheduler_->Decide(occasion); });
  }

  std::optional<Horizon> HorizonOf(TrialId trial) const override {
    return AskAbout<std::optional<Horizon>>(
        trial, [&] { return scheduler_->HorizonOf(trial); });
  }

 private:
  static std::string DescribeUnobserved(TrialId trial) {
    return fmt::format(
        "the wrapped scheduler is asked about trial {}, but has not observed "
        "it from its creation on. Pass every fact on to its Observe",
        trial);
  }

  // Replaces a built-in's failed look-up of the trial with its cause.
  void Explain(TrialId trial) const {
    if (!created_.contains(trial)) throw Error(DescribeUnobserved(trial));
  }

  // Only warns where the built-in copes, as a wrapper may hide trials from it.
  template <typename T>
  T AskAbout(TrialId trial, const std::function<T()>& ask) const {
    try {
      T answer = ask();
      if (!created_.contains(trial) && !std::exchange(has_warned_, true))
        warnings_->Post(DescribeUnobserved(trial));
      return answer;
    } catch (const std::out_of_range&) {
      Explain(trial);
      throw;
    }
  }

  const std::unique_ptr<Scheduler> scheduler_;
  const Warnings warnings_;
  std::unordered_set<TrialId> created_;
  mutable bool has_warned_ = false;
};

// A built-in searcher within a user's, which may fail to pass facts on.
class WrappedSearcher : public Searcher {
 public:
  // `results_came` is whether the user's searcher has been told of a result.
  WrappedSearcher(std::unique_ptr<Searcher> searcher,
                  std::shared_ptr<const bool> results_came, Warnings warnings)
      : searcher_(std::move(searcher)),
        results_came_(std::move(results_came)),
        warnings_(std::move(warnings)) {}

  void Observe(const Fact& fact) override {
    may_warn_ = false;
    searcher_->Observe(fact);
  }

  std::optional<Config> Propose(const Query& query) const override {
    if (*results_came_ && std::exchange(may_warn_, false)) {
      warnings_->Post(
          "the wrapped searcher has observed no trial, so it learns nothing. "
          "Pass every fact on to its Observe");
    }
    return searcher_->Propose(query);
  }

 private:
  const std::unique_ptr<Searcher> searcher_;
  const std::shared_ptr<const bool> results_came_;
  const Warnings warnings_;
  mutable bool may_warn_ = true;
};

// A user's searcher, whose proposals are compared with the space.
class WatchedSearcher : public Searcher {
 public:
  WatchedSearcher(std::unique_ptr<Searcher> searcher, const Spec& spec,
                  std::shared_ptr<bool> results_came)
      : searcher_(std::move(searcher)),
        results_came_(std::move(results_came)),
        space_(spec.space),
        warnings_(spec.late_warnings) {}

  void Observe(const Fact& fact) override {
    searcher_->Observe(fact);
    if (fact.kind == Fact::Kind::kResult) *results_came_ = true;
  }

  std::optional<Config> Propose(const Query& query) const override {
    std::optional<Config> proposal = searcher_->Propose(query);
    // The values that a user adds may lie anywhere.
    if (has_warned_ || !proposal || !proposal->is_object() ||
        !query.given.is_null())
      return proposal;
    if (const Strings faults = DescribeStrayValues(*space_, *proposal);
        !faults.empty()) {
      has_warned_ = true;
      warnings_->Post(fmt::format(
          "the searcher's proposal for trial {} is outside `config`: {}. This "
          "is said only once",
          query.trial, Join(faults, "; ")));
    }
    return proposal;
  }

 private:
  const std::unique_ptr<Searcher> searcher_;
  const std::shared_ptr<bool> results_came_;
  const std::shared_ptr<const Space> space_;
  const Warnings warnings_;
  mutable bool has_warned_ = false;
};

}  // namespace

SchedulerChoice HostScheduler(
    SchedulerContext context, const Spec& spec,
    const std::function<SchedulerChoice(const SchedulerContext&)>& make) {
  std::vector<SchedulerChoice> wrapped;
  const auto host = std::make_shared<StudyHost>();
  host->make_scheduler = [&](const Json& options, const Study& study) {
    return CatchAsStatus([&]() -> std::unique_ptr<Scheduler> {
      if (options == spec.stored["scheduler"])
        RefuseOwnType(options, NamesOf(SchedulerVariants()));
      SchedulerContext inner = context;
      inner.study = study;
      wrapped.push_back(ReadSchedulerToWrap(options, inner));
      return std::make_unique<WrappedScheduler>(
          std::move(wrapped.back().scheduler), spec.late_warnings);
    });
  };
  context.study.space = spec.stored["config"];
  context.study.host = host;
  SchedulerChoice choice = make(context);
  choice.pauses |= std::ranges::any_of(wrapped, &SchedulerChoice::pauses);
  // Of several, each may be meant for only some of the trials.
  if (wrapped.size() != 1) return choice;
  wrapped[0].scheduler = std::move(choice.scheduler);
  wrapped[0].pauses = choice.pauses;
  return std::move(wrapped[0]);
}

std::unique_ptr<Searcher> HostSearcher(
    const Spec& spec, bool population,
    const std::function<std::unique_ptr<Searcher>(const Study&)>& make) {
  const auto host = std::make_shared<StudyHost>(
      StudyHost{.space = spec.space,
                .trial_count = spec.rules.trial_count,
                .population = population,
                .policy = spec.policy.get()});
  const auto results_came = std::make_shared<bool>(false);
  host->watch_searcher = [&](std::unique_ptr<Searcher> searcher) {
    return std::make_unique<WrappedSearcher>(std::move(searcher), results_came,
                                             spec.late_warnings);
  };
  Study study = spec.rules.study;
  study.space = spec.stored["config"];
  study.host = host;
  return std::make_unique<WatchedSearcher>(make(study), spec, results_came);
}

}  // namespace tune::internal
