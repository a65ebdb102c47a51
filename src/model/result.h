#ifndef TUNE_MODEL_RESULT_H_
#define TUNE_MODEL_RESULT_H_

#include <array>
#include <optional>
#include <string>
#include <string_view>

#include "base/field.h"
#include "tune/fact.h"

namespace tune::internal {

// The keys that every row of result.json has, whatever the trial reports.
inline constexpr std::array kResultFields = {"trial_id",
                                             "sequence",
                                             "training_iteration",
                                             "done",
                                             "timestamp",
                                             "date",
                                             "time_this_iter_s",
                                             "time_total_s",
                                             "time_since_restore",
                                             "iterations_since_restore",
                                             "hostname",
                                             "node_ip",
                                             "pid",
                                             "config"};
bool IsResultField(std::string_view key);
// The key under which rows show a trial's own metric that is named like a
// field.
std::string RenamedMetric(const std::string& field);

// The value of a numeric field that every result has; nothing for other keys.
std::optional<double> FieldOf(const Result& result, std::string_view key);

// A setting that names a key by which results are compared. Throws InputError
// for the fields that begin again with each attempt.
std::string ReadResultKey(const Field& given);

// As Result::Number, but parses nothing for the study's metric.
std::optional<double> NumberOf(const Result& result, std::string_view key,
                               const Study& study);

// The objective turned so that higher is better; nothing if it is missing.
std::optional<double> ScoreOf(const Result& result, const Study& study);

// `score` for ranking: NaN and nothing come below every number but -infinity.
double RankOf(std::optional<double> score);

}  // namespace tune::internal

#endif  // TUNE_MODEL_RESULT_H_
