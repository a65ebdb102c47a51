#include "core/group_relay.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/overloaded.h"

namespace tune::internal {
namespace {

bool OffersSave(const Reported& report) {
  return report.offer == SaveOffer::kOnRequest ||
         report.offer == SaveOffer::kFolder;
}

// Adds a list of JSON texts to an object's text, without parsing either.
std::string WithList(std::string object, const char* key,
                     const Strings& items) {
  object.pop_back();
  return fmt::format(R"({}{}"{}":[{}]}})", object, object.size() > 1 ? "," : "",
                     key, Join(items, ","));
}

}  // namespace

Reservation GroupRelay::RanksIn(const Rules& rules, const Reservation& group) {
  Reservation ranks;
  for (size_t i = rules.group->first_bundle_idle ? 1 : 0; i < group.size();
       ++i) {
    if (!group[i].bundle.empty()) ranks.push_back(group[i]);
  }
  // A scheduler may have shrunk the group to its first bundle.
  if (ranks.empty()) ranks.push_back(group.front());
  return ranks;
}

GroupRelay::GroupRelay(const Rules& rules, AttemptId attempt,
                       const Reservation& group, const Position& at, double now,
                       std::vector<Command>& out)
    : rules_(rules),
      attempt_(attempt),
      out_(out),
      grants_(RanksIn(rules, group)),
      ranks_(grants_.size()),
      reporters_(rules.group->all_report ? size() : 1),
      now_(now),
      last_{.trial = attempt.trial,
            .attempt = attempt.number,
            .sequence = at.sequence,
            .iteration = at.iteration,
            .time_total_s = at.time_total_s} {}

GroupRelay::GroupRelay(const Rules& rules, AttemptId attempt, Start start,
                       double now, std::vector<Command>& out)
    : GroupRelay(rules, attempt, start.group, start.from, now, out) {
  start.ranks = grants_;
  for (int rank = 0; rank < size(); ++rank) {
    start.grant = grants_[rank];
    Send(rank, start);
  }
}

void GroupRelay::Send(int rank, Command::What what) {
  if (ranks_[rank].exited) return;
  AttemptId addressee = attempt_;
  addressee.rank = rank;
  out_.push_back({grants_[rank].node, addressee, std::move(what)});
}

std::optional<Event::What> GroupRelay::TakeEvent() {
  if (events_.empty()) return std::nullopt;
  Event::What event = std::move(events_.front());
  events_.pop_front();
  return event;
}

// Such as "ranks 0, 2"; empty if it holds for no reporting rank.
template <typename Predicate>
std::string GroupRelay::Name(Predicate holds) const {
  Strings numbers;
  for (int rank = 0; rank < reporters_; ++rank) {
    if (holds(ranks_[rank])) numbers.push_back(std::to_string(rank));
  }
  return numbers.empty()
             ? ""
             : (numbers.size() == 1 ? "rank " : "ranks ") + Join(numbers);
}

void GroupRelay::OnCommand(const Command::What& what) {
  if (const auto* answer = std::get_if<Answer>(&what);
      answer != nullptr && asked_) {
    const Reported report = *std::exchange(asked_, std::nullopt);
    const bool halts = halting_ && OffersSave(report);
    const bool save =
        answer->save || (!answer->leave && (report.saves || halts));
    const bool automatic =
        !save && !answer->leave && report.automatic_save_is_due;
    AnswerAll(save || automatic, answer->leave || halts, automatic);
  } else if (std::holds_alternative<Durable>(what)) {
    for (int rank = 0; rank < reporters_; ++rank) Send(rank, what);
  } else if (const auto* halt = std::get_if<Halt>(&what)) {
    halting_ = true;
    leaves_once_saved_ |= saving_.has_value();
    if (!halt->save) Release();
    HaltRanks(0, reporters_, *halt);
  }
}

void GroupRelay::OnEvent(int rank, const Event::What& what) {
  if (rank < 0 || rank >= size() || ranks_[rank].exited) return;
  std::visit(Overloaded{[&](const ProcessStarted& started) {
                          if (rank == 0) events_.emplace_back(started);
                        },
                        [&](const Ready& ready) { OnReady(rank, ready); },
                        [&](const Shared& shared) {
                          for (int other = 0; other < size(); ++other) {
                            if (other != rank) Send(other, shared);
                          }
                        },
                        [&](const Reported& report) { OnReport(rank, report); },
                        [&](const Saved& saved) {
                          if (saved.occasion == Saved::Occasion::kFinal) {
                            ranks_[rank].final_shard = saved.checkpoint;
                          } else {
                            OnShard(rank, saved.checkpoint);
                          }
                        },
                        [&](const TrialWarning& warning) {
                          events_.emplace_back(warning);
                        },
                        [&](const Usage& usage) { OnUsage(rank, usage); },
                        [&](const Exited& exited) { OnExit(rank, exited); }},
             what);
}

void GroupRelay::OnReady(int rank, const Ready& ready) {
  ranks_[rank].ready = ready;
  if (cause_ || released_ || !std::ranges::all_of(ranks_, [](const Rank& one) {
        return one.ready.has_value();
      }))
    return;
  Go go{grants_};
  for (const Rank& one : ranks_) go.ready.push_back(*one.ready);
  for (int other = 0; other < size(); ++other) Send(other, go);
}

void GroupRelay::OnUsage(int rank, const Usage& usage) {
  ranks_[rank].usage = usage;
  Usage of_all;
  for (const Rank& one : ranks_) of_all.Add(one.usage);
  events_.emplace_back(of_all);
}

void GroupRelay::OnReport(int rank, const Reported& report) {
  if (!report.value_json.empty()) {
    ranks_[rank].returned = report;
  } else if (rank < reporters_) {
    ranks_[rank].report = report;
    if (!barrier_since_) barrier_since_ = now_;
    PassBarrier();
  }
}

std::string GroupRelay::ExplainMismatch() const {
  const std::string there =
      Name([](const Rank& rank) { return rank.report.has_value(); });
  const int64_t step = last_.iteration + 1;
  if (const std::string gone =
          Name([](const Rank& rank) { return rank.exited.has_value(); });
      !gone.empty() && !there.empty()) {
    return fmt::format(
        "ranks report unequally: {} reported step {}, but {} had ended", there,
        step, gone);
  }
  if (!Name([](const Rank& rank) { return !rank.report; }).empty()) return "";
  const std::string saving =
      Name([](const Rank& rank) { return OffersSave(*rank.report); });
  const std::string not_saving =
      Name([](const Rank& rank) { return !OffersSave(*rank.report); });
  if (!saving.empty() && !not_saving.empty()) {
    return fmt::format(
        "ranks save unequally: {} offered a checkpoint at step {}, and {} did "
        "not. Give every rank "
        "a save function, which may write nothing, or set group.reports to "
        "rank0",
        saving, step, not_saving);
  }
  const std::string done = Name([](const Rank& rank) {
    return rank.report->last == EndCause::kCompleted;
  });
  if (done.empty() || ranks_[0].report->last) return "";
  return fmt::format(
      "ranks report unequally: {} said done at step {}, and rank 0 did not",
      done, step);
}

void GroupRelay::PassBarrier() {
  if (cause_ || released_ || saving_) return;
  if (const std::string error = ExplainMismatch(); !error.empty())
    return Abort({Exit::kFailed, error});
  if (!Name([](const Rank& rank) { return !rank.report; }).empty()) return;
  Reported step = *ranks_[0].report;
  Strings metrics;
  for (int rank = 0; rank < reporters_; ++rank) {
    // A folder that is handed over cannot be asked for later.
    step.saves |= ranks_[rank].report->offer == SaveOffer::kFolder;
    metrics.push_back(
        std::exchange(ranks_[rank].report, std::nullopt)->result.metrics_json);
  }
  barrier_since_.reset();
  last_ = step.result;
  step.result.metrics_json =
      WithList(step.result.metrics_json, "ranks", metrics);
  step.waits = !step.last;
  events_.emplace_back(step);
  if (step.last) {
    AnswerAll(step.saves, true);
  } else {
    asked_ = std::move(step);
  }
}

void GroupRelay::AnswerAll(bool save, bool leave, bool automatic) {
  for (int rank = 0; rank < reporters_; ++rank) {
    ranks_[rank].owes_shard = save;
    Send(rank, Answer{save, leave, {}, automatic});
  }
  saves_automatically_ = automatic;
  leaves_once_saved_ = told_to_leave_ = leave;
  if (save) saving_.emplace();
  if (leave && !save) Release();
}

void GroupRelay::OnShard(int rank, const Checkpoint& shard) {
  if (!std::exchange(ranks_[rank].owes_shard, false) || !saving_) return;
  // The shard that came last to the head's disk brings the sum of the whole.
  if (!shard.digest.empty())
    *saving_ = {shard.id, saving_->position, shard.bytes, shard.digest};
  if (rank == 0) saving_->position = shard.position;
  if (std::ranges::any_of(ranks_, &Rank::owes_shard)) {
    if (!told_to_leave_ && !first_shard_at_) first_shard_at_ = now_;
    return;
  }
  first_shard_at_.reset();
  if (saving_->digest.empty())
    return Abort(
        {Exit::kFailed, "the shards of its checkpoint were not joined"});
  events_.emplace_back(Saved{*std::exchange(saving_, std::nullopt),
                             saves_automatically_ ? Saved::Occasion::kAutomatic
                                                  : Saved::Occasion::kRegular});
  if (!leaves_once_saved_) return PassBarrier();
  Release();
  // A halt that came during the save was not in their answer.
  if (!told_to_leave_) HaltRanks(0, reporters_);
}

void GroupRelay::Release() {
  released_ |= !cause_;
  HaltRanks(reporters_, size());
}

void GroupRelay::HaltRanks(int first, int end, Halt halt) {
  for (int rank = first; rank < end; ++rank) Send(rank, halt);
}

void GroupRelay::Abort(Exited cause) {
  if (cause_) return;
  cause_ = std::move(cause);
  constexpr double kTimeToWakeAndFail = 5;
  is_excused_ = suspended_at_ && now_ < *suspended_at_ + kTimeToWakeAndFail;
  // An exception is often the echo of another rank's death, which should be
  // heard first.
  constexpr double kTimeForDeathNotice = 0.2;
  halt_at_ = now_ + (cause_->announced ? kTimeForDeathNotice : 0);
  SetTime(now_);
}

void GroupRelay::OnSuspension() {
  suspended_at_ = now_;
  if (barrier_since_) barrier_since_ = now_;
  if (first_shard_at_) first_shard_at_ = now_;
}

void GroupRelay::SetTime(double now) {
  now_ = now;
  if (halt_at_ && now >= *halt_at_) {
    halt_at_.reset();
    HaltRanks(0, size());
  }
  if (first_shard_at_ && !released_ &&
      now - *first_shard_at_ >= rules_.group->timeout_s) {
    first_shard_at_.reset();
    return Abort(
        {Exit::kFailed,
         fmt::format("{} had not saved step {} when the others had waited for "
                     "group.timeout_s, {} s",
                     Name([](const Rank& rank) { return rank.owes_shard; }),
                     last_.iteration, rules_.group->timeout_s)});
  }
  if (!barrier_since_ || released_ || saving_ ||
      now - *barrier_since_ < rules_.group->timeout_s)
    return;
  barrier_since_.reset();
  Abort({Exit::kFailed,
         fmt::format(
             "ranks report unequally: {} waited at step {} for "
             "group.timeout_s, {} s, and {} never came",
             Name([](const Rank& rank) { return rank.report.has_value(); }),
             last_.iteration + 1, rules_.group->timeout_s,
             Name([](const Rank& rank) { return !rank.report; }))});
}

void GroupRelay::OnNodeLost(NodeId node) {
  for (int rank = 0; rank < size(); ++rank) {
    if (grants_[rank].node == node) OnEvent(rank, Exited{Exit::kLost});
  }
}

void GroupRelay::OnExit(int rank, const Exited& exited) {
  ranks_[rank].exited = exited;
  // The others' last save does not need a rank that has done its part.
  const bool was_ended = leaves_once_saved_ && !ranks_[rank].owes_shard &&
                         (exited.exit == Exit::kLeft ||
                          (exited.exit == Exit::kLost && rank < reporters_));
  const bool outlived_rank0 =
      exited.exit == Exit::kLeft && rank >= reporters_ && ranks_[0].exited;
  if (exited.exit == Exit::kCompleted && ranks_[rank].owes_shard) {
    Abort(
        {Exit::kFailed, fmt::format("rank {} ended before it had saved step {}",
                                    rank, last_.iteration)});
  } else if (exited.exit == Exit::kCompleted) {
    if (rank == 0 && reporters_ < size() && !cause_)
      halt_at_ = now_ + rules_.failure.grace_s;
    PassBarrier();
  } else if (!released_ && !was_ended && !outlived_rank0) {
    Abort({exited.exit, exited.exit == Exit::kFailed ? "" : exited.error,
           exited.announced});
  }
  if (std::ranges::all_of(
          ranks_, [](const Rank& one) { return one.exited.has_value(); }))
    Conclude();
}

void GroupRelay::Conclude() {
  // Peers of a lost rank fail, which is not their fault either.
  for (const Exit overriding : {Exit::kFatal, Exit::kDamaged, Exit::kLost}) {
    const auto found = std::ranges::find(
        ranks_, overriding, [](const Rank& rank) { return rank.exited->exit; });
    if (found != ranks_.end()) return events_.push_back(*found->exited);
  }
  if (released_ || (cause_ && (halting_ || cause_->exit == Exit::kLeft)))
    return events_.push_back(Exited{Exit::kLeft});
  if (cause_ && is_excused_) {
    return events_.push_back(Exited{
        Exit::kLost, "the head or a node was suspended: " + Failure().error});
  }
  if (cause_) return events_.push_back(Failure());
  EmitEnding();
  events_.emplace_back(Exited{Exit::kCompleted});
}

Exited GroupRelay::Failure() const {
  constexpr size_t kMostErrors = 4;
  Exited failure{Exit::kFailed, "", cause_->error.empty()};
  Strings errors;
  if (!cause_->error.empty()) errors.push_back(cause_->error);
  // Deaths first, as the likelier cause.
  for (const bool thrown : {false, true}) {
    for (int rank = 0; rank < size(); ++rank) {
      const Exited& exited = *ranks_[rank].exited;
      failure.announced &= exited.announced || exited.exit == Exit::kLeft;
      if (exited.exit != Exit::kFailed || exited.announced != thrown) continue;
      if (errors.empty()) failure.failure_kind = exited.failure_kind;
      if (errors.size() < kMostErrors)
        errors.push_back(fmt::format("rank {}: {}", rank, exited.error));
    }
  }
  failure.error = Join(errors, "\n");
  return failure;
}

void GroupRelay::EmitEnding() {
  std::optional<Reported> values = ReturnedValues();
  const std::optional<Checkpoint> checkpoint = FinalCheckpoint();
  // Rank 0's worker has chosen the result that the checkpoint goes with.
  if (values)
    values->saves =
        checkpoint && checkpoint->position.sequence > last_.sequence;
  if (values && values->saves) events_.emplace_back(*values);
  if (checkpoint)
    events_.emplace_back(Saved{*checkpoint, Saved::Occasion::kFinal});
  if (values && !values->saves) events_.emplace_back(std::move(*values));
}

std::optional<Checkpoint> GroupRelay::FinalCheckpoint() const {
  std::optional<Checkpoint> whole;
  for (int rank = 0; rank < reporters_; ++rank) {
    const std::optional<Checkpoint>& shard = ranks_[rank].final_shard;
    if (!shard) return std::nullopt;
    if (!shard->digest.empty()) whole = shard;
  }
  if (whole) whole->position = ranks_[0].final_shard->position;
  return whole;
}

std::optional<Reported> GroupRelay::ReturnedValues() const {
  const auto any = std::ranges::find_if(
      ranks_, [](const Rank& rank) { return rank.returned.has_value(); });
  if (any == ranks_.end()) return std::nullopt;
  Reported last = *any->returned;
  if (any != ranks_.begin()) {
    last.result = {last_.trial,           last_.attempt,
                   last_.sequence + 1,    last_.iteration,
                   last.result.timestamp, 0,
                   last_.time_total_s,    true};
  }
  Strings values;
  for (const Rank& rank : ranks_)
    values.push_back(rank.returned ? rank.returned->value_json : "null");
  last.result.metrics_json =
      WithList(last.result.metrics_json, "rank_values", values);
  return last;
}

}  // namespace tune::internal
