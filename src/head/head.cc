// The head's loop: events go into the core, one commit follows, and then the
// commands go out.
#include "head/head.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <deque>
#include <future>

#include "analysis/kept_trials.h"
#include "files/folder_lock.h"
#include "head/driver.h"
#include "head/kept_cluster.h"
#include "head/kept_work.h"
#include "head/launch_plan.h"
#include "head/nodes.h"
#include "head/readmission.h"
#include "launch/autoscaler.h"
#include "os/awake_clock.h"
#include "os/clock.h"
#include "os/job_thread.h"
#include "os/machine.h"
#include "os/mailbox.h"
#include "os/signals.h"
#include "os/this_process.h"
#include "rpc/file_server.h"
#include "rpc/translate.h"
#include "spec/inputs.h"
#include "worker/embedded.h"

namespace tune::internal {
namespace {

constexpr double kTick = 0.05;
// Workers that wait for a head all find it within a second.
constexpr double kTimeToGather = 1.5;
constexpr const char* kSecondSignal = "a second signal came";

bool OffersOnlyMemory(const NodeOffer& offer) {
  return std::ranges::all_of(offer.resources, [](const auto& entry) {
    return entry.first == "memory";
  });
}

void RefuseMisfit(const Spec& spec, const NodeOffer& offer) {
  if (spec.rules.wait_for_resources || spec.rules.computed_requests) return;
  Ledger machine;
  machine.AddNode({}, Hostname(), offer.resources);
  if (machine.FitsWhenIdle(spec.rules.resources.least())) return;
  throw InputError(fmt::format(
      "{}: {}\n--cpus, --gpus and --resource declare what this machine offers "
      "(the options `cpus`, `gpus` and `resource` in Python, and "
      "`RunOptions::resources` in C++).",
      spec.name, machine.ExplainMisfit(spec.rules.resources.least())));
}

// Takes `outlive_s` back where no later head could adopt the trials, and says
// so.
void LimitOutliving(std::vector<CheckedExperiment>& experiments,
                    const std::optional<LaunchRules>& launch,
                    std::optional<Cluster>& cluster) {
  if (!cluster || cluster->outlive_s == 0) return;
  const bool is_trainer = experiments.front().trial_source != nullptr;
  if (!is_trainer && !(launch && AllocatedNodes(*launch))) return;
  cluster->outlive_s = 0;
  experiments.front().spec.warnings.push_back(fmt::format(
      "despite outlive_s, trials end with this head, as {}",
      is_trainer ? "a Trainer's runs belong to its program"
                 : "its workers are steps of its own Slurm allocation"));
}

// By the name of a placement group, the running trials that hold one.
Json NamedGroupsOf(const ExperimentRun& run,
                   const std::vector<TrialId>& running) {
  Json groups;
  if (run.rules().resources.least().name.empty() &&
      !run.rules().computed_requests && !run.trials().any_resized())
    return groups;
  for (const TrialId trial : running) {
    if (!run.trials()[trial].is_training()) continue;
    if (const std::string name = run.requests().GroupOf(trial).name;
        !name.empty())
      groups[name].push_back(trial);
  }
  return groups;
}

// By name, why each node is set aside or suspected.
void AddVerdicts(const ExperimentRun& run, Json& live) {
  using enum NodeJudged::Verdict;
  for (const auto& [node, streak] : run.nodes().streaks()) {
    if (streak.verdict == kCleared) continue;
    live[streak.verdict == kSetAside ? "set_aside" : "suspected"][node] =
        streak.reason + "; the last error: " + streak.error;
  }
}

// Owns all that one `tunectl run` has, and runs its loop on the calling thread.
// The Listener's methods are called on other threads, and post to the loop.
class Head : private HeadServer::Listener {
 public:
  explicit Head(const HeadOptions& options, int experiments)
      : options_(options),
        screen_(experiments),
        core_(options.cluster ? kTimeToGather : 0),
        outlives_(options.cluster && options.cluster->outlive_s > 0),
        leaves_workers_(outlives_) {}

  ~Head() override { ShutDown(); }

