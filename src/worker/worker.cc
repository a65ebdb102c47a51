#include "worker/worker.h"

#include <fmt/format.h>

#include <array>

#include "base/text.h"
#include "os/clock.h"
#include "os/this_process.h"

namespace tune::internal {

Worker::Worker(EventLoop& loop, const TrialRuntime& runtime,
               FileTransport& transport, const HeadLocation& head,
               wire::Hello hello, Logger log)
    : loop_(loop),
      log_(std::move(log)),
      head_(head),
      hello_(std::move(hello)),
      pool_(loop, runtime),
      context_{loop,
               runtime,
               pool_,
               transport,
               [this](wire::Message message, bool urgent) {
                 if (delays_failures_ &&
                     message.exited().exit() == wire::Exited::FAILED)
                   return SendFailureLater(std::move(message));
                 Send(std::move(message), urgent);
               },
               [this] {
                 return client_->channel().HasRoom() && backlog_.has_room() &&
                        !context_.is_frozen;
               },
               [this](const std::string& error) {
                 log_.say(LogLevel::kError, error);
                 shortage_ = error;
                 Post([this] { Drain(); });
               }} {
  Connect(hello_);
  AllowManyOpenFiles();
  if (const auto* cluster = std::get_if<Cluster>(&head)) {
    timeout_s_ = cluster->timeout_s;
    WatchHead();
  }
}

Worker::~Worker() {
  for (const auto& [key, attempt] : attempts_) attempt->Kill();
}

void Worker::Post(std::function<void()> task) {
  loop_.Post([alive = std::weak_ptr(alive_), task = std::move(task)] {
    if (!alive.expired()) task();
  });
}

void Worker::Connect(wire::Hello hello) {
  const auto deliver = [this](std::vector<wire::Message> messages,
                              uint64_t count) {
    Post([this, messages = std::move(messages), count]() mutable {
      for (wire::Message& message : messages) OnMessage(message);
      client_->channel().Acknowledge(count);
    });
  };
  const auto room = [this] { Post([this] { AdvanceAttempts(); }); };
  client_.emplace(head_, std::move(hello), Channel::Handlers{deliver, room},
                  [this](HeadClient::State state, const std::string& reason) {
                    Post([this, state, reason] { OnState(state, reason); });
                  });
}

Worker::Ending Worker::Run() {
  while (!ending_) {
    loop_.Turn();
    AfterTurn();
  }
  return *ending_;
}

void Worker::End(Ending ending) {
  if (!ending_) ending_ = std::move(ending);
  if (draining_ && ending_->kind == Ending::Kind::kOver)
    ending_->kind = Ending::Kind::kDrained;
}

void Worker::AfterTurn() {
  // After a suspension, before any trial is answered.
  if (lease_ && lease_->Check(SteadyTime()) != Lease::State::kValid &&
      !context_.is_frozen)
    CheckLease();
  if (session_ended_ || is_expired_) pool_.EvictIdle();
  if (pool_.RemoveEnded()) AdvanceAttempts();
  std::erase_if(attempts_,
                [](const auto& entry) { return entry.second->is_over(); });
  if (draining_ && attempts_.empty() && delayed_failures_.empty() &&
      !std::exchange(drained_, true)) {
    wire::Message message;
    message.mutable_drained();
    Send(std::move(message), true);
  }
  if (session_ended_ && pool_.empty())
    End({Ending::Kind::kOver, "the head has ended this session", pause_s_});
  if (std::exchange(must_flush_, false)) {
    flush_timer_.reset();
    client_->channel().Flush();
  }
}

void Worker::Send(wire::Message message, bool urgent) {
  constexpr double kBatchSeconds = 0.005;
  // The head must not take the killing of its trials for their failure.
  if (session_ended_ && !message.has_output()) return;
  // No head has asked it to leave.
  if (is_expired_ && message.has_exited() &&
      message.exited().exit() == wire::Exited::LEFT)
    message.mutable_exited()->set_exit(wire::Exited::LOST);
  LogMessage(message);
  if (lease_) {
    backlog_.Add(std::move(message));
    SendBacklog();
  } else {
    client_->channel().Queue(std::move(message));
  }
  must_flush_ |= urgent;
  if (!must_flush_ && !flush_timer_)
    flush_timer_ = loop_.After(kBatchSeconds, [this] { must_flush_ = true; });
}

// What a trial itself says stays out of the log, as it may show `env`'s values.
void Worker::LogMessage(const wire::Message& message) const {
  if (!log_.write || message.has_reported() || message.has_output()) return;
  const auto write = [&](LogLevel level, const std::string& what) {
    const wire::AttemptKey& key = message.attempt();
    log_.write(
        level,
        fmt::format(
            "attempt {} of trial {} of {}{} {}", key.number(), key.trial(),
            Path(experiments_.at(key.experiment())->dir()).filename().string(),
            key.rank() > 0 ? fmt::format(", rank {},", key.rank()) : "", what));
  };
  if (message.has_start()) {
    write(LogLevel::kDebug, fmt::format("is to start from iteration {}",
                                        message.start().from().iteration()));
  } else if (message.has_started()) {
    write(LogLevel::kInfo,
          fmt::format("started as process {}", message.started()));
  } else if (message.has_saved()) {
    write(LogLevel::kDebug,
          fmt::format("saved checkpoint {}", message.saved().index()));
  } else if (message.has_halt()) {
    write(LogLevel::kInfo, "is halted by the head");
  } else if (message.has_exited()) {
    // In the order of wire::Exited::Exit.
    constexpr std::array kExits = {
        "its code came to its end",          "it was told to stop",
        "it failed; the head has its error", "it was lost",
        "its checkpoint is damaged",         "the run cannot go on"};
    const wire::Exited::Exit exit = message.exited().exit();
    write(exit == wire::Exited::COMPLETED || exit == wire::Exited::LEFT
              ? LogLevel::kInfo
              : LogLevel::kWarning,
          std::string("ended: ") + kExits.at(exit));
  } else if (message.has_draining()) {
    log_.write(LogLevel::kInfo, "draining: trials save and leave");
  }
}

void Worker::SendFailureLater(wire::Message message) {
  constexpr double kLongestLag = 1;
  const auto held = delayed_failures_.emplace(delayed_failures_.end());
  *held = loop_.After(kLongestLag, [this, held, message]() mutable {
    if (draining_) message.mutable_exited()->set_exit(wire::Exited::LOST);
    Send(std::move(message), true);
    delayed_failures_.erase(held);
  });
}

void Worker::AdvanceAttempts() {
  for (const auto& [key, attempt] : attempts_) attempt->Advance();
}

void Worker::OnState(HeadClient::State state, const std::string& reason) {
  if (std::exchange(state_, state) == state || session_ended_) return;
  switch (state) {
    case HeadClient::State::kUnreachable:
      log_.say(joined_ ? LogLevel::kWarning : LogLevel::kInfo,
               joined_ ? "lost the link to the head; trying again"
                       : "waiting for the head (" + reason + ")");
      break;
    case HeadClient::State::kJoined:
      if (timeout_s_ && client_->outlive_s() > 0)
        BeginLease(*timeout_s_, client_->outlive_s());
      log_.say(LogLevel::kInfo, std::exchange(joined_, true)
                                    ? "the link is back"
                                    : "joined the head");
      break;
    case HeadClient::State::kSessionUnknown:
      if (lease_) return Rejoin();
      return End({Ending::Kind::kOver, reason});
    case HeadClient::State::kRefused:
      return End({Ending::Kind::kRefused, reason});
  }
}

void Worker::WatchHead() {
  const double tick = HeartbeatFor(*timeout_s_);
  watchdog_ = loop_.After(tick, [this] { WatchHead(); });
  if (lease_) return CheckLease();
  // Ticks are counted, not seconds, so that a freeze of this process is not
  // held against the head.
  silent_s_ = client_->channel().TakeHeard() || !joined_ ? 0 : silent_s_ + tick;
  if (silent_s_ >= *timeout_s_ * kShareOfTimeout) {
    End({Ending::Kind::kOver,
         fmt::format("the head has been silent for {:.3g} s", silent_s_)});
  }
}

void Worker::Drain() {
  if (std::exchange(draining_, true)) return;
  if (!joined_) return End({Ending::Kind::kDrained, ""});
  if (state_ == HeadClient::State::kUnreachable && !context_.is_headless) {
    log_.say(LogLevel::kWarning,
             fmt::format("draining: waiting up to {:.0f} s for the head; a "
                         "second signal ends this worker at once",
                         timeout_s_.value_or(0) * kShareOfTimeout));
  }
  wire::Message message;
  message.mutable_draining();
  Send(std::move(message), true);
  for (const auto& [key, attempt] : attempts_) attempt->Halt(true);
}

void Worker::ShutDown() {
  session_ended_ = true;
  for (const auto& [key, attempt] : attempts_) attempt->Kill();
}

void Worker::StartAttempt(const Key& key, wire::Message& message) {
  if (draining_) {
    message.mutable_exited()->set_exit(wire::Exited::LOST);
    return Send(std::move(message), true);
  }
  auto experiment = experiments_.at(message.attempt().experiment());
  if (const auto& command = message.start().task().command();
      !command.empty()) {
    const auto variant = std::make_shared<wire::Experiment>(*experiment);
    variant->set_kind(wire::Experiment::COMMAND);
    *variant->mutable_command() = command;
    experiment = variant;
  }
  auto& attempt = attempts_[key];
  attempt = std::make_unique<AttemptRunner>(
      context_, std::move(experiment), message.attempt(),
      std::move(*message.mutable_start()));
  attempt->Advance();
}

void Worker::OnMessage(wire::Message& message) {
  if (session_ended_) return;
  LogMessage(message);
  const wire::AttemptKey& named = message.attempt();
  const Key key(named.experiment(), named.trial(), named.number(),
                named.rank());
  if (lease_) backlog_.OnCommand(message);
  if (message.has_experiment()) {
    experiments_[message.experiment().id()] =
        std::make_shared<const wire::Experiment>(message.experiment());
    // There are any only if this head has adopted them.
    for (const auto& [running, attempt] : attempts_) {
      if (std::get<0>(running) == message.experiment().id())
        attempt->OnMessage(message);
    }
  } else if (message.has_adopted()) {
    OnAdopted(message.adopted());
  } else if (message.has_confirm()) {
    if (lease_) lease_->OnConfirmed();
    CheckLease();
  } else if (message.has_start()) {
    StartAttempt(key, message);
  } else if (message.has_end_session()) {
    pause_s_ = message.end_session().pause_s();
    ShutDown();
  } else if (const auto found = attempts_.find(key); found != attempts_.end()) {
    found->second->OnMessage(message);
  }
}

}  // namespace tune::internal
