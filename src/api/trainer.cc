#include "tune/trainer.h"

#include <fmt/format.h>

#include <algorithm>
#include <condition_variable>
#include <deque>
#include <functional>
#include <map>
#include <mutex>
#include <thread>
#include <utility>

#include "api/earlier_runs.h"
#include "api/run_followers.h"
#include "base/status.h"
#include "core/experiment_run.h"
#include "files/checkpoints.h"
#include "files/layout.h"
#include "files/tree.h"
#include "head/head.h"
#include "head/recovery.h"
#include "log/standard_error.h"
#include "model/result.h"
#include "os/signals.h"
#include "os/user_path.h"
#include "record/reader.h"
#include "space/placeholders.h"
#include "spec/named_function.h"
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
  if (experiment.trainable)
    throw InputError(
        "a Trainer takes its functions in Run and Begin, so leave "
        "Experiment::trainable unset");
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
    kind_ = experiments[0].spec.trainable.kind;
    loggers_ = experiments[0].loggers;
    logger_context_ = {.name = experiments[0].spec.name,
                       .base_dir = experiments[0].spec.base_dir};
    handles_signals_ = options.handle_signals;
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

  absl::Status Begin(internal::TrainerTask task, const Config& config,
                     const TrainOptions& options) {
    {
      std::unique_lock lock(mutex_);
      changed_.wait(lock, [&] { return post_ || end_; });
      if (end_) return WhyEnded();
      if (running_)
        return absl::FailedPreconditionError(
            "the last run is unfinished: call Finish first");
    }
    return internal::CatchAsStatus([&] {
             Submit(std::move(task), config, options);
             return true;
           })
        .status();
  }

  // Passes on how a Begin went. A refusal is also what Finish then returns,
  // unless a run is under way.
  absl::Status NoteBegin(absl::Status status) {
    const std::lock_guard lock(mutex_);
    refusal_ = running_ ? absl::OkStatus() : status;
    return status;
  }

  // The name that a task has for the function.
  absl::StatusOr<std::string> Adopt(const Function& function) {
    return internal::CatchAsStatus([&] {
      if (kind_ == Kind::kCommand)
        throw internal::InputError(internal::kFunctionNeedsInit);
      if (kind_ == Kind::kPlugin)
        throw internal::InputError(
            "the workers run `trainable.plugin`, which lacks this program's "
            "functions: give a name that the plugin registers");
      const internal::NamedFunction named = internal::NameFunction(function);
      const std::lock_guard lock(mutex_);
      // Overloads, for one, have the same name.
      std::string name = named.name;
      while (addresses_.emplace(name, named.address).first->second !=
             named.address)
        name += '\'';
      return name;
    });
  }

  absl::StatusOr<nlohmann::json> AvailableResources() {
    std::unique_lock lock(mutex_);
    available_.reset();
    if (post_) {
      post_([this](internal::ExperimentRun& /*run*/) {
        Update([&] { available_ = head_services_.available_resources(); });
      });
    }
    changed_.wait(lock, [&] { return available_ || end_; });
    if (end_) return WhyEnded();
    return *available_;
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

  ListOr<Metrics> Finish() {
    while (Next()) {
    }
    CloseRunFollowers();
    const std::lock_guard lock(mutex_);
    if (!refusal_.ok()) return refusal_;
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
      for (const std::string& warning : earlier_.WarnOfUnasked()) Warn(warning);
      if (post_) post_([](internal::ExperimentRun& run) { run.WindDown({}); });
    }
    head_.join();
    CloseRunFollowers();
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

  // Launches the head, and starts the workers with a run that does nothing but
  // call the hook that `name_hook` gives, if that is not empty.
  absl::Status Start(
      const Experiment& experiment, const RunOptions& options,
      const std::function<absl::StatusOr<std::string>()>& name_hook) {
    const auto launched = internal::CatchAsStatus([&] {
      Launch(experiment, options);
      return true;
    });
    if (!launched.ok()) return launched.status();
    const absl::StatusOr<std::string> hook = name_hook();
    absl::Status status = hook.status();
    if (status.ok()) {
      on_start_ = *hook;
      status = Begin(kind_ == Kind::kCommand
                         ? internal::TrainerTask{.command = {"true"}}
                         : internal::TrainerTask(),
                     Config::object(), {});
    }
    if (status.ok()) status = Finish().status();
    if (status.ok()) {
      status = internal::CatchAsStatus([&] {
                 internal::RecordReader reader(dir_);
                 earlier_ = internal::EarlierRuns(reader);
                 return true;
               }).status();
    }
    if (!status.ok()) Stop().IgnoreError();
    return status;
  }

  bool is_started() const { return head_.joinable(); }

 private:
  using Kind = internal::TrainableSpec::Kind;

  // A copy of a run's `start_from`, which stays until the next run begins.
  struct GivenCheckpoint {
    std::string digest;
    internal::Tree tree;
  };

  GivenCheckpoint CopyCheckpoint(const std::filesystem::path& written) const {
    if (written.empty()) return {};
    const auto& base = logger_context_.base_dir;
    const auto folder = base / internal::ExpandUnlessPresent(written, base);
    if (!is_directory(folder))
      throw internal::InputError("start_from: " + folder.string() +
                                 " is no folder");
    const auto copy = internal::FreshPath(internal::WorkDir(dir_));
    return {internal::CopyTree(folder, copy).digest, internal::ListTree(copy)};
  }

  // Throws InputError before anything has begun. If the head ends meanwhile,
  // Finish says so.
  void Submit(internal::TrainerTask task, const Config& config,
              const TrainOptions& options) {
    if (!config.is_object())
      throw internal::InputError("a config must be an object");
    if (std::ranges::count(options.callbacks, nullptr) > 0)
      throw internal::InputError("one of the callbacks is null");
    const internal::Loggers loggers =
        internal::ReadRunLoggers(options.loggers, logger_context_, loggers_);
    GivenCheckpoint given = CopyCheckpoint(options.start_from);
    task.on_start = on_start_;
    task.start_from = given.digest;
    if (!given_.digest.empty()) internal::RemoveTree(given_.tree.root);
    internal::RecordReader reader(dir_);
    const int64_t first_id = reader.LastId();
    const int64_t earlier_trials = reader.CountTrials();
    Config as_recorded = internal::Parse(internal::Dump(config));
    const internal::EarlierRuns::Match match = earlier_.Ask(as_recorded, task);
    std::vector<Metrics> history;
    if (match.finished) {
      reader.ReadHistory(*match.finished, [&](const Result& result) {
        history.push_back(result.metrics());
        history.back()["sequence"] = result.sequence;
      });
    }

    std::unique_lock lock(mutex_);
    given_ = std::move(given);
    running_ = true;
    trial_.reset();
    ending_.reset();
    sequence_ = 0;
    values_ = std::vector<Metrics>(rules_.resources.least().bundles.size() -
                                   (rules_.group->first_bundle_idle ? 1 : 0));
    if (!post_) return;
    if (!match.warning.empty()) Warn(match.warning);
    if (match.finished) {
      trial_ = match.finished;
      for (const Metrics& result : history) TakeResult(result);
      ending_.emplace().status = TrialStatus::kTerminated;
      return;
    }
    post_([this, task = std::move(task),
           config = std::move(as_recorded)](internal::ExperimentRun& run) {
      Update([&] {
        if (!given_.digest.empty())
          head_services_.add_input(given_.digest, given_.tree);
        trial_ = run.Submit(config, task);
      });
    });
    if (options.callbacks.empty() && options.loggers.empty()) return;
    changed_.wait(lock, [&] { return trial_ || end_; });
    if (!trial_) return;
    run_followers_ = std::make_unique<internal::RunFollowers>(
        options.callbacks, loggers,
        internal::RunFollowers::Setting{
            .dir = dir_,
            .trial = *trial_,
            .first_id = first_id,
            .is_resumed = *trial_ < earlier_trials,
            .warn = [name = logger_context_.name](const std::string& text) {
              internal::WriteToStderr(name + ": " + text + '\n');
            }});
  }

  // The caller holds the mutex.
  void Warn(const std::string& text) {
    if (!post_) return;
    post_([text](internal::ExperimentRun& run) {
      if (!run.ended()) run.Announce(internal::Notice{text});
    });
  }

  // For a result of the present run. The caller holds the mutex.
  void TakeResult(const Metrics& result) {
    if (result.contains("rank_values")) {
      values_ = result["rank_values"].get<std::vector<Metrics>>();
    } else if (result["sequence"] > sequence_) {
      sequence_ = result["sequence"];
      steps_.push_back(result["ranks"].get<std::vector<Metrics>>());
    }
  }

  void CloseRunFollowers() {
    std::unique_lock lock(mutex_);
    const auto followers = std::move(run_followers_);
    const Progress progress = progress_;
    lock.unlock();
    if (followers == nullptr) return;
    const internal::SignalCounter signals(handles_signals_);
    const auto closed = internal::CatchAsStatus([&] {
      followers->Close(progress, [&] { return signals.count() == 0; });
      return true;
    });
    if (!closed.ok())
      internal::WriteToStderr(fmt::format(
          "{}: the run's own callbacks and loggers have not heard its end: "
          "{}\n",
          logger_context_.name, std::string(closed.status().message())));
    internal::AwaitStderr();
  }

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

  void Connect(HeadServices services) override {
    head_services_ = std::move(services);
  }

  void Resolve(internal::wire::Task& task) override {
    const std::lock_guard lock(mutex_);
    for (std::string* name :
         {task.mutable_function(), task.mutable_on_start()}) {
      if (const auto found = addresses_.find(*name); found != addresses_.end())
        *name = found->second;
    }
    if (task.has_start_from() && task.start_from().digest() == given_.digest)
      task.mutable_start_from()->set_path(given_.tree.root.string());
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
      if (trial == trial_) TakeResult(result);
    });
  }

  void OnTrialEnd(const Trial& trial) override {
    Update([&] {
      if (trial.id == trial_) ending_ = trial;
    });
  }

  void OnProgress(const Progress& progress) override {
    const std::lock_guard lock(mutex_);
    progress_ = progress;
    if (run_followers_ != nullptr) run_followers_->Notify(progress);
  }

  // The head's thread may go on for long: it waits for the other callbacks, the
  // loggers and the upload. No call but Shutdown must wait with it.
  void OnExperimentEnd(const Progress& /*progress*/) override {
    internal::Json ended = internal::RecordReader(dir_).Note("ended");
    if (ended.is_null()) return;
    using internal::Outcome;
    const Outcome outcome = ended["outcome"] == "finished" ? Outcome::kFinished
                            : ended["outcome"] == "failed"
                                ? Outcome::kFailed
                                : Outcome::kInterrupted;
    Update([&] {
      end_ = internal::StatusOf(
          {dir_, outcome, internal::FormatValue(ended["reason"])});
    });
  }

  Kind kind_ = Kind::kCommand;
  internal::Loggers loggers_;
  internal::LoggerContext logger_context_;
  bool handles_signals_ = true;
  HeadServices head_services_;  // For the head's thread.
  internal::Strings functions_;
  std::string on_start_;
  std::filesystem::path dir_;
  internal::Rules rules_;
  internal::EarlierRuns earlier_;

  std::mutex mutex_;
  std::condition_variable changed_;
  PostToRun post_;
  std::optional<absl::Status> end_;  // Of the head.
  bool running_ = false;
  absl::Status refusal_;  // Of the last Begin.
  std::optional<TrialId> trial_;
  int64_t sequence_ = 0;
  std::deque<std::vector<Metrics>> steps_;
  std::vector<Metrics> values_;
  std::optional<Trial> ending_;
  std::map<std::string, std::string> addresses_;  // Of functions, by name.
  GivenCheckpoint given_;
  std::optional<nlohmann::json> available_;
  Progress progress_;
  std::unique_ptr<internal::RunFollowers> run_followers_;
  std::thread head_;
};

