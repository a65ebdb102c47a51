// The words that trials and the programs that run them share.
#ifndef TUNE_TYPES_H_
#define TUNE_TYPES_H_

#include <cstdint>
#include <nlohmann/json.hpp>

namespace tune {

// One point of the search space: a JSON object.
using Config = nlohmann::json;

// What a trial reports after a step: a JSON object. Numbers may be non-finite.
using Metrics = nlohmann::json;

// Trials are numbered from 0 within their experiment.
using TrialId = int64_t;

enum class Mode { kMin, kMax };

}  // namespace tune

#endif  // TUNE_TYPES_H_
