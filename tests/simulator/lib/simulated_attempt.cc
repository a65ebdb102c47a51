#include "simulator/lib/simulated_attempt.h"

#include <algorithm>
#include <utility>
#include <variant>

#include "base/overloaded.h"

namespace tune::internal::sim {
namespace {

// For the trial to write a checkpoint, and as long for the worker to store it.
constexpr double kSaveSeconds = 0.0625;
// After which what was held up is tried again.
constexpr double kRetrySeconds = 0.5;
constexpr int64_t kCheckpointBytes = 100;
constexpr ConnectionId kOnlyConnection = 0;

}  // namespace

SimulatedAttempt::SimulatedAttempt(
    World& world, NodeCondition& node, const Trainable& trainable,
    std::shared_ptr<const wire::Experiment> experiment, AttemptId id,
    Start start, wire::Message message,
    std::function<void(wire::Message&)> send)
    : world_(world),
      node_(node),
      trainable_(trainable),
      id_(id),
      start_(std::move(start)),
      send_(std::move(send)),
      attempt_(std::move(experiment), message.attempt(),
               std::move(*message.mutable_start()), false),
      iteration_(start_.from.iteration) {}

void SimulatedAttempt::At(double time, std::function<void()> event) {
  world_.At(time, [weak = weak_from_this(), event = std::move(event)] {
    const auto self = weak.lock();
    if (self == nullptr) return;
    self->attempt_.SetTime(self->world_.now(), self->world_.now());
    event();
    self->Advance();
  });
}

void SimulatedAttempt::OnMessage(const wire::Message& message) {
  if (message.has_answer()) {
    Require(std::exchange(awaits_answer_, false),
            "only a waiting trial is answered");
    Require(!message.answer().save() || offer_ == wire::Reported::ON_REQUEST ||
                offer_ == wire::Reported::FOLDER,
            "only a trial that can save is asked to");
  }
  if (message.has_durable()) {
    Require(unconfirmed_saves_-- > 0,
            "only a trial that has saved hears that it is durable");
  }
  attempt_.SetTime(world_.now(), world_.now());
  attempt_.OnMessage(message);
  Advance();
}

void SimulatedAttempt::FollowNode() {
  world_.SetRunning(id_,
                    process_started_ && !process_ended_ && !node_.is_frozen);
  Advance();
}

void SimulatedAttempt::Advance() {
  // The owner drops this as soon as Exited is sent.
  const auto self = shared_from_this();
  attempt_.SetTime(world_.now(), world_.now());
  attempt_.SetHeadless(node_.is_headless);
  do {
    while (auto command = attempt_.TakeCommand()) CarryOut(*command);
  } while (PassInput());
  SetTimer();
}

void SimulatedAttempt::SetTimer() {
  if (attempt_.deadline() >= timer_at_) return;
  timer_at_ = attempt_.deadline();
  At(std::max(timer_at_, world_.now()), [this, time = timer_at_] {
    if (time != timer_at_) return;
    timer_at_ = kNoDeadline;
    attempt_.OnDeadline();
  });
}

bool SimulatedAttempt::PassInput() {
  if (!attempt_.wants_input()) return false;
  if (auto request = std::exchange(unread_, std::nullopt)) {
    attempt_.OnRequest(kOnlyConnection, std::move(*request));
    return true;
  }
  if (process_ended_) attempt_.OnInputEnded();
  return process_ended_;
}

void SimulatedAttempt::CarryOut(AttemptCommand& command) {
  std::visit(
      Overloaded{
          [&](SendToHead& send) {
            if (send.message.has_reported()) {
              offer_ = send.message.reported().offer();
              awaits_answer_ = send.message.reported().waits() ||
                               attempt_.start().has_rank_info();
            }
            unconfirmed_saves_ += send.message.has_saved() ? 1 : 0;
            send_(send.message);
          },
          [&](const ReplyToTrial& reply) { OnReply(reply.line); },
          [&](PrepareFiles) { Transfer(0, [this] { Prepare(); }); },
          [&](const AcquireProcess&) {
            process_started_ = true;
            world_.SetRunning(id_, !node_.is_frozen);
            attempt_.OnProcessAcquired("", std::nullopt);
            attempt_.OnProcessStarted(1);
            Train();
          },
          [&](SignalProcess signal) {
            if (signal.signal == SignalProcess::Signal::kKill) {
              EndProcess({ProcessExit::Kind::kOther, "was killed by SIGKILL"});
            } else if (!world_.Happens(world_.faults().ignored_sigterm)) {
              EndProcess(
                  {ProcessExit::Kind::kSigterm, "was killed by SIGTERM"});
            }
          },
          [&](MakeStagingFolder) { attempt_.OnStagingFolder("staging"); },
          [&](const StoreCheckpoint& store) {
            Transfer(kSaveSeconds, [this, store] { Store(store); });
          },
          [&](CancelTransfer) { cancelled_ = true; },
          [&](ReleaseProcess) {
            Require(process_ended_, "no process outlives its attempt");
          },
          [&](CleanUp) { attempt_.OnCleanedUp(); },
          [](const DrainWorker&) {
            Require(false, "only a full disk drains a worker");
          }},
      command);
}

void SimulatedAttempt::Transfer(double seconds, std::function<void()> work) {
  At(world_.now() + seconds + world_.Latency(), [this, work = std::move(work)] {
    const bool spools = node_.is_headless && start_.ranks.empty() &&
                        attempt_.phase() != Attempt::Phase::kPreparing;
    if (!node_.reaches_head && !spools) return Transfer(kRetrySeconds, work);
    // A cancel may come too late.
    if (!cancelled_ || world_.Happens(0.5)) return work();
    attempt_.OnFailure({CommandFailure::Kind::kOther, "cancelled"});
  });
}

void SimulatedAttempt::Prepare() {
  if (start_.restore) {
    const auto stored =
        world_.disk().find({id_.experiment, start_.restore->id});
    // The simulation has checked that it existed when the head named it.
    if (stored == world_.disk().end() ||
        world_.Happens(world_.faults().damaged_checkpoint)) {
      return attempt_.OnFailure({CommandFailure::Kind::kDamagedCheckpoint,
                                 "its checkpoint is damaged"});
    }
    weights_ = stored->second;
  }
  attempt_.OnPrepared({});
}

// The process waits for its answer meanwhile, so the weights are those saved.
void SimulatedAttempt::Store(const StoreCheckpoint& store) {
  if (!node_.reaches_head) node_.spool[{id_, store.index}] = weights_;
  const bool is_whole =
      !node_.reaches_head ||
      world_.AddShard(id_, store.index, store.shards, weights_);
  attempt_.OnStored(is_whole ? std::to_string(weights_.digest) : "",
                    kCheckpointBytes);
}

void SimulatedAttempt::OnReply(const std::string& line) {
  if (process_ended_) return;
  // Nearly every reply is this one, which is not worth parsing.
  if (line.starts_with(R"({"type":"continue")")) return Train();
  const Json type = Parse(line).at("type");
  if (type == "save") return Save();
  Require(type == "stop" || type == "exit", "a trial understands its replies");
  EndProcess({ProcessExit::Kind::kSuccess});
}

void SimulatedAttempt::Train() {
  Step step{*start_.config, id_.trial,    id_.number,      id_.rank,
            ++iteration_,   start_.group, weights_.values, start_.repeat};
  trainable_(step);
  weights_.digest = DigestAfter(weights_.digest, step.iteration, step.config);
  step.metrics["digest"] = weights_.digest;
  if (step.crashes) {
    Work(step.seconds, [this] { unread_ = ErrorRequest{"it crashed"}; });
  } else if (step.returns) {
    Work(step.seconds, [this] { EndProcess({ProcessExit::Kind::kSuccess}); });
  } else {
    // The enumerations of the wire are in the same order as the core's.
    ReportRequest report{std::move(step.metrics),
                         static_cast<wire::Reported::Offer>(step.offer)};
    if (step.offer == SaveOffer::kFolder) report.folder = "saved";
    Work(step.seconds, [this, report = std::move(report)]() mutable {
      unread_ = std::move(report);
    });
  }
}

void SimulatedAttempt::Save() {
  Work(kSaveSeconds, [this] { unread_ = SavedRequest{}; });
}

void SimulatedAttempt::Work(double seconds, std::function<void()> then) {
  At(world_.now() + seconds, [this, then = std::move(then)] {
    if (process_ended_) return;
    if (node_.is_frozen) return Work(kRetrySeconds, then);
    if (!world_.Happens(world_.faults().trial_crash)) return then();
    EndProcess({ProcessExit::Kind::kOther, "was killed by SIGSEGV"});
  });
}

void SimulatedAttempt::EndProcess(ProcessExit exit) {
  world_.SetRunning(id_, false);
  if (!std::exchange(process_ended_, true))
    attempt_.OnProcessEnded(std::move(exit));
}

}  // namespace tune::internal::sim