  void Open(std::vector<CheckedExperiment> experiments,
            const NodeOffer& offer) {
    const Path socket = socket_dir_.path() / "head";
    for (const CheckedExperiment& checked : experiments) {
      if (options_.cluster) own_.push_back(OwnExperiment::In(checked.spec.dir));
    }
    server_.emplace(socket, options_.cluster,
                    static_cast<HeadServer::Listener&>(*this));
    nodes_.emplace(
        core_, *server_,
        [this](const Announcement& what) { AnnounceToAll(what); }, outlives_);
    core_.AwaitNodes(options_.cluster.has_value());
    std::map<int64_t, int> keeper_locks;
    std::vector<Json> fingerprints;
    Owner owner = Owner::ThisProcess(socket);
    owner.runs_others = experiments.size() > 1;
    for (CheckedExperiment& checked : experiments) {
      checked.deployment.set_id(std::ssize(folders_));
      AddScripts(checked.deployment);
      input_watches_.push_back(PinInputs(
          checked,
          socket_dir_.path() / fmt::format("program{}", folders_.size())));
      fingerprints.push_back(Fingerprints(checked.deployment));
      keeper_locks[checked.deployment.id()] =
          folders_.emplace_back(checked.spec.dir, owner, screen_, outlives_)
              .keeper_lock();
      for (const auto& [name, bytes] : checked.blobs)
        AddBlob(name, bytes, checked.deployment);
      file_server_.Add(checked.spec.dir,
                       options_.cluster ? SnapshotInputs(checked.deployment)
                                        : std::map<std::string, Tree>());
      if (checked.trial_source != nullptr) Connect(*checked.trial_source);
    }
    signals_.emplace(options_.handles_signals, options_.stop);
    if (!options_.cluster || !OffersOnlyMemory(offer)) {
      embedded_.emplace(
          *server_, offer, keeper_locks, [this](const std::string& error) {
            Post([error] {
              throw Error("this machine's worker failed: " + error);
            });
          });
    }
    const DriverSetting setting{core_,
                                screen_,
                                *signals_,
                                [this](Task task) { Post(std::move(task)); },
                                options_.retry_failed,
                                options_.quiet,
                                options_.log,
                                outlives_};
    for (size_t i = 0; i < experiments.size(); ++i)
      drivers_.emplace_back(std::move(experiments[i]), fingerprints[i],
                            setting);
  }

  void Launch(const LaunchRules& rules, const NodeOffer& offer) {
    Autoscaler::Context context{
        .core = core_,
        .is_embedded = [this](NodeId id) { return nodes_->Find(id)->embedded; },
        .is_silent =
            [this](NodeId id) { return nodes_->Find(id)->is_silent(); },
        .lose = [this](NodeId id,
                       const std::string& why) { nodes_->Lose(id, why); },
        .absent = [this] { return nodes_->Absent(); },
        .warn =
            [this](const std::string& line) {
              screen_.Say(line);
              LogToAll(LogLevel::kWarning, line);
            },
        .tell = [this](const std::string& line) { TellAll(line); },
        .fail = [this](const std::string& why) { FailAll(why); },
        .own_resources = offer.resources};
    for (Driver& driver : drivers_) context.runs.push_back(&driver.run());
    // The first experiment lends the jobs its identity, and a folder for logs.
    const Driver& first = drivers_.front();
    LaunchContext launch{rules, "tunectl-" + first.uuid().substr(0, 12),
                         options_.cluster->Serialize(),
                         Path(first.deployment().dir()) / "workers"};
    kept_dir_ = KeptClusterDir(first.uuid());
    if (outlives_ && kept_dir_) {
      launch.kept_dir = *kept_dir_;
      launch.has_last_credentials = KeepCluster(*kept_dir_, *options_.cluster);
    }
    autoscaler_.emplace(launch, std::move(context));
  }

