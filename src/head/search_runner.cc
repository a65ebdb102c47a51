#include "head/search_runner.h"

#include <fmt/format.h>

namespace tune::internal {

SearchRunner::SearchRunner(CheckedExperiment& checked,
                           std::function<void(Answer)> deliver)
    : plan_(checked.spec.plan),
      searcher_(std::move(checked.spec.searcher)),
      probe_line_(checked.request_probe),
      deliver_(std::move(deliver)) {}

void SearchRunner::Observe(std::vector<Fact> facts) {
  if (facts.empty()) return;
  thread_.Post([this, facts = std::move(facts)] {
    if (abandoned_ || !error_.empty()) return;
    try {
      for (const Fact& fact : facts)
        CallUserCode("the searcher", [&] { searcher_->Observe(fact); });
    } catch (const Error& error) {
      error_ = error.what();
      deliver_({.error = error_});
    }
  });
}

std::optional<SearchRunner::Answer> SearchRunner::Ask(TrialId trial) {
  if (searcher_ == nullptr && !probe_line_) return Propose(trial);
  thread_.Post([this, trial] {
    if (!abandoned_ && error_.empty()) deliver_(Propose(trial));
  });
  return std::nullopt;
}

SearchRunner::Answer SearchRunner::Propose(TrialId trial) try {
  auto created =
      CallUserCode(searcher_ ? "the searcher" : "drawing a config",
                   [&] { return plan_->Create(trial, searcher_.get()); });
  if (created) {
    // As a resumed run will read it back.
    created->config =
        std::make_shared<const Config>(Parse(Dump(*created->config)));
    if (probe_line_) created->request = ComputeRequest(*created);
  }
  return {std::move(created)};
} catch (const Error& error) {
  return {.error = error.what()};
}

PlacementGroup SearchRunner::ComputeRequest(const TrialCreated& trial) try {
  if (probe_ == nullptr) probe_ = std::make_unique<Probe>(*probe_line_);
  Json answer = probe_->Ask(*trial.config);
  if (answer.contains("error")) throw Error(FormatValue(answer["error"]));
  return ReadPlacementGroup(Field(answer["resources"], "resources"));
} catch (const Error& error) {
  throw Error(
      fmt::format("the trainable could not compute its request for {}: {}",
                  Quote(*trial.config), error.what()));
}

}  // namespace tune::internal
