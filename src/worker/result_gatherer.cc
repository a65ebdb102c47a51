#include "worker/result_gatherer.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "model/result.h"

namespace tune::internal {
namespace {

// Some programs write their numbers in quotes.
void UnquoteNumber(Json& values, const std::string& key) {
  const auto found = values.find(key);
  if (found == values.end() || !found->is_string()) return;
  *found = ParseNumber(found->get<std::string>()).value_or(*found);
}

}  // namespace

ResultGatherer::ResultGatherer(const wire::Experiment& experiment)
    : step_key_(experiment.reading().step_key()),
      has_patterns_(experiment.stdout_metrics_size() > 0),
      objectives_(experiment.reading().objectives().begin(),
                  experiment.reading().objectives().end()) {
  for (const wire::NamedText& pattern : experiment.stdout_metrics()) {
    may_follow_.insert(pattern.name());
    if (pattern.name() == experiment.metric()) closing_name_ = pattern.name();
  }
}

void ResultGatherer::Add(const Json& values) {
  if (values.empty()) return;
  if (!step_key_.empty()) return AddByStep(values);
  if (!closing_name_.empty()) return AddAroundMetric(values);
  gathered_ = values;
  Close();
}

void ResultGatherer::AddByStep(const Json& values) {
  if (values.contains(step_key_) && gathered_.contains(step_key_) &&
      values[step_key_] != gathered_[step_key_]) {
    Close();
  }
  gathered_.update(values);
}

void ResultGatherer::AddAroundMetric(const Json& values) {
  for (const auto& [name, value] : values.items()) {
    if (gathered_.contains(closing_name_) &&
        (gathered_.contains(name) || !may_follow_.contains(name))) {
      Close();
    }
  }
  if (!gathered_.contains(closing_name_)) {
    for (const auto& [name, value] : values.items()) may_follow_.erase(name);
  }
  gathered_.update(values);
  const auto has = [&](const auto& name) { return gathered_.contains(name); };
  if (has(closing_name_) && std::ranges::all_of(may_follow_, has)) Close();
}

void ResultGatherer::Finish() {
  if (step_key_.empty()) {
    if (gathered_.contains(closing_name_)) Close();
  } else if (gathered_.contains(step_key_)) {
    if (gathered_.size() > 1) Close();
  } else if (!gathered_.empty()) {
    const Json seen = std::exchange(gathered_, Json::object());
    Strings names;
    for (const auto& [name, value] : seen.items()) names.push_back(name);
    throw Error(fmt::format("it never gave the step_key {}{}; it gave {}",
                            Quote(step_key_), DidYouMean(step_key_, names),
                            Join(names)));
  }
}

void ResultGatherer::Close() {
  Json& result =
      results_.emplace_back(std::exchange(gathered_, Json::object()));
  for (const std::string& name : objectives_) UnquoteNumber(result, name);
  // A program that knows nothing of tunectl has its own use for these names.
  // Only one who writes a pattern for `done` means it to end the trial.
  if (!has_patterns_ && result.contains("done")) {
    result[RenamedMetric("done")] = Json(result["done"]);
    result.erase("done");
  }
  for (const char* field : {"timestamp", "done"}) {
    if (result.contains(field) && !AsNumber(result[field])) result.erase(field);
  }
  if (step_key_.empty()) return;
  UnquoteNumber(result, step_key_);
  result["training_iteration"] = Json(result[step_key_]);
}

std::optional<Json> ResultGatherer::Take() {
  if (results_.empty()) return std::nullopt;
  Json result = std::move(results_.front());
  results_.pop_front();
  return result;
}

}  // namespace tune::internal
