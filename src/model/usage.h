// What trials have used of their machines.
#ifndef TUNE_MODEL_USAGE_H_
#define TUNE_MODEL_USAGE_H_

#include <algorithm>
#include <cstdint>
#include <map>
#include <optional>
#include <utility>

#include "tune/types.h"

namespace tune::internal {

// Of a process with its descendants, of an attempt or of a trial. A figure is
// missing if it was not measured. Memory is in bytes.
struct Usage {
  std::optional<double> cpu_s = std::nullopt;
  std::optional<int64_t> peak_memory = std::nullopt;
  std::optional<int64_t> peak_gpu_memory = std::nullopt;

  // Takes in another rank or attempt. Times add up. Of peaks the largest
  // stands, as that is what each must ask for.
  void Add(const Usage& other) {
    if (other.cpu_s) cpu_s = cpu_s.value_or(0) + *other.cpu_s;
    peak_memory = std::max(peak_memory, other.peak_memory);
    peak_gpu_memory = std::max(peak_gpu_memory, other.peak_gpu_memory);
  }
};

// By the trial, and the number of its attempt.
using UsageByAttempt = std::map<std::pair<TrialId, int>, Usage>;

}  // namespace tune::internal

#endif  // TUNE_MODEL_USAGE_H_
