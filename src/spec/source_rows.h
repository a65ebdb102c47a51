// Reads the trials of a warm start's source: an experiment, or a CSV file.
#ifndef TUNE_SPEC_SOURCE_ROWS_H_
#define TUNE_SPEC_SOURCE_ROWS_H_

#include <optional>
#include <string>
#include <vector>

#include "os/file.h"
#include "space/space.h"
#include "tune/fact.h"

namespace tune::internal {

// One trial, as its source tells of it.
struct SourceRow {
  enum class State { kFinished, kCutEarly, kFailed, kUnfinished };

  State state = State::kFinished;
  Json config;
  // For each of our objectives, turned so that lower is better. May be NaN.
  std::vector<std::optional<double>> losses = {};
  bool breaks_constraints = false;  // The source's own `outcome_constraints`.
};

struct SourceRows {
  std::vector<SourceRow> rows;
  // What stands for our objectives, if the source has them by other names.
  Strings stand_ins;
};

// Both throw InputError if the source lacks one of the study's objectives.
SourceRows ReadExperimentRows(const Path& dir, const Study& study);

// Takes the columns that Optuna, Ray Tune, Weights & Biases and tunectl write
// for the parameters of `space`, and plain ones.
SourceRows ReadCsvRows(const std::string& bytes, const Space& space,
                       const Study& study);

}  // namespace tune::internal

#endif  // TUNE_SPEC_SOURCE_ROWS_H_
