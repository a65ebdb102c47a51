#include "analysis/result_rows.h"

#include <array>
#include <ctime>

namespace tune::internal {

const AttemptRow& ResultRows::AttemptOf(const Result& result) {
  const std::pair key(result.trial, result.attempt);
  if (const auto known = attempts_.find(key); known != attempts_.end())
    return known->second;
  constexpr size_t kMostCached = 4096;
  if (attempts_.size() == kMostCached) attempts_.clear();
  return attempts_[key] = reader_.ReadAttempt(result.trial, result.attempt);
}

Json ResultRows::Row(const Result& result) {
  const AttemptRow& attempt = AttemptOf(result);
  if (const auto second = static_cast<int64_t>(result.timestamp);
      second != dated_second_) {
    dated_second_ = second;
    date_ = FormatDate(result.timestamp);
  }
  Json row = result.metrics();
  for (const char* field : kResultFields) {
    if (const auto own = row.find(field); own != row.end())
      row[RenamedMetric(field)] = std::move(*own);
  }
  row["trial_id"] = result.trial;
  row["sequence"] = result.sequence;
  row["training_iteration"] = result.iteration;
  row["done"] = result.done;
  row["timestamp"] = result.timestamp;
  row["date"] = date_;
  row["time_this_iter_s"] = result.time_this_iter_s;
  row["time_total_s"] = result.time_total_s;
  row["time_since_restore"] = result.time_total_s - attempt.from_time_s;
  row["iterations_since_restore"] = result.sequence - attempt.from_sequence;
  row["hostname"] = attempt.hostname;
  row["node_ip"] = attempt.node_ip;
  row["pid"] = attempt.pid;
  row["config"] = attempt.config;
  return row;
}

Json ResultRows::BestRow(const TrialSummary& trial) {
  if (!counts_best_) counts_best_ = reader_.Note("settings")["scope"] == "all";
  const auto best = *counts_best_ && trial.objective
                        ? reader_.ResultUpTo(trial.id, trial.objective_sequence)
                        : std::nullopt;
  return best ? Row(*best) : Json();
}

std::string FormatDate(double timestamp) {
  const auto seconds = static_cast<std::time_t>(timestamp);
  std::tm parts{};
  localtime_r(&seconds, &parts);
  std::array<char, 64> text{};
  return {text.data(),
          std::strftime(text.data(), text.size(), "%Y-%m-%d_%H-%M-%S", &parts)};
}

}  // namespace tune::internal