  std::vector<RunReport> Run() try {
    for (FolderLock& folder : folders_) folder.set_failure(std::nullopt);
    double last_tick = clock_.Now();
    core_.SetTime(last_tick);
    for (Driver& driver : drivers_) driver.Begin(last_tick);
    AwaitInheritedNodes();
    if (options_.on_start) TellOfStart();
    if (options_.stop.stop_requested()) InterruptOnce();
    FinishTurn(options_.on_start != nullptr);
    const auto goes_on = [](Driver& driver) { return !driver.run().ended(); };
    while (std::ranges::any_of(drivers_, goes_on) && signals_->count() < 2) {
      const std::vector<Task> tasks =
          mailbox_.TakeWithin(last_tick + kTick - clock_.Now());
      const double now = clock_.Now();
      core_.SetTime(now);
      if (clock_.TakeSuspension()) core_.OnSuspension(std::nullopt);
      LetLastRunLeaveTrials();
      for (const Task& task : tasks) task();
      const bool ticks = now >= last_tick + kTick;
      if (ticks) Tick(now - std::exchange(last_tick, now));
      FinishTurn(ticks);
    }
    // Both signals may have come within one tick.
    if (outlives_ && signals_->count() > 1) InterruptOnce();
    leaves_workers_ = LeftRunning() > 0;
    ShutDown();
    std::vector<RunReport> reports;
    reports.reserve(drivers_.size());
    for (Driver& driver : drivers_) reports.push_back(Close(driver));
    return reports;
  } catch (const std::exception& error) {
    LeaveFailure(error.what());
    LogToAll(LogLevel::kError,
             std::string("the run cannot go on: ") + error.what());
    throw;
  }

  // For the experiments whose records will never say how the run ended.
  void LeaveFailure(const std::string& reason) {
    for (int64_t id = 0; id < std::ssize(folders_); ++id) {
      if (!recorded_ends_.contains(id)) folders_[id].set_failure(reason);
    }
  }

 private:
  using Task = std::function<void()>;

  // What a driver's live status was last written from.
  struct Published {
    double at = 0;
    bool outdated = true;
    bool final = false;
    std::set<NodeId> changed_nodes = {};
  };

  void Post(Task task) { mailbox_.Post(std::move(task)); }

  void Connect(TrialSource& source) {
    trial_source_ = &source;
    source.Connect({.add_input =
                        [this](const std::string& digest, Tree tree) {
                          file_server_.AddInput(digest, std::move(tree));
                        },
                    .available_resources =
                        [this] { return nodes_->AvailableResources(); }});
  }

  void AwaitInheritedNodes() {
    for (Driver& driver : drivers_) {
      for (const auto& [id, joined] : driver.run().inherited_nodes())
        nodes_->Await(id, joined);
      for (const TrialId trial : driver.run().AbsentTrials())
        file_server_.Inherit(driver.deployment().id(), trial);
    }
  }

  // Ends all trials and sessions, but those that outlive this head.
  void ShutDown() {
    mailbox_.Close();
    mailbox_.TakeReady();
    after_commit_.clear();
    embedded_.reset();
    log_writer_.reset();
    if (leaves_workers_ && server_) server_->LeaveSessions();
    if (leaves_workers_ && autoscaler_) autoscaler_->LeaveJobs();
    server_.reset();
    autoscaler_.reset();
    if (leaves_workers_) return;
    for (FolderLock& folder : folders_) folder.DropTransfers();
    if (kept_dir_) RemoveTree(*kept_dir_);
  }

  // No console will be seen, so its first lines are said here. The call comes
  // once the start is recorded, and before any console hears of it.
  void TellOfStart() {
    std::vector<Path> dirs;
    for (Driver& driver : drivers_) {
      const Path& dir = dirs.emplace_back(driver.deployment().dir());
      for (const Entry& entry : driver.run().outbox().entries) {
        const auto* notice = std::get_if<Notice>(&entry);
        if (notice != nullptr && !(notice->routine && options_.quiet))
          screen_.Say(dir.filename().string() + ": " + notice->text);
      }
    }
    after_commit_.emplace_back([this, dirs] { options_.on_start(dirs); });
  }

  void AnnounceToAll(const Announcement& what) {
    for (Driver& driver : drivers_) {
      if (!driver.run().ended()) driver.run().Announce(what);
    }
  }

  void TellAll(const std::string& line) {
    AnnounceToAll(Notice{.text = line, .routine = true});
  }

  void LogToAll(LogLevel level, const std::string& line) {
    for (Driver& driver : drivers_) driver.log().Write(level, line);
  }

