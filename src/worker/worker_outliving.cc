// The part of Worker that keeps a session's trials from one head to the next.
#include <fmt/format.h>

#include <cmath>
#include <exception>
#include <string>
#include <utility>
#include <vector>

#include "base/text.h"
#include "os/clock.h"
#include "rpc/translate.h"
#include "worker/worker.h"

namespace tune::internal {

void Worker::BeginLease(double timeout_s, double outlive_s) {
  if (is_expired_) return;
  if (lease_) return lease_->set_outlive_s(outlive_s);
  lease_checked_at_ = SteadyTime();
  lease_.emplace(timeout_s, outlive_s, lease_checked_at_);
}

// This goes by real time. If this process was suspended, a head may well have
// moved its trials.
void Worker::CheckLease() {
  if (!lease_) return;
  const double now = SteadyTime();
  const double since = std::exchange(lease_checked_at_, now);
  if (client_->channel().TakeHeard()) {
    lease_->OnHeard(since, now);
    if (!backlog_.awaits_adoption()) EndExpiry();
  }
  if (const auto at = client_->TakeRefusal()) lease_->OnRefused(*at, now);
  const bool runs_out = lease_->Check(now) == Lease::State::kExpired;
  const auto why = [&] {
    return fmt::format("no head has come for {:.0f} s", lease_->SilenceAt(now));
  };
  if ((runs_out && (ends_at_expiry_ || !backlog_.has_attempts())) ||
      (draining_ &&
       (lease_->knows_head_is_gone() || lease_->IsPastTimeout(now)))) {
    if (backlog_.has_attempts() && !ending_) {
      log_.say(LogLevel::kWarning,
               "this worker ends with no head to take its trials, so all that "
               "they have made since the last head is lost");
    }
    return End({Ending::Kind::kOver, why()});
  }
  if (runs_out) lease_->set_outlive_s(INFINITY);
  SetFrozen(lease_->Check(now) == Lease::State::kLapsed);
  SetHeadless(lease_->knows_head_is_gone());
  if (runs_out) Expire(why());
  if (is_expired_) EndStuckAttempts();
  if (backlog_.awaits_adoption() || !lease_->TakeQuestion(now)) return;
  wire::Message question;
  question.mutable_confirm();
  client_->channel().Queue(std::move(question));
  must_flush_ = true;
}

void Worker::Expire(const std::string& why) {
  is_expired_ = true;
  log_.say(LogLevel::kWarning,
           why + "; trials end, and what they have made waits for the next");
  wire::Message warning;
  warning.set_node_warning(
      "trials were ended as their time without a head ran out; their results "
      "and checkpoints were kept");
  Send(std::move(warning), true);
  EndStuckAttempts();
  for (const auto& [key, attempt] : attempts_) attempt->Halt(true);
  // A head of other experiments may now have this worker.
  if (backlog_.awaits_adoption()) Rejoin();
}

void Worker::EndStuckAttempts() {
  std::vector<Key> stuck;
  for (const auto& [key, attempt] : attempts_) {
    if (attempt->has_process() && (context_.is_frozen || attempt->is_rank()))
      stuck.push_back(key);
  }
  for (const Key& key : stuck) {
    attempts_.erase(key);
    const auto& [experiment, trial, number, rank] = key;
    wire::Message message = MessageFor(
        {static_cast<ExperimentId>(experiment), trial, number, rank});
    message.mutable_exited()->set_exit(wire::Exited::LOST);
    Send(std::move(message), true);
  }
}

void Worker::EndExpiry() {
  if (lease_ && std::exchange(is_expired_, false))
    lease_->set_outlive_s(client_->outlive_s());
}

void Worker::SetFrozen(bool is_frozen) {
  if (std::exchange(context_.is_frozen, is_frozen) == is_frozen) return;
  context_.clock.Hold(is_frozen);
  for (const auto& [key, attempt] : attempts_) attempt->SetFrozen(is_frozen);
  if (attempts_.empty()) return;
  log_.say(is_frozen ? LogLevel::kWarning : LogLevel::kInfo,
           is_frozen ? "trials are frozen, as a head may have moved them"
                     : "trials are thawed");
}

void Worker::SetHeadless(bool is_headless) {
  if (std::exchange(context_.is_headless, is_headless) == is_headless) return;
  context_.spool.SetHeadless(is_headless);
  if (is_headless)
    log_.say(LogLevel::kInfo, "the head is gone; waiting for the next");
  AdvanceAttempts();
}

void Worker::SendBacklog() {
  while (const wire::Message* next = backlog_.Peek()) {
    if (upload_) return;
    if (next->has_saved() &&
        context_.spool.Holds(IdOf(next->attempt()), next->saved().index()))
      return UploadSpooled(*next);
    client_->channel().Queue(backlog_.Take());
  }
}

// The head must have a checkpoint before it hears of it, and must hear of it
// before any later result.
void Worker::UploadSpooled(const wire::Message& saved) {
  const wire::AttemptKey& key = saved.attempt();
  const int64_t index = saved.saved().index();
  const auto work = [this, key, index,
                     experiment = experiments_.at(key.experiment())](
                        const std::stop_token& stop) {
    context_.spool.Upload(context_.transport, *experiment, key, index, stop);
  };
  upload_.emplace(loop_, work, [this](const std::exception_ptr& error) {
    upload_.reset();
    try {
      if (error) std::rethrow_exception(error);
    } catch (const std::exception& failure) {
      GiveUpCheckpoint(backlog_.Take(), failure.what());
    }
    SendBacklog();
    must_flush_ = true;
    AdvanceAttempts();
  });
}

void Worker::GiveUpCheckpoint(const wire::Message& saved,
                              const std::string& error) {
  wire::Message warning;
  warning.set_node_warning(fmt::format(
      "a checkpoint that trial {} saved while there was no head is lost: {}",
      saved.attempt().trial(), error));
  Send(std::move(warning), true);
  // The trial may be waiting for this.
  wire::Message durable = MessageFor(IdOf(saved.attempt()));
  durable.mutable_durable()->set_index(saved.saved().index());
  OnMessage(durable);
}

void Worker::Rejoin() {
  upload_.reset();
  if (lease_) lease_->ForgetQuestion();
  wire::Hello hello = hello_;
  wire::Rejoin& rejoin = *hello.mutable_rejoin() =
      backlog_.Rewind(client_->channel().TakeUnacknowledged());
  for (const auto& [id, experiment] : experiments_) {
    (*rejoin.mutable_experiments())[id] = experiment->uuid();
    (*rejoin.mutable_dirs())[id] = experiment->dir();
  }
  if (lease_ && !is_expired_) {
    rejoin.set_kept_until(WallTime() + lease_->outlive_s() -
                          lease_->SilenceAt(SteadyTime()));
  }
  state_.reset();
  Connect(std::move(hello));
}

void Worker::OnAdopted(const wire::Adopted& adopted) {
  EndExpiry();
  int64_t ended = 0;
  for (const AttemptId& id : backlog_.OnAdopted(adopted)) {
    ended += static_cast<int64_t>(attempts_.erase(Key(
        static_cast<int64_t>(id.experiment), id.trial, id.number, id.rank)));
    context_.spool.Drop(id);
  }
  log_.say(LogLevel::kInfo,
           fmt::format("a new head has adopted {}, and ended {}",
                       Count(adopted.attempts_size(), "attempt"), ended));
  // They have loaded what may have changed since.
  pool_.EvictIdle();
  wire::Message rejoined;
  rejoined.mutable_rejoined();
  client_->channel().Queue(std::move(rejoined));
  if (draining_) {
    wire::Message draining;
    draining.mutable_draining();
    client_->channel().Queue(std::move(draining));
    drained_ = false;
  }
  SendBacklog();
  must_flush_ = true;
  CheckLease();
  AdvanceAttempts();
}

}  // namespace tune::internal
