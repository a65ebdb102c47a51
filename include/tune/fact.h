// What searchers, schedulers and stoppers are told, and what they may ask for.
//
// Each of them observes facts and, in a const method, decides. A resumed
// experiment replays its facts into a new object and asks for no past decision
// again, so they need no code to save or load themselves.
#ifndef TUNE_FACT_H_
#define TUNE_FACT_H_

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "tune/trial.h"
#include "tune/types.h"

namespace tune {
namespace internal {
struct StudyHost;
}  // namespace internal

// A reported key, and whether lower or higher is better.
struct Objective {
  std::string metric;
  Mode mode = Mode::kMin;
};

// What an experiment optimises.
struct Study {
  std::string metric;  // Empty if nothing ranks.
  Mode mode = Mode::kMin;
  uint64_t seed = 0;
  // With several objectives, `metric` and `mode` are the first of them.
  std::vector<Objective> further_objectives = {};
  // For a scheduler's or a searcher's factory: the experiment's `config`.
  nlohmann::json space = nullptr;
  // For MakeScheduler and MakeSearcher, while that factory runs.
  std::weak_ptr<const internal::StudyHost> host = {};

  // A value of the metric, turned so that higher is better.
  double Score(double value) const {
    return mode == Mode::kMax ? value : -value;
  }
};

// One report of a trial.
struct Result {
  TrialId trial = 0;
  int attempt = 0;        // From 1.
  int64_t sequence = 0;   // From 1; orders a trial's results.
  int64_t iteration = 0;  // `training_iteration`; a clone may set it back.
  double timestamp = 0;   // Seconds since 1970.
  double time_this_iter_s = 0;
  double time_total_s = 0;
  bool done = false;  // It said so, or met `stop` or `patience`.
  // The experiment's metric, if this report has it. May be NaN. With `scope`
  // "all", plug-ins get the trial's best so far here; Number has the report's.
  std::optional<double> objective;
  std::shared_ptr<const Config> config;
  // The trial's own metrics, as JSON text: most results are never parsed.
  std::string metrics_json = "{}";

  // Parses metrics_json.
  Metrics metrics() const;
  // A numeric metric or result field; "a/b" goes into a nested object.
  std::optional<double> Number(std::string_view key) const;
};

// A scheduler's request. A trial for which there is none goes on.
struct Action {
  enum class Kind {
    kStop,        // Ends the trial; after kCheckpoint, once it has saved.
    kPause,       // Saves, and frees the slot until kResume.
    kResume,      // Queues a paused trial.
    kCheckpoint,  // Saves at the first report that can.
    // Restarts the trial with `config` from `donor`'s newest checkpoint. A
    // trial that is its own donor saves first.
    kClone,
    // Saves, and restarts the trial with `resources`. Refused if the nodes
    // could never hold them.
    kResize,
  };

  Kind kind = Kind::kStop;
  TrialId trial = 0;  // Always set it: left out, it means trial 0.
  TrialId donor = 0;
  Config config = nullptr;
  nlohmann::json resources = nullptr;  // As in experiment.json.
  // Lets kResize restart from zero a trial that has no way to save.
  bool allow_restart = false;
  // The action is no verdict against the trial, which may still be the best.
  // For kStop, it has had its full training, as at `max_t`. For kPause, it only
  // shares out slots. Otherwise a trial that ends so counts as cut early.
  bool at_bound = false;
};

// Something that happened to a trial. Steps that are repeated after a crash
// are not told twice. Later versions may add kinds.
struct Fact {
  enum class Kind {
    kTrialCreated,
    kResult,
    kDecision,
    kCheckpoint,     // One is durable; `config` is the one that made it.
    kTrialPaused,    // A pause is complete.
    kTrialFinished,  // It ended, early or not, without an error.
    kTrialFailed,
    // An ended trial is queued again; kTrialPaused may follow. If it had
    // failed, forget that: its node may have been to blame.
    kTrialReopened,
  };

  Kind kind = Kind::kTrialCreated;
  TrialId trial = 0;
  std::shared_ptr<const Config> config = nullptr;  // The trial's, as of now.
  Result result = {};  // For kResult, and what a kCheckpoint was saved with.
  Action action = {};  // For kDecision.
  // For kTrialFinished and kTrialFailed, unless they stand for `repeats`.
  std::optional<EndedBy> ended_by = std::nullopt;
  // Beside a `result`, one for each of `outcome_constraints`: above 0 by how
  // far the trial breaks it, and otherwise 0 or less. NaN while it lacks a
  // value. While one is broken, schedulers get an objective of 1e100 or worse.
  std::vector<double> margins = {};
  // With `repeats`, searchers are told of each config as of one trial, whose
  // result is the mean. This is its standard error, given two repeats.
  std::optional<double> standard_error = std::nullopt;
  // For kTrialFinished: the user, or the end of the experiment, stopped it.
  bool interrupted = false;
};

}  // namespace tune

#endif  // TUNE_FACT_H_