  int64_t LeftRunning() {
    int64_t count = 0;
    for (Driver& driver : drivers_) count += driver.run().left_running();
    return count;
  }

  // Beside experiments that go on, a failed one's trials would hold their
  // resources with nobody to hear them.
  void LetLastRunLeaveTrials() {
    if (std::ssize(drivers_) - std::ssize(recorded_ends_) > 1) return;
    for (Driver& driver : drivers_)
      driver.run().LeaveRunningOnFailure(embedded_node_);
  }

  void FailAll(const std::string& why) {
    for (Driver& driver : drivers_) {
      driver.run().LeaveRunningOnFailure(embedded_node_);
      driver.run().WindDown({Outcome::kFailed, why});
    }
  }

  // What workers would keep if the head ended now.
  KeptTrials KeptBy(const ExperimentRun& run) const {
    if (!outlives_ || !options_.cluster) return {};
    const auto is_remote = [&](TrialId trial) {
      return !run.NodesHeldBy(trial).contains(embedded_node_.load());
    };
    return {run.is_ending()
                ? run.left_running()
                : std::ranges::count_if(run.progress().running, is_remote),
            WallTime() + options_.cluster->outlive_s};
  }

  void TellOfKeptTrials(Driver& driver, const KeptTrials& kept) {
    if (kept.count == 0 || !options_.cluster) return;
    const std::string line = fmt::format(
        "Workers keep {} for {:.0f} s, until {} at the latest, for the next "
        "run to adopt. To stop trials too, end a run with `tunectl stop`",
        Count(kept.count, "trial"), options_.cluster->outlive_s,
        FormatDeadline(kept.until));
    screen_.Say(Path(driver.deployment().dir()).filename().string() + ": " +
                line);
    driver.log().Write(LogLevel::kInfo, line);
  }

  void InterruptOnce() {
    if (std::exchange(interrupted_, true)) return;
    const bool by_token = options_.stop.stop_requested();
    // Somebody is there to read what is awaited, and to give up.
    const bool is_patient = !by_token && SignalCounter::LastWasInterrupt() &&
                            isatty(STDERR_FILENO) != 0;
    for (Driver& driver : drivers_) {
      ExperimentRun& run = driver.run();
      if (!by_token) run.LeaveRunning(embedded_node_);
      const Ending ending{
          Outcome::kInterrupted,
          by_token ? "the program asked for a stop" : "a signal came"};
      if (run.ended() ||
          (is_patient &&
           run.WindDownPatiently(ending, driver.deployment().known_to_save())))
        continue;
      if (run.left_running() > 0 && run.left_running() == run.active()) {
        run.WindDown(ending);
        continue;
      }
      run.Announce(Notice{.text = by_token
                                      ? "interrupted: trials are saving"
                                      : "interrupted: trials are saving; a "
                                        "second signal ends the run at once",
                          .routine = true});
      run.WindDown(ending);
    }
  }

  void Tick(double seconds) {
    if (signals_->count() > 0) InterruptOnce();
    for (Driver& driver : drivers_) driver.steering().Tick(seconds);
    // A freeze of this process is not held against the workers.
    if (options_.cluster)
      nodes_->CountSilence(std::min(seconds, 4 * kTick),
                           options_.cluster->timeout_s);
  }

