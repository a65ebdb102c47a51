#include "spec/supplied.h"

#include <fmt/format.h>

#include <algorithm>
#include <optional>
#include <string>
#include <utility>
#include <vector>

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

// A user's searcher, whose proposals are compared with the space.
class WatchedSearcher : public Searcher {
 public:
  WatchedSearcher(std::unique_ptr<Searcher> searcher, const Spec& spec)
      : searcher_(std::move(searcher)),
        space_(spec.space),
        warnings_(spec.late_warnings) {}

  void Observe(const Fact& fact) override { searcher_->Observe(fact); }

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
  const std::shared_ptr<const Space> space_;
  const std::shared_ptr<Mailbox<std::string>> warnings_;
  mutable bool has_warned_ = false;
};

}  // namespace

SchedulerChoice HostScheduler(
    SchedulerContext context, const Json& config,
    const std::function<SchedulerChoice(const SchedulerContext&)>& make) {
  std::vector<SchedulerChoice> wrapped;
  const auto host = std::make_shared<StudyHost>();
  host->make_scheduler = [&](const Json& options, const Study& study) {
    return CatchAsStatus([&] {
      SchedulerContext inner = context;
      inner.study = study;
      wrapped.push_back(ReadSchedulerToWrap(options, inner));
      return std::move(wrapped.back().scheduler);
    });
  };
  context.study.space = config;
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
  Study study = spec.rules.study;
  study.space = spec.stored["config"];
  study.host = host;
  return std::make_unique<WatchedSearcher>(make(study), spec);
}

}  // namespace tune::internal
