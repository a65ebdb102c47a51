#include "tune/trainer.h"

#include <fmt/format.h>

#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>

#include "base/status.h"
#include "core/experiment_run.h"
#include "files/layout.h"
#include "head/head.h"
#include "head/recovery.h"
#include "model/result.h"
#include "os/user_path.h"
#include "record/reader.h"
#include "space/placeholders.h"
#include "spec/trainables.h"

namespace tune {
namespace internal {
namespace {

// The experiment behind a trainer. Each of its trials names its own task.
CheckedExperiment CheckForTrainer(Experiment experiment, bool quiet,
                                  Strings& functions) {
  const Field root(experiment.settings);
  root.AllowKeys({"name", "storage", "seed", "scaling", "group", "trainable",
                  "files", "env", "stop", "checkpoint", "failure",
                  "wait_for_resources", "loggers", "callbacks", "upload",
                  "cluster", "progress"});
  root.Get("scaling");
  std::optional<Path> plugin;
  if (const auto trainable = root.Find("trainable")) {
    trainable->AllowKeys({"plugin"});
    plugin = ReadPath(trainable->Get("plugin"), experiment.base_dir);
  }
  const auto failure = root.Find("failure");
  if (!failure || !failure->Find("max_failures"))
    experiment.settings["failure"]["max_failures"] = 3;
  experiment.settings.update({{"trainable", {{"command", {"true"}}}},
                              {"num_samples", -1},
                              {"reuse_processes", true},
                              {"max_concurrent_trials", 1}});
  const auto check = [&](size_t /*only*/) {
    CheckedExperiment checked = CheckExperiment(experiment);
    checked.spec.rules.failure.retries_exceptions = false;
    functions = AttachFunctions(checked, plugin);
    return checked;
  };
  return std::move(CheckAndRecover(1, check, quiet).front());
}

}  // namespace
}  // namespace internal

// A head on a thread, and what its follower has heard of the present run.
class Trainer::State : public Callback, public internal::TrialSource {
 public:
  ~State() override { Stop().IgnoreError(); }

  void Launch(Experiment experiment, const RunOptions& options) {
    experiment.callbacks.emplace_back(this, [](Callback* /*unowned*/) {});
    std::vector<internal::CheckedExperiment> experiments;
    experiments.push_back(internal::CheckForTrainer(std::move(experiment),
                                                    options.quiet, functions_));
    dir_ = experiments[0].spec.dir;
    rules_ = experiments[0].spec.rules;
    experiments[0].trial_source = this;
    head_ = std::thread([this, experiments = std::move(experiments),
                         head = internal::HeadOptionsFor(options)]() mutable {
      const auto reports = internal::CatchAsStatus(
          [&] { return internal::RunHead(std::move(experiments), head); });
      Update([&] {
        end_ = reports.ok() ? internal::StatusOf(reports->front())
                            : reports.status();
      });
    });
  }