  void FinishTurn(bool ticks) {
    ++turns_;
    LetLastRunLeaveTrials();
    if (autoscaler_) autoscaler_->Update(SteadyTime());
    for (bool again = true; again;) {
      core_.Advance();
      again = false;
      for (Driver& driver : drivers_) again |= driver.Propose();
    }
    const bool changed = std::ranges::any_of(drivers_, [](Driver& driver) {
      return !driver.run().outbox().entries.empty();
    });
    const std::set<NodeId> changed_nodes = core_.TakeChangedNodes();
    std::vector<Driver*> to_notify;
    for (Driver& driver : drivers_) {
      Published& published = published_[driver.run().id()];
      if (published.final) continue;
      published.changed_nodes.insert(changed_nodes.begin(),
                                     changed_nodes.end());
      // The elapsed time is worth a write now and then; the rest only if it has
      // changed.
      constexpr double kIdlePeriod = 2;
      published.outdated |= changed || !changed_nodes.empty() ||
                            SteadyTime() - published.at > kIdlePeriod;
      const bool ended = driver.run().ended().has_value();
      const bool publishes = ended || (ticks && published.outdated);
      std::optional<LiveStatus> live;
      if (publishes) {
        live = LiveStatusOf(driver, published.changed_nodes);
        published = {SteadyTime(), false, ended};
      }
      Dispatch(driver, driver.Commit(std::move(live)));
      if (ended) recorded_ends_.insert(driver.deployment().id());
      if (ticks || ended) to_notify.push_back(&driver);
    }
    for (const Task& task : std::exchange(after_commit_, {})) task();
    Acknowledge();
    // Workers hear first, so that what the user reads is under way.
    server_->Flush();
    for (Driver* driver : to_notify) driver->Notify(ProgressOf(*driver));
  }

  // A worker whose messages go unacknowledged holds its trials back once its
  // buffer is full, which bounds what a slow searcher has to catch up on.
  void Acknowledge() {
    if (std::ranges::any_of(drivers_, &Driver::is_searcher_behind)) return;
    // An experiment that has ended records nothing more of the trials that it
    // left running, so their workers must keep that for the next head.
    if (!recorded_ends_.empty() && LeftRunning() > 0) {
      std::erase_if(unacknowledged_, [&](const auto& entry) {
        return entry.first != embedded_node_;
      });
    }
    for (const auto& [node, count] : std::exchange(unacknowledged_, {}))
      server_->Acknowledge(node, count);
  }

  void Introduce(const Driver& driver, NodeId id, Nodes::Node& node) {
    if (!node.experiments.insert(driver.deployment().id()).second) return;
    wire::Message introduction;
    *introduction.mutable_experiment() = driver.deployment();
    server_->Queue(id, std::move(introduction));
  }

  void Dispatch(Driver& driver, const std::vector<Command>& commands) {
    for (const Command& command : commands) {
      Nodes::Node* node = nodes_->Find(command.node);
      if (node == nullptr) continue;
      Introduce(driver, command.node, *node);
      try {
        wire::Message message =
            ToMessage(command, driver.layout(),
                      [this](NodeId id) { return nodes_->Find(id); });
        if (trial_source_ != nullptr && message.start().has_task())
          trial_source_->Resolve(*message.mutable_start()->mutable_task());
        server_->Queue(command.node, std::move(message));
      } catch (const Error& error) {
        // The user's back end has thrown.
        Post([&driver, reason = std::string(error.what())] {
          driver.run().WindDown({Outcome::kFailed, reason});
        });
      }
    }
  }

  Progress ProgressOf(Driver& driver) {
    Progress progress = driver.run().progress();
    progress.turns = turns_;
    if (const auto waits = core_.ExplainWaits(driver.run()); !waits.empty()) {
      progress.waiting =
          fmt::format("trial {}: {}", waits[0].trial, waits[0].reason);
    }
    return progress;
  }

  LiveStatus LiveStatusOf(Driver& driver,
                          const std::set<NodeId>& changed_nodes) {
    const Progress progress = driver.run().progress();
    Json live = {
        {"elapsed_s", progress.elapsed_s},
        {"results", progress.results},
        {"planned", progress.planned ? Json(*progress.planned) : Json()},
        {"waiting", Json::array()}};
    for (const WaitingTrial& wait : core_.ExplainWaits(driver.run()))
      live["waiting"].push_back(
          {{"trial_id", wait.trial}, {"reason", wait.reason}});
    if (Json groups = NamedGroupsOf(driver.run(), progress.running);
        !groups.empty())
      live["placement_groups"] = std::move(groups);
    AddVerdicts(driver.run(), live);
    if (const KeptTrials kept = KeptBy(driver.run()); kept.count > 0)
      live["kept"] = kept.ToJson();
    LiveStatus status{std::move(live)};
    for (const NodeId id : changed_nodes)
      status.changed_nodes[id] = nodes_->StatusOf(id);
    return status;
  }

