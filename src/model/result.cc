#include "model/result.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "json/json.h"

namespace tune {

Metrics Result::metrics() const {
  return internal::ParseWithNonFinite(metrics_json);
}

std::optional<double> Result::Number(std::string_view key) const {
  if (const auto field = internal::FieldOf(*this, key)) return field;
  const Metrics parsed = internal::Parse(metrics_json);
  const Metrics* value = internal::FindPath(parsed, key);
  return value == nullptr ? std::nullopt : internal::AsNumber(*value);
}

namespace internal {

bool IsResultField(std::string_view key) {
  return std::find(kResultFields.begin(), kResultFields.end(), key) !=
         kResultFields.end();
}

std::string RenamedMetric(const std::string& field) {
  return "reported_" + field;
}

std::optional<double> FieldOf(const Result& result, std::string_view key) {
  if (key == "training_iteration") return static_cast<double>(result.iteration);
  if (key == "time_total_s") return result.time_total_s;
  if (key == "time_this_iter_s") return result.time_this_iter_s;
  if (key == "timestamp") return result.timestamp;
  if (key == "sequence") return static_cast<double>(result.sequence);
  if (key == "done") return result.done ? 1 : 0;
  return std::nullopt;
}

std::string ReadResultKey(const Field& given) {
  std::string key = given.Name();
  if (key == "time_since_restore" || key == "iterations_since_restore") {
    given.Expected(
        "a key that a restart does not set back, such as time_total_s or "
        "training_iteration");
  }
  return key;
}

std::optional<double> NumberOf(const Result& result, std::string_view key,
                               const Study& study) {
  return key == study.metric ? result.objective : result.Number(key);
}

std::optional<double> ScoreOf(const Result& result, const Study& study) {
  if (!result.objective) return std::nullopt;
  return study.Score(*result.objective);
}

double RankOf(std::optional<double> score) {
  return score && !std::isnan(*score)
             ? *score
             : -std::numeric_limits<double>::infinity();
}

}  // namespace internal
}  // namespace tune
