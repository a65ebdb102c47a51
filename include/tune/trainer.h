// Data-parallel training without tuning: one function or command on N workers.
#ifndef TUNE_TRAINER_H_
#define TUNE_TRAINER_H_

#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "tune/tune.h"

namespace tune {

// What one run of a Trainer has of its own.
struct TrainOptions {
  // A folder that the run gets as its checkpoint, at iteration 0, until it has
  // one of its own. Begin copies it. Default: `checkpoint.start_from`.
  std::filesystem::path start_from = {};
  // These come on top of the trainer's, and hear of this run alone, from
  // OnExperimentStart to OnExperimentEnd. Finish waits until they have.
  std::vector<std::shared_ptr<Callback>> callbacks = {};
  nlohmann::json loggers = nlohmann::json::array();  // As in experiment.json.
};

// Each run is one trial of an experiment, so its folder, commands, loggers and
// callbacks are the usual ones. A group in which a rank dies restarts from its
// last whole checkpoint, 3 times unless `failure.max_failures` says otherwise.
// A run that an earlier program left unfinished goes on when it is asked for
// again. A finished run trains again, unless it led up to an unfinished run
// that started from a checkpoint: then its recorded steps and values come back.
//
// From Start to Shutdown, SIGINT, SIGTERM and the options' `stop_token` make
// workers save, and calls return Cancelled. Use it from one thread at a time.
class Trainer {
 public:
  // `experiment.settings` needs `name` and `scaling`, and has no keys of
  // tuning. Functions are linked in (see Init), or come from
  // `trainable.plugin`.
  explicit Trainer(Experiment experiment, RunOptions options = {});
  Trainer(const Trainer&) = delete;
  Trainer& operator=(const Trainer&) = delete;
  ~Trainer();

  // Returns once all workers are up. `on_start` names a registered function
  // that runs once in each, and again in one that replaces it.
  absl::Status Start(const std::string& on_start = "");
  absl::Status Start(const Function& on_start);

  // Begin a run, of a function, given directly or by its registered name, or of
  // a command with placeholders.
  // FailedPrecondition before Start, and while another run is unfinished.
  absl::Status Begin(const std::string& function,
                     const Config& config = Config::object(),
                     const TrainOptions& options = {});
  absl::Status Begin(const Function& function,
                     const Config& config = Config::object(),
                     const TrainOptions& options = {});
  absl::Status BeginCommand(const std::vector<std::string>& command,
                            const Config& config = Config::object(),
                            const TrainOptions& options = {});
  // Waits for the run's next step, and returns each rank's metrics. Nothing
  // once it has ended. A step that is repeated after a restart comes only once.
  std::optional<std::vector<Metrics>> Next();
  // Waits for the run's end, passing over its steps. Returns what each rank
  // returned, or Aborted with the error. An exception is not retried, and
  // leaves the trainer usable. If the trainer itself has ended, or the last
  // Begin was refused, says why. A function that reports `done` or meets `stop`
  // ends within that Report, so its value is null.
  ListOr<Metrics> Finish();
  // Begin, then Finish.
  ListOr<Metrics> Run(const std::string& function,
                      const Config& config = Config::object(),
                      const TrainOptions& options = {});
  ListOr<Metrics> Run(const Function& function,
                      const Config& config = Config::object(),
                      const TrainOptions& options = {});

  // As Context::AvailableResources. Workers hold nothing between runs.
  absl::StatusOr<nlohmann::json> AvailableResources() const;

  // Of the present or the last run; the best is by `checkpoint.score` and
  // `order`. NotFound if it has none.
  absl::StatusOr<std::filesystem::path> LatestCheckpoint() const;
  absl::StatusOr<std::filesystem::path> BestCheckpoint() const;

  // Ends all workers; an unfinished run saves first. Start may follow.
  absl::Status Shutdown();

 private:
  class State;

  Experiment experiment_;
  RunOptions options_;
  std::unique_ptr<State> state_;
};

}  // namespace tune

#endif  // TUNE_TRAINER_H_