  RunReport Close(Driver& driver) {
    const KeptTrials kept =
        leaves_workers_ ? KeptBy(driver.run()) : KeptTrials();
    if (!driver.run().ended()) {
      driver.run().GiveUp(kSecondSignal);
      driver.Commit(std::nullopt);
    }
    const RunEnded ended = driver.run().ended().value_or(
        RunEnded{Outcome::kInterrupted, kSecondSignal});
    const Progress progress = ProgressOf(driver);
    RunReport report{driver.deployment().dir(), ended.outcome, ended.reason,
                     progress.failed};
    const std::string error = driver.Close(progress);
    TellOfKeptTrials(driver, kept);
    if (!driver.run().ended())
      driver.log().Write(LogLevel::kWarning,
                         "the run was given up, as " + ended.reason);
    if (!error.empty()) {
      driver.log().Write(LogLevel::kError, error);
      folders_[driver.deployment().id()].set_failure(error);
      report = {report.dir, Outcome::kFailed, error, progress.failed};
    }
    return report;
  }

  bool TurnsAway(const wire::Hello& hello) override {
    const KeptWork work(hello, own_);
    if (!work.is_for_another_head()) return false;
    Post([this, session = hello.session(), notice = Notice{work.TellOfWait()}] {
      if (turned_away_.insert(session).second) AnnounceToAll(notice);
    });
    return true;
  }

  void OnJoin(NodeId node, const wire::Hello& hello,
              const std::string& ip) override {
    if (hello.embedded()) embedded_node_ = node;
    Post([this, node, hello, ip] {
      if (hello.has_rejoin()) return Readmit(node, hello, ip);
      nodes_->Join(node, hello, ip.empty() ? OwnAddress() : ip);
    });
  }

  void Readmit(NodeId node, const wire::Hello& hello, const std::string& ip) {
    const KeptWork work(hello, own_);
    const bool is_alike = NumbersExperimentsAlike(hello.rejoin(), drivers_);
    const bool harms = !is_alike || work.has_others();
    if (harms && work.is_in_time() && nodes_->Absent().contains(node))
      FailAll(work.TellOfRefusal());
    // Unanswered, the worker keeps all for the next head.
    if ((harms || !recorded_ends_.empty()) && LeftRunning() > 0) return;
    if (work.has_others()) AnnounceToAll(Notice{work.TellOfLoss()});
    if (!nodes_->MayRejoin(node) || !is_alike) {
      nodes_->Lose(node, "its last run had the experiments in another order");
      return server_->Dismiss(node);
    }
    nodes_->Join(node, hello, ip);
    wire::Message answer;
    wire::Adopted& adopted = *answer.mutable_adopted() =
        AdoptAttempts(core_, node, hello.rejoin());
    adopted.set_written_output(WrittenOutputOf(folders_.front().dir(), node));
    server_->Queue(node, answer);
    for (const wire::AttemptKey& attempt : adopted.attempts())
      Introduce(drivers_.at(attempt.experiment()), node, *nodes_->Find(node));
  }

  // At which ranks on other nodes reach those on the embedded worker.
  std::string OwnAddress() const {
    std::string host =
        options_.cluster ? options_.cluster->host() : "127.0.0.1";
    std::erase_if(host,
                  [](char letter) { return letter == '[' || letter == ']'; });
    return host;
  }

  void OnMessages(NodeId node, std::vector<wire::Message> messages,
                  uint64_t count) override {
    if (node != embedded_node_ ||
        (batches_with_log_writer_ == 0 &&
         std::ranges::none_of(messages, &wire::Message::has_output))) {
      return Deliver(node, std::move(messages), count);
    }
    // This is the embedded worker's loop, which must not wait for a slow disk.
    ++batches_with_log_writer_;
    log_writer_->Post(
        [this, node, messages = std::move(messages), count]() mutable {
          Deliver(node, std::move(messages), count);
          --batches_with_log_writer_;
        });
  }

