// Reads what an experiment has recorded.
#ifndef TUNE_ANALYSIS_H_
#define TUNE_ANALYSIS_H_

#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "tune/list_or.h"
#include "tune/trial.h"

namespace tune {

// How results are ranked. NaN never wins, and the earlier of equals does. A
// trial that failed, or that the scheduler cut early, wins only if no other has
// a valid result.
struct Ranking {
  enum class Scope {
    kLast,  // Each trial's last result that has the metric.
    kAll,
    kAsExperiment,  // As its `scope` says.
  };

  std::string metric = {};                  // Default: the first objective.
  std::optional<Mode> mode = std::nullopt;  // Required but for an objective.
  Scope scope = Scope::kAsExperiment;
  bool any_trial = false;  // Lets those trials compete like all others.
};

// A config whose mean trails the winner's by no more than chance could explain.
struct Rival {
  TrialId id = 0;  // One of its trials.
  Config config;
  // As in Best.
  double mean = 0;
  std::optional<double> standard_error = std::nullopt;
  int repeats = 0;
};

// The winning result, and its trial.
struct Best {
  TrialId id = 0;
  std::filesystem::path dir;
  Config config;  // The one that gave `result`.
  Metrics result;
  // Set only if it was saved with `result`, and is still kept.
  std::optional<std::filesystem::path> checkpoint;
  std::optional<EndedBy> ended_by = std::nullopt;  // Nothing if unfinished.
  // It failed or was cut early, and wins only as there is nothing else.
  bool fallback = false;
  uint32_t seed = 0;
  // With `outcome_constraints`: the values that they were judged by, and those
  // that it breaks. If there are any, no trial meets all, and it is the
  // nearest.
  Metrics outcomes = nullptr;
  std::vector<std::string> broken_constraints = {};
  // With `repeats`, the trial is one of the winning config's. These are of the
  // metric, over that config's finished repeats.
  std::optional<double> mean = std::nullopt;
  std::optional<double> standard_error = std::nullopt;  // Needs two repeats.
  int repeats = 0;
  std::vector<Rival> indistinguishable = {};  // The best first.
};

// How much a parameter decides whether a trial is among the best.
struct Importance {
  std::string parameter;  // "/" goes into a nested one.
  double share = 0;       // They add up to 1, unless all are 0.
};

// Which trials to list, as the flags of `tunectl trials` say it. A key is a
// parameter, a metric, or a field such as "status".
struct TrialQuery {
  std::string where = {};  // A formula, such as "{lr} < 0.01".
  // A key. An objective sorts best first and any other ascending, unless the
  // key ends in ":asc" or ":desc".
  std::string sort = {};
  // Only the first so many; without `sort`, the best.
  std::optional<int64_t> top = std::nullopt;
};

// One experiment in a storage folder.
struct ExperimentSummary {
  std::filesystem::path dir;
  // "running", "finished", "interrupted", "failed" or "unreadable".
  std::string state;
  std::string reason = {};  // For the state; may be empty.
  int64_t trials = 0;
  std::string metric = {};
  std::optional<double> best = std::nullopt;
  double updated = 0;  // When it last changed, in seconds since 1970.
};

// The one that changed last comes first.
ListOr<ExperimentSummary> ListExperiments(
    const std::filesystem::path& storage = "results");

// A handle on an experiment's folder. Every call reads the record afresh, so it
// serves a live experiment too. Safe to copy, and to share between threads.
class Analysis {
 public:
  static absl::StatusOr<Analysis> Open(const std::filesystem::path& dir);

  const std::filesystem::path& dir() const { return dir_; }

  ListOr<Trial> Trials() const;
  ListOr<Trial> FindTrials(const TrialQuery& query) const;

  // Passes on what a trial has printed. With `follow`, it goes on with new
  // output, and returns once the trial or the run has ended.
  absl::Status ReadLogs(TrialId trial,
                        const std::function<void(std::string_view)>& take,
                        bool follow = false) const;

  // What `tunectl best --command` prints, for a trainable that is a command.
  absl::StatusOr<std::string> CommandLine(const Best& best) const;

  // As in result.json, in trial and then sequence order.
  ListOr<Metrics> Results(std::optional<TrialId> trial = std::nullopt) const;

  // NotFound if no result has a valid value.
  absl::StatusOr<Best> FindBest(const Ranking& ranking = {}) const;

  // The Pareto front: the results that hold every objective and that no other
  // dominates, best first by the first objective. NotFound if there are none.
  // The arguments are as in Ranking.
  ListOr<Best> FindFront(Ranking::Scope scope = Ranking::Scope::kAsExperiment,
                         bool any_trial = false) const;

  // By PED-ANOVA, for each parameter that varies; the largest first. NotFound
  // until ten trials have a value of the (first) metric.
  ListOr<Importance> FindImportance() const;

 private:
  explicit Analysis(std::filesystem::path dir) : dir_(std::move(dir)) {}

  std::filesystem::path dir_;
};

}  // namespace tune

#endif  // TUNE_ANALYSIS_H_