namespace {

absl::Status NotStarted() {
  return absl::FailedPreconditionError(
      "the trainer is not started: call Start first");
}

absl::Status StartedAlready() {
  return absl::FailedPreconditionError("the trainer is started already");
}

}  // namespace

Trainer::Trainer(Experiment experiment, RunOptions options)
    : experiment_(std::move(experiment)),
      options_(std::move(options)),
      state_(std::make_unique<State>()) {}

Trainer::~Trainer() = default;

absl::Status Trainer::Start(const std::string& on_start) {
  if (state_->is_started()) return StartedAlready();
  state_ = std::make_unique<State>();
  return state_->Start(experiment_, options_,
                       [&]() -> absl::StatusOr<std::string> {
                         if (absl::Status offered = state_->Offers(on_start);
                             !on_start.empty() && !offered.ok())
                           return offered;
                         return on_start;
                       });
}

absl::Status Trainer::Start(const Function& on_start) {
  if (state_->is_started()) return StartedAlready();
  state_ = std::make_unique<State>();
  return state_->Start(experiment_, options_,
                       [&] { return state_->Adopt(on_start); });
}

absl::Status Trainer::Begin(const std::string& function, const Config& config,
                            const TrainOptions& options) {
  if (!state_->is_started()) return state_->NoteBegin(NotStarted());
  const absl::Status offered = state_->Offers(function);
  return state_->NoteBegin(
      offered.ok() ? state_->Begin({.function = function}, config, options)
                   : offered);
}

