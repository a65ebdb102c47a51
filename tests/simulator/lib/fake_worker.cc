#include "simulator/lib/fake_worker.h"

#include <algorithm>

#include "base/overloaded.h"
#include "model/result.h"

namespace tune::internal::sim {
namespace {

constexpr double kSaveSeconds = 0.125;
constexpr int64_t kCheckpointBytes = 100;

bool MeetsAny(const std::vector<Bound>& bounds, const Result& result,
              const Study& study) {
  return std::ranges::any_of(bounds, [&](const Bound& bound) {
    return bound.MetBy(NumberOf(result, bound.key, study));
  });
}

bool CanSave(SaveOffer offer) {
  return offer == SaveOffer::kOnRequest || offer == SaveOffer::kFolder;
}

}  // namespace

void FakeWorker::Post(Command command, Job job) {
  world_.At(world_.Arrival(last_down_), [this, job,
                                         command = std::move(command)] {
    const AttemptId id = command.attempt;
    const auto found = attempts_.find(id);
    if (dead_ || (found == attempts_.end() &&
                  !std::holds_alternative<Start>(command.what)))
      return;
    std::visit(
        Overloaded{
            [&](const Start& start) { Begin(id, start, job); },
            [&](const Answer& answer) {
              Require(std::exchange(found->second.waits, false),
                      "only a waiting trial is answered");
              Require(!answer.save || CanSave(found->second.offer),
                      "only a trial that can save is asked to");
              found->second.start.ask_at = answer.ask_at;
              Proceed(id, answer.save, answer.leave);
            },
            [&](Durable /*durable*/) {
              Require(std::exchange(found->second.awaits_durable, false),
                      "only a trial that has saved hears that it is durable");
              Train(id);
            },
            [&](const SetAskAt& set_ask_at) {
              found->second.start.ask_at = set_ask_at.ask_at;
            },
            [&](const Halt& halt) {
              found->second.halting = true;
              if (!halt.save) Exit(id, Exit::kLeft);
            },
            [](const auto& /*for_ranks*/) {
              Require(false, "the simulator runs no groups");
            }},
        command.what);
  });
}

void FakeWorker::Begin(AttemptId id, const Start& start, Job job) {
  for (const auto& [other, attempt] : attempts_) {
    Require(other.experiment != id.experiment || other.trial != id.trial,
            "a trial runs once at a time");
  }
  Attempt& attempt =
      attempts_[id] = {.job = job, .start = start, .saved_at = world_.now()};
  CheckCapacity();
  if (start.restore) {
    const auto stored = world_.disk().find({id.experiment, start.restore->id});
    // The simulation has checked that it existed when the head named it.
    if (stored == world_.disk().end() ||
        world_.Happens(world_.faults().damaged_checkpoint)) {
      Exit(id, Exit::kDamaged, "its checkpoint is damaged");
      return;
    }
    attempt.weights = stored->second;
  }
  Send({id, ProcessStarted{id.trial, id.number, "simulated", "", 1}});
  Train(id);
}

void FakeWorker::CheckCapacity() const {
  Bundle in_use;
  std::map<int, int64_t> by_card;
  for (const auto& [id, attempt] : attempts_) {
    const Grant& grant = attempt.start.grant;
    for (const auto& [name, amount] : grant.bundle) {
      Require((in_use[name] += amount) <= AmountOf(capacity_, name),
              "a node runs no more than it has room for");
    }
    for (const int card : grant.gpus) {
      Require((by_card[card] +=
               std::min(AmountOf(grant.bundle, "gpu"), kWhole)) <= kWhole,
              "no GPU is overbooked");
    }
  }
}

void FakeWorker::Train(AttemptId id) {
  Attempt& attempt = attempts_.at(id);
  const Start& start = attempt.start;
  Step step{*start.config, id.trial,
            id.number,     start.from.iteration + 1,
            start.group,   attempt.weights.values};
  (*attempt.job.trainable)(step);
  attempt.offer = step.offer;
  attempt.weights.digest =
      DigestAfter(attempt.weights.digest, step.iteration, step.config);
  step.metrics["digest"] = attempt.weights.digest;
  const bool crashes =
      step.crashes || world_.Happens(world_.faults().trial_crash);
  After(step.seconds, id,
        [this, id, crashes, returns = step.returns,
         metrics = std::move(step.metrics), seconds = step.seconds] {
          if (crashes) {
            Exit(id, Exit::kFailed, "it crashed");
          } else if (returns) {
            Exit(id, Exit::kCompleted);
          } else {
            Report(id, metrics, seconds);
          }
        });
}

void FakeWorker::Report(AttemptId id, Metrics metrics, double seconds) {
  Attempt& attempt = attempts_.at(id);
  const Rules& rules = *attempt.job.rules;
  Position& position = attempt.start.from;
  Reported report{.result = {.trial = id.trial,
                             .attempt = id.number,
                             .sequence = ++position.sequence,
                             .iteration = ++position.iteration,
                             .timestamp = world_.now(),
                             .time_this_iter_s = seconds,
                             .time_total_s = position.time_total_s += seconds,
                             .metrics_json = Dump(metrics)},
                  .offer = attempt.offer};
  Result& result = report.result;
  if (metrics.contains(rules.study.metric))
    result.objective = AsNumber(metrics[rules.study.metric]);
  if (metrics.value("done", false)) {
    report.last = EndCause::kCompleted;
  } else if (MeetsAny(rules.stop, result, rules.study)) {
    report.last = EndCause::kBound;
  }
  result.done = report.last.has_value();
  const AskAt& ask_at = attempt.start.ask_at;
  report.saves =
      result.done && CanSave(attempt.offer) &&
      (rules.checkpoint.at_end || attempt.offer == SaveOffer::kFolder);
  report.waits = attempt.waits =
      !result.done && (result.sequence >= ask_at.sequence ||
                       MeetsAny(ask_at.bounds, result, rules.study));
  Send({id, report});
  if (result.done && !report.saves) {
    Exit(id, Exit::kLeft);
  } else if (!report.waits) {
    Proceed(id, report.saves, result.done);
  }
}

void FakeWorker::Proceed(AttemptId id, bool save, bool leave) {
  Attempt& attempt = attempts_.at(id);
  const CheckpointRules& rules = attempt.job.rules->checkpoint;
  const bool is_due =
      (rules.every > 0 && attempt.start.from.iteration % rules.every == 0) ||
      (rules.every_s > 0 && world_.now() - attempt.saved_at >= rules.every_s);
  save |= CanSave(attempt.offer) &&
          (is_due || attempt.halting || attempt.offer == SaveOffer::kFolder);
  leave |= attempt.halting;
  if (!save) return leave ? Exit(id, Exit::kLeft) : Train(id);
  After(kSaveSeconds, id, [this, id, &attempt, leave] {
    if (world_.Happens(world_.faults().trial_crash)) {
      Exit(id, Exit::kFailed, "it crashed while saving");
      return;
    }
    const CheckpointId checkpoint{id.trial, attempt.start.next_checkpoint++};
    world_.disk()[{id.experiment, checkpoint}] = attempt.weights;
    attempt.saved_at = world_.now();
    Send({id, Saved{{checkpoint, attempt.start.from, kCheckpointBytes, ""}}});
    attempt.awaits_durable = !leave;
    if (leave) Exit(id, Exit::kLeft);
  });
}

void FakeWorker::Exit(AttemptId id, internal::Exit exit,
                      const std::string& error) {
  attempts_.erase(id);
  Send({id, Exited{exit, error}});
}

void FakeWorker::After(double seconds, AttemptId id,
                       std::function<void()> event) {
  world_.At(world_.now() + seconds, [this, id, event = std::move(event)] {
    if (attempts_.contains(id)) event();
  });
}

void FakeWorker::Send(Event event) {
  constexpr size_t kMostRepeated = 4;
  recently_sent_.push_back(std::move(event));
  if (recently_sent_.size() > kMostRepeated) recently_sent_.pop_front();
  const auto transmit = [&](const Event& message) {
    world_.At(world_.Arrival(last_up_), [this, message] { to_head_(message); });
  };
  transmit(recently_sent_.back());
  // As after a reconnection, when all that is unacknowledged goes again.
  if (world_.Happens(world_.faults().repeated_messages))
    std::ranges::for_each(recently_sent_, transmit);
}

}  // namespace tune::internal::sim