  absl::Status Begin(internal::TrainerTask task, const Config& config) {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return post_ || end_; });
    if (end_) return WhyEnded();
    if (running_)
      return absl::FailedPreconditionError(
          "the last run is unfinished: call Finish first");
    if (!config.is_object())
      return absl::InvalidArgumentError("a config must be an object");
    task.on_start = on_start_;
    running_ = true;
    trial_.reset();
    ending_.reset();
    sequence_ = 0;
    values_ = std::vector<Metrics>(rules_.resources.least().bundles.size() -
                                   (rules_.group->first_bundle_idle ? 1 : 0));
    post_([this, task = std::move(task),
           config = internal::Parse(internal::Dump(config))](
              internal::ExperimentRun& run) {
      Update([&] { trial_ = run.Submit(config, task); });
    });
    return absl::OkStatus();
  }

  std::optional<std::vector<Metrics>> Next() {
    std::unique_lock lock(mutex_);
    changed_.wait(
        lock, [&] { return !running_ || !steps_.empty() || ending_ || end_; });
    if (steps_.empty()) return std::nullopt;
    std::vector<Metrics> step = std::move(steps_.front());
    steps_.pop_front();
    return step;
  }

  absl::StatusOr<std::vector<Metrics>> Finish() {
    while (Next()) {
    }
    const std::lock_guard lock(mutex_);
    if (!std::exchange(running_, false) && !ending_)
      return absl::FailedPreconditionError("no run has begun");
    if (!ending_) return WhyEnded();
    if (ending_->status == TrialStatus::kError)
      return absl::AbortedError(ending_->error);
    return values_;
  }

  absl::Status Stop() {
    if (!head_.joinable()) return absl::OkStatus();
    {
      std::unique_lock lock(mutex_);
      changed_.wait(lock, [&] { return post_ || end_; });
      if (post_) post_([](internal::ExperimentRun& run) { run.WindDown({}); });
    }
    head_.join();
    running_ = false;
    return *end_;
  }

  std::filesystem::path Checkpoint(bool by_score) {
    std::unique_lock lock(mutex_);
    const std::optional<TrialId> trial = trial_;
    lock.unlock();
    const auto kept = trial
                          ? internal::RecordReader(dir_).ReadCheckpoints(*trial)
                          : std::vector<internal::CheckpointSaved>();
    if (kept.empty())
      throw internal::NotFoundError("the run has no checkpoint");
    const Study by{.mode = rules_.checkpoint.order};
    const auto best = std::ranges::max_element(
        kept.rbegin(), kept.rend(), {},
        [&](const internal::CheckpointSaved& saved) {
          return by_score && saved.score
                     ? internal::RankOf(by.Score(*saved.score))
                     : internal::RankOf(std::nullopt);
        });
    return internal::CheckpointDir(dir_, best->checkpoint.id);
  }

  absl::Status Offers(const std::string& function) const {
    if (std::ranges::count(functions_, function) > 0) return absl::OkStatus();
    return absl::InvalidArgumentError(fmt::format(
        "no function {} is registered{}; there are: {}",
        internal::Quote(function), internal::DidYouMean(function, functions_),
        functions_.empty() ? "none, or tune::Init was not called"
                           : internal::Join(functions_)));
  }

  // Starts the workers with a run that does nothing else.
  absl::Status WarmUp(const std::string& on_start) {
    if (absl::Status offered = Offers(on_start);
        !on_start.empty() && !offered.ok())
      return offered;
    on_start_ = on_start;
    const absl::Status begun =
        Begin(functions_.empty() ? internal::TrainerTask{.command = {"true"}}
                                 : internal::TrainerTask(),
              Config::object());
    return begun.ok() ? Finish().status() : begun;
  }

  bool is_started() const { return head_.joinable(); }

 private:
  absl::Status WhyEnded() const {
    return end_->ok() ? absl::AbortedError(
                            "the trainer has ended: see its `failure` settings")
                      : *end_;
  }

  template <typename F>
  void Update(F change) {
    const std::lock_guard lock(mutex_);
    change();
    changed_.notify_all();
  }

  void Attach(internal::ExperimentRun& run, PostToRun post) override {
    // Trials that an earlier program left wait until they are asked for.
    run.PausePending();
    Update([&] { post_ = std::move(post); });
  }

  void Detach() override {
    Update([&] { post_ = nullptr; });
  }

  void OnResult(TrialId trial, const Metrics& result) override {
    Update([&] {
      if (trial != trial_) return;
      if (result.contains("rank_values")) {
        values_ = result["rank_values"].get<std::vector<Metrics>>();
      } else if (result["sequence"] > sequence_) {
        sequence_ = result["sequence"];
        steps_.push_back(result["ranks"].get<std::vector<Metrics>>());
      }
    });
  }

  void OnTrialEnd(const Trial& trial) override {
    Update([&] {
      if (trial.id == trial_) ending_ = trial;
    });
  }

  internal::Strings functions_;
  std::string on_start_;
  std::filesystem::path dir_;
  internal::Rules rules_;

  std::mutex mutex_;
  std::condition_variable changed_;
  PostToRun post_;
  std::optional<absl::Status> end_;  // Of the head.
  bool running_ = false;
  std::optional<TrialId> trial_;
  int64_t sequence_ = 0;
  std::deque<std::vector<Metrics>> steps_;
  std::vector<Metrics> values_;
  std::optional<Trial> ending_;
  std::thread head_;
};

namespace {

absl::Status NotStarted() {
  return absl::FailedPreconditionError(
      "the trainer is not started: call Start first");
}

}  // namespace

Trainer::Trainer(Experiment experiment, RunOptions options)
    : experiment_(std::move(experiment)),
      options_(std::move(options)),
      state_(std::make_unique<State>()) {}

Trainer::~Trainer() = default;

absl::Status Trainer::Start(const std::string& on_start) {
  if (state_->is_started())
    return absl::FailedPreconditionError("the trainer is started already");
  state_ = std::make_unique<State>();
  const auto warmed = internal::CatchAsStatus([&] {
    state_->Launch(experiment_, options_);
    return std::optional(state_->WarmUp(on_start));
  });
  absl::Status status = warmed.ok() ? **warmed : warmed.status();
  if (!status.ok()) state_->Stop().IgnoreError();
  return status;
}

absl::Status Trainer::Begin(const std::string& function, const Config& config) {
  if (!state_->is_started()) return NotStarted();
  const absl::Status offered = state_->Offers(function);
  return offered.ok() ? state_->Begin({.function = function}, config) : offered;
}

absl::Status Trainer::BeginCommand(const std::vector<std::string>& command,
                                   const Config& config) {
  if (!state_->is_started()) return NotStarted();
  const auto checked = internal::CatchAsStatus([&] {
    if (command.empty()) throw internal::InputError("the command is empty");
    for (const std::string& argument : command) {
      for (const std::string& path :
           internal::PlaceholderPaths(argument, true)) {
        if (internal::FindPath(config, path) == nullptr)
          throw internal::InputError("the config has no " +
                                     internal::Quote(path));
      }
    }
    return true;
  });
  return checked.ok() ? state_->Begin({.command = command}, config)
                      : checked.status();
}

std::optional<std::vector<Metrics>> Trainer::Next() { return state_->Next(); }
absl::StatusOr<std::vector<Metrics>> Trainer::Finish() {
  return state_->Finish();
}

absl::StatusOr<std::vector<Metrics>> Trainer::Run(const std::string& function,
                                                  const Config& config) {
  if (absl::Status begun = Begin(function, config); !begun.ok()) return begun;
  return Finish();
}

absl::StatusOr<std::filesystem::path> Trainer::LatestCheckpoint() const {
  return internal::CatchAsStatus([&] { return state_->Checkpoint(false); });
}

absl::StatusOr<std::filesystem::path> Trainer::BestCheckpoint() const {
  return internal::CatchAsStatus([&] { return state_->Checkpoint(true); });
}

absl::Status Trainer::Shutdown() { return state_->Stop(); }

}  // namespace tune