absl::Status Trainer::Begin(const Function& function, const Config& config,
                            const TrainOptions& options) {
  if (!state_->is_started()) return state_->NoteBegin(NotStarted());
  const auto name = state_->Adopt(function);
  return state_->NoteBegin(
      name.ok() ? state_->Begin({.function = *name}, config, options)
                : name.status());
}

absl::Status Trainer::BeginCommand(const std::vector<std::string>& command,
                                   const Config& config,
                                   const TrainOptions& options) {
  if (!state_->is_started()) return state_->NoteBegin(NotStarted());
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
  return state_->NoteBegin(
      checked.ok() ? state_->Begin({.command = command}, config, options)
                   : checked.status());
}

std::optional<std::vector<Metrics>> Trainer::Next() { return state_->Next(); }
ListOr<Metrics> Trainer::Finish() { return state_->Finish(); }

ListOr<Metrics> Trainer::Run(const std::string& function, const Config& config,
                             const TrainOptions& options) {
  if (absl::Status begun = Begin(function, config, options); !begun.ok())
    return begun;
  return Finish();
}

ListOr<Metrics> Trainer::Run(const Function& function, const Config& config,
                             const TrainOptions& options) {
  if (absl::Status begun = Begin(function, config, options); !begun.ok())
    return begun;
  return Finish();
}

absl::StatusOr<nlohmann::json> Trainer::AvailableResources() const {
  if (!state_->is_started()) return NotStarted();
  return state_->AvailableResources();
}

absl::StatusOr<std::filesystem::path> Trainer::LatestCheckpoint() const {
  return internal::CatchAsStatus([&] { return state_->Checkpoint(false); });
}

absl::StatusOr<std::filesystem::path> Trainer::BestCheckpoint() const {
  return internal::CatchAsStatus([&] { return state_->Checkpoint(true); });
}

absl::Status Trainer::Shutdown() { return state_->Stop(); }

}  // namespace tune