  void Deliver(NodeId node, std::vector<wire::Message> messages,
               uint64_t count) {
    for (const wire::Message& message : messages) {
      if (message.has_output() || message.has_exited()) KeepLogs(message);
      if (node == embedded_node_ &&
          (message.has_started() || message.has_exited()))
        WatchInputs(message.attempt().experiment());
    }
    if (std::ranges::any_of(messages, &wire::Message::has_output))
      NoteWrittenOutput(folders_.front().dir(), node, messages);
    std::erase_if(messages, [](const wire::Message& message) {
      return message.has_output();
    });
    Post([this, node, messages = std::move(messages), count]() mutable {
      for (wire::Message& message : messages) OnMessage(node, message);
      unacknowledged_[node] = count;
    });
  }

  void WatchInputs(int64_t id) {
    for (std::string& warning :
         input_watches_.at(id).TakeWarnings(SteadyTime())) {
      Post([this, id, notice = Notice{std::move(warning)}] {
        ExperimentRun& run = drivers_.at(id).run();
        if (!run.ended()) run.Announce(notice);
      });
    }
  }

  void KeepLogs(const wire::Message& message) try {
    if (message.has_exited())
      return file_server_.OnAttemptEnded(message.attempt());
    file_server_.Write(message.attempt(), message.output());
  } catch (const std::exception& error) {
    Post([this, id = message.attempt().experiment(),
          reason = std::string(error.what())] {
      drivers_.at(id).run().WindDown({Outcome::kFailed, reason});
    });
  }

  void OnMessage(NodeId id, wire::Message& message) {
    const Nodes::Node* node = nodes_->Find(id);
    if (node == nullptr) return;
    if (message.has_node_warning())
      return AnnounceToAll(
          Notice{"on " + node->name + ", " + message.node_warning()});
    if (message.has_confirm()) return server_->Queue(id, message);
    if (message.has_draining()) return core_.DrainNode(id);
    if (message.has_drained()) return nodes_->Lose(id, "it has drained");
    if (message.has_ask_resources()) return TellOfResources(id, message);
    auto event = ToEvent(message);
    if (!event) return;
    if (auto* started = std::get_if<ProcessStarted>(&event->what)) {
      started->hostname = node->hostname;
      started->node_ip = node->ip;
    }
    core_.run(event->attempt.experiment).OnEvent(*event);
  }

  // At the turn's end, when the ledger has taken in all its events.
  void TellOfResources(NodeId id, const wire::Message& question) {
    after_commit_.emplace_back([this, id, message = question]() mutable {
      if (nodes_->Find(id) == nullptr) return;
      message.set_available_resources(Dump(nodes_->AvailableResources()));
      server_->Queue(id, std::move(message));
    });
  }

  // Has the loop serve a user's request, and waits until the outcome is
  // recorded. What `serve` throws as InputError is thrown here.
  std::string Serve(const std::string& uuid,
                    const std::function<std::string(Driver&)>& serve) {
    struct Answer {
      std::string text;
      bool refuses = false;
    };
    auto promise = std::make_shared<std::promise<Answer>>();
    std::future<Answer> future = promise->get_future();
    Post([this, uuid, serve, promise = std::move(promise)] {
      Answer answer;
      try {
        const auto driver = std::ranges::find(drivers_, uuid, &Driver::uuid);
        if (driver == drivers_.end())
          throw InputError("this head does not run that experiment");
        answer = {serve(*driver)};
      } catch (const InputError& refusal) {
        answer = {refusal.what(), true};
      }
      after_commit_.emplace_back(
          [promise, answer] { promise->set_value(answer); });
    });
    try {
      const Answer answer = future.get();
      if (answer.refuses) throw InputError(answer.text);
      return answer.text;
    } catch (const std::future_error&) {
      throw Error("the run has just ended");
    }
  }

  void OnStop(const wire::StopRequest& request) override {
    Serve(request.uuid(), [this, request](Driver& driver) {
      Stop(driver.run(), request);
      return std::string();
    });
  }

  std::string OnSteer(const wire::SteerRequest& request) override {
    return Serve(request.uuid(), [request](Driver& driver) {
      return driver.steering().Serve(request);
    });
  }

