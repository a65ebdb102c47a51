#include "head/search_runner.h"

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <limits>
#include <utility>

#include "search/policy.h"

namespace tune::internal {
namespace {

int64_t WithAdded(int64_t count, int64_t added) {
  return std::min(count, std::numeric_limits<int64_t>::max() - added) + added;
}

}  // namespace

SearchRunner::SearchRunner(CheckedExperiment& checked,
                           std::function<void(Answer)> deliver)
    : plan_(*checked.spec.plan),
      plan_at_start_(plan_),
      policy_(std::move(checked.spec.policy)),
      searcher_(std::move(checked.spec.searcher)),
      probe_line_(checked.request_probe),
      may_be_slow_(searcher_ || probe_line_ || plan_.has_narrow_cells()),
      deliver_(std::move(deliver)) {}

std::optional<int64_t> SearchRunner::ResumeAfter(
    const std::vector<ConfigPtr>& trials, int64_t added,
    std::optional<int64_t> trial_count) {
  trial_count = plan_.ResumeAfter(trials, trial_count);
  plan_at_start_ = plan_;
  plan_.SkipTrials(added);
  if (!trial_count) return std::nullopt;
  return WithAdded(*trial_count, added);
}

int64_t SearchRunner::TrialCount(int64_t samples, int64_t added) const {
  return WithAdded(plan_at_start_.TrialCount(samples), added);
}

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
    if (policy_) CallUserCode("the scheduler", [&] { policy_->Observe(fact); });
    if (searcher_)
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

std::optional<SearchRunner::Answer> SearchRunner::Ask(Question question) {
  if (!may_be_slow_) return Propose(question);
  thread_.Post([this, question = std::move(question)] {
    if (!abandoned_ && error_.empty()) deliver_(Propose(question));
  });
  return std::nullopt;
}

void SearchRunner::AskPolicy(PolicyQuestion question) {
  thread_.Post([this, question = std::move(question)] {
    if (abandoned_ || !error_.empty()) return;
    Answer answer;
    try {
      answer.verdict = CallUserCode("the scheduler",
                                    [&] { return policy_->Decide(question); });
    } catch (const Error& error) {
      answer.error = error.what();
    }
    deliver_(std::move(answer));
  });
}

SearchRunner::Answer SearchRunner::Propose(const Question& question) try {
  const TrialId trial = question.trial;
  if (question.distant_trial && !question.addition)
    plan_.BringForward(trial, *question.distant_trial, question.trial_count);
  auto created = CallUserCode(
      searcher_ ? "the searcher" : "drawing a config",
      [&]() -> std::optional<TrialCreated> {
        if (question.addition)
          return plan_.CreateAdded(trial, *question.addition, searcher_.get());
        return plan_.Create(trial, searcher_.get());
      });
  if (created) {
    // As a resumed run will read it back.
    created->config =
        std::make_shared<const Config>(Parse(Dump(*created->config)));
    try {
      if (probe_line_) created->request = ComputeRequest(*created);
    } catch (const Error& error) {
      // Otherwise the addition would end every later run too.
      if (created->added) return {std::move(created), error.what()};
      throw;
    }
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
