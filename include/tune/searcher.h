// Searchers propose the configs to try.
#ifndef TUNE_SEARCHER_H_
#define TUNE_SEARCHER_H_

#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>

#include "absl/status/statusor.h"
#include "tune/fact.h"

namespace tune {

// A request for one config.
struct Query {
  TrialId trial = 0;
  // Derived from the experiment's seed and the trial. Draw all randomness from
  // it, so that a resumed experiment proposes the same.
  uint64_t seed = 0;
  // For the built-in searchers: the trial's cell of the grid, by default
  // `trial` modulo the grid's size. One that wraps another passes it on.
  std::optional<int64_t> cell = std::nullopt;
  // For a trial that the user adds: the part of its config that is fixed, and
  // overrides the proposal. Such a trial follows no grid. Otherwise null.
  Config given = nullptr;
};

// Called on one thread, which is not the head's, so it may be slow. An
// exception ends the run, which stays resumable.
class Searcher {
 public:
  virtual ~Searcher() = default;

  virtual void Observe(const Fact& fact) = 0;

  // Values for some or all parameters: the rest are drawn from the space, and
  // a grid's keys follow the grid. Nothing, if the space is exhausted.
  virtual std::optional<Config> Propose(const Query& query) const = 0;
};

// `options` is the experiment's `searcher` object and `space` its `config`.
using SearcherFactory = std::function<std::unique_ptr<Searcher>(
    const nlohmann::json& options, const nlohmann::json& space,
    const Study& study)>;

// Makes a built-in searcher from a name, or an object as in experiment.json.
//
// In a SearcherFactory, and with the space and the study that it is given, the
// result behaves as if the settings named it: it knows `constraints`, the
// program's functions and the number of trials. Anywhere else it knows only
// these arguments, and `space` may hold no `$function`.
absl::StatusOr<std::unique_ptr<Searcher>> MakeSearcher(
    const nlohmann::json& options, const nlohmann::json& space,
    const Study& study);

// Ask and tell: a searcher for those who run their trials themselves. Use it
// from one thread at a time.
class Advisor {
 public:
  struct Suggestion {
    TrialId trial = 0;
    Config config;
  };

  // `settings` holds keys of experiment.json: config, metric, mode, searcher,
  // constraints, outcome_constraints, repeats, patience, points_to_evaluate,
  // warm_start, num_samples (by default -1) and seed (0).
  //
  // With a `name`, and perhaps `storage` and `loggers`, it is stored as an
  // experiment, whose folder it holds until it is destroyed. The same settings
  // resume it, and others with `"amend": true`, as in RunOptions. Trials that
  // were left open then may be told, and until they are, Ask gives each once
  // more.
  static absl::StatusOr<Advisor> Create(const nlohmann::json& settings);

  Advisor(Advisor&&) noexcept;
  Advisor& operator=(Advisor&&) noexcept;
  ~Advisor();

  // The experiment's folder; empty without a `name`.
  std::filesystem::path dir() const;

  // Any number of trials may be open. OutOfRange once the samples, the space or
  // the patience have run out, though with `repeats` a Tell may yet make
  // another one due.
  absl::StatusOr<Suggestion> Ask();

  // Which run of its config a suggested trial is, from 0.
  absl::StatusOr<int> Repeat(TrialId trial) const;

  // Ends an open trial with a value for each metric.
  absl::Status Tell(TrialId trial, const Metrics& metrics);

  // Ends an open trial, and holds the failure against its config.
  absl::Status TellFailure(TrialId trial);

 private:
  struct State;

  explicit Advisor(std::unique_ptr<State> state);

  std::unique_ptr<State> state_;
};

}  // namespace tune

#endif  // TUNE_SEARCHER_H_
