#include "head/search_runner.h"

#include <fmt/format.h>

#include <chrono>

namespace tune::internal {

SearchRunner::SearchRunner(CheckedExperiment& checked,
                           std::function<void(Answer)> deliver)
    : plan_(*checked.spec.plan),
      trial_count_(checked.spec.rules.trial_count),
      searcher_(std::move(checked.spec.searcher)),
      probe_line_(checked.request_probe),
      may_be_slow_(searcher_ || probe_line_ || plan_.has_narrow_cells()),
      deliver_(std::move(deliver)) {}

void SearchRunner::Observe(std::vector<Fact> facts) {
  if (facts.empty()) return;
  size_t bytes = 0;
  for (const Fact& fact : facts)
    bytes += sizeof(fact) + fact.result.metrics_json.size();
  backlog_bytes_ += bytes;
  thread_.Post([this, bytes, facts = std::move(facts)]() mutable {
    // Freed here, as the thread keeps a finished job until its batch is done.
    TellSearcher(std::exchange(facts, {}));
    backlog_bytes_ -= bytes;
    observed_.notify_one();
  });
}

void SearchRunner::TellSearcher(const std::vector<Fact>& facts) try {
  for (const Fact& fact : facts) {
    if (abandoned_ || !error_.empty()) return;
    CallUserCode("the searcher", [&] { searcher_->Observe(fact); });
  }
} catch (const Error& error) {
  error_ = error.what();
  deliver_({.error = error_});
}

void SearchRunner::AwaitRoom(const std::function<bool()>& patient) {
  std::unique_lock lock(mutex_);
  while (is_behind() && patient())
    observed_.wait_for(lock, std::chrono::milliseconds(50));
}

std::optional<SearchRunner::Answer> SearchRunner::Ask(
    TrialId trial, std::optional<int> probe) {
  if (!may_be_slow_) return Propose(trial, probe);
  thread_.Post([this, trial, probe] {
    if (!abandoned_ && error_.empty()) deliver_(Propose(trial, probe));
  });
  return std::nullopt;
}

SearchRunner::Answer SearchRunner::Propose(TrialId trial,
                                           std::optional<int> probe) try {
  if (probe) plan_.BringForward(trial, *probe, trial_count_);
  auto created =
      CallUserCode(searcher_ ? "the searcher" : "drawing a config",
                   [&] { return plan_.Create(trial, searcher_.get()); });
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

PlacementGroup SearchRunner::ComputeRequest(const TrialCreated& trial) {
  if (probe_ == nullptr) probe_ = std::make_unique<Probe>(*probe_line_);
  return probe_->AskForRequest(*trial.config);
}

}  // namespace tune::internal