  void Stop(ExperimentRun& run, const wire::StopRequest& request) {
    const TrialId trial = request.trial();
    if (!request.has_trial()) {
      run.WindDown({Outcome::kInterrupted, "`tunectl stop` asked for it"});
    } else if (trial < 0 || trial >= run.trials().size()) {
      throw InputError(fmt::format("there is no trial {}", trial));
    } else if (request.how() == wire::StopRequest::GRACEFULLY) {
      if (!run.StopTrial(trial))
        throw InputError(fmt::format("trial {} has ended already", trial));
    } else if (const auto place = run.Locate(trial); !place) {
      throw InputError(fmt::format("trial {} is not running", trial));
    } else if (request.how() == wire::StopRequest::KILL_WORKER) {
      nodes_->Lose(place->first, "an injected failure");
    } else {
      wire::Message message = MessageFor(place->second);
      message.mutable_kill();
      server_->Queue(place->first, std::move(message));
    }
  }

  Tree Find(const wire::TreeRequest& request) override {
    return file_server_.Find(request);
  }
  Path StagingPath(const wire::TreeRequest& request) override {
    return file_server_.StagingPath(request);
  }
  TreeSum Accept(const wire::TreeRequest& request, const Path& staging,
                 const TreeSum& sum) override {
    return file_server_.Accept(request, staging, sum);
  }

  const HeadOptions& options_;
  std::optional<SignalCounter> signals_;
  Screen screen_;
  // Budgets and groups' waits do not run while the head is suspended.
  AwakeClock clock_;
  PrivateDir socket_dir_;  // Also holds the programs that trials run.
  std::vector<InputWatch> input_watches_;
  Mailbox<Task> mailbox_;
  Core core_;
  const bool outlives_;  // Workers keep their trials without a head.
  // They are left to the next head, unless the run ends in good order with no
  // trial left running.
  bool leaves_workers_;
  std::vector<OwnExperiment> own_;     // Constant once the server listens.
  std::set<std::string> turned_away_;  // Sessions.
  std::optional<Path> kept_dir_;       // Of a launched cluster.
  FileServer file_server_;
  std::deque<FolderLock> folders_;
  std::deque<Driver> drivers_;
  std::optional<HeadServer> server_;
  std::optional<Nodes> nodes_;
  std::atomic<NodeId> embedded_node_ = NodeId{-1};
  std::atomic<int> batches_with_log_writer_ = 0;
  std::unique_ptr<JobThread> log_writer_ = std::make_unique<JobThread>();
  std::optional<EmbeddedWorker> embedded_;
  std::optional<Autoscaler> autoscaler_;
  std::vector<Task> after_commit_;
  // How many of each node's messages the core has taken.
  std::map<NodeId, uint64_t> unacknowledged_;
  std::map<ExperimentId, Published> published_;
  std::set<int64_t> recorded_ends_;  // By experiment.
  TrialSource* trial_source_ =
      nullptr;  // A Trainer's, which has a head to itself.
  int64_t turns_ = 0;
  bool interrupted_ = false;
};

}  // namespace

std::vector<RunReport> RunHead(std::vector<CheckedExperiment> experiments,
                               HeadOptions options) {
  std::optional<BlockedWriteSignals> blocked;
  if (!options.handles_signals) blocked.emplace();
  const auto launch = PrepareLaunch(experiments, options);
  LimitOutliving(experiments, launch, options.cluster);
  const NodeOffer offer = NodeOffer::Detect(options.resources);
  RequireTool("tune-keeper");
  AllowManyOpenFiles();
  std::set<Path> dirs;
  for (const CheckedExperiment& checked : experiments) {
    if (!dirs.insert(checked.spec.dir).second) {
      throw InputError(fmt::format(
          "two of the experiments would share {}: give each its own `name`",
          checked.spec.dir.string()));
    }
    RefuseIfOwned(checked.spec.dir);
    if (!options.cluster) RefuseMisfit(checked.spec, offer);
  }
  Head head(options, static_cast<int>(experiments.size()));
  try {
    head.Open(std::move(experiments), offer);
    if (launch) head.Launch(*launch, offer);
  } catch (const InputError&) {
    throw;
  } catch (const std::exception& error) {
    head.LeaveFailure(error.what());
    throw;
  }
  return head.Run();
}

}  // namespace tune::internal
