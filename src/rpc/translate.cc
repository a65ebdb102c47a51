#include "rpc/translate.h"

#include "base/overloaded.h"
#include "base/text.h"

namespace tune::internal {
namespace {

void Fill(const AskAt& ask_at, wire::AskAt& out) {
  out.set_sequence(ask_at.sequence);
  AddBounds(ask_at.bounds, *out.mutable_bounds());
}

void Fill(const Position& position, wire::Position& out) {
  out.set_iteration(position.iteration);
  out.set_sequence(position.sequence);
  out.set_time_total_s(position.time_total_s);
  out.set_timesteps_total(position.timesteps_total);
  out.set_episodes_total(position.episodes_total);
}

void Fill(const Start& start, wire::Start& out) {
  if (start.task) {
    out.mutable_task()->set_function(start.task->function);
    out.mutable_task()->set_on_start(start.task->on_start);
    if (!start.task->start_from.empty())
      out.mutable_task()->mutable_start_from()->set_digest(
          start.task->start_from);
    for (const std::string& argument : start.task->command)
      out.mutable_task()->add_command(argument);
  }
  out.set_config_json(Dump(*start.config));
  out.set_seed(start.seed);
  out.set_repeat(start.repeat);
  if (start.best) {
    out.mutable_best()->set_loss(start.best->loss);
    out.mutable_best()->set_violation(start.best->violation);
  }
  out.set_resources_json(Dump(BundleToJson(start.grant.bundle)));
  Json bundles = Json::array();
  for (const Grant& grant : start.group)
    bundles.push_back(BundleToJson(grant.bundle));
  out.set_bundles_json(Dump(bundles));
  out.mutable_gpus()->Add(start.grant.gpus.begin(), start.grant.gpus.end());
  Fill(start.from, *out.mutable_from());
  if (start.restore) {
    out.mutable_restore()->set_trial(start.restore->id.trial);
    out.mutable_restore()->set_index(start.restore->id.index);
    out.mutable_restore()->set_digest(start.restore->digest);
  }
  out.set_next_checkpoint(start.next_checkpoint);
  Fill(start.ask_at, *out.mutable_ask_at());
}

void Fill(const RankSetup& setup, wire::Start& out) {
  out.mutable_gpus()->Assign(setup.gpus.begin(), setup.gpus.end());
  wire::RankInfo& rank_info = *out.mutable_rank_info();
  rank_info.set_world_size(setup.world_size);
  rank_info.set_local_rank(setup.local_rank);
  rank_info.set_address(setup.address);
  rank_info.set_reporters(setup.reporters);
  rank_info.set_backend(setup.backend);
  rank_info.set_timeout_s(setup.timeout_s);
  rank_info.set_serves_horovod_store(setup.serves_horovod_store);
}

Reported ToReported(const AttemptId& attempt, wire::Reported& sent) {
  // The enumerations of the wire are in the same order as the core's.
  Reported report{.offer = static_cast<SaveOffer>(sent.offer()),
                  .waits = sent.waits(),
                  .saves = sent.saves(),
                  .value_json = sent.value_json(),
                  .automatic_save_is_due = sent.automatic_save_is_due()};
  if (sent.last() != wire::Reported::NOT_LAST) {
    report.last = sent.last() == wire::Reported::DONE ? EndCause::kCompleted
                                                      : EndCause::kBound;
  }
  report.result = {.trial = attempt.trial,
                   .attempt = attempt.number,
                   .sequence = sent.sequence(),
                   .iteration = sent.iteration(),
                   .timestamp = sent.timestamp(),
                   .time_this_iter_s = sent.time_this_iter_s(),
                   .time_total_s = sent.time_total_s(),
                   .done = report.last.has_value(),
                   .objective = sent.has_objective()
                                    ? std::optional(sent.objective())
                                    : std::nullopt,
                   .metrics_json = std::move(*sent.mutable_metrics_json())};
  return report;
}

Usage ToUsage(const wire::Usage& sent) {
  Usage usage{sent.cpu_s()};
  if (sent.has_peak_memory()) usage.peak_memory = sent.peak_memory();
  if (sent.has_peak_gpu_memory())
    usage.peak_gpu_memory = sent.peak_gpu_memory();
  return usage;
}

Saved ToSaved(const wire::Checkpoint& sent) {
  const wire::Position& at = sent.position();
  return {{{sent.trial(), sent.index()},
           {at.iteration(), at.sequence(), at.time_total_s(),
            at.timesteps_total(), at.episodes_total()},
           sent.bytes(),
           sent.digest()},
          static_cast<Saved::Occasion>(sent.occasion())};
}

}  // namespace

void AddBounds(const std::vector<Bound>& bounds,
               google::protobuf::RepeatedPtrField<wire::Bound>& out) {
  for (const Bound& bound : bounds) {
    wire::Bound& sent = *out.Add();
    sent.set_key(bound.key);
    sent.set_value(bound.value);
    sent.set_below(bound.below);
  }
}

void SetRules(const Rules& rules, wire::Experiment& out) {
  out.set_metric(rules.study.metric);
  AddBounds(rules.stop, *out.mutable_stop());
  out.set_save_every(rules.checkpoint.every);
  out.set_save_every_s(rules.checkpoint.every_s.value_or(0));
  out.set_saves_automatically(rules.checkpoint.is_automatic());
  out.set_saves_at_best(rules.scoring.counts_best);
  for (const Formula& constraint : rules.scoring.constraints) {
    if (rules.scoring.counts_best)
      out.add_outcome_constraints(constraint.text());
  }
  out.set_maximises(rules.study.mode == Mode::kMax);
  out.set_save_at_end(rules.checkpoint.at_end);
  out.set_trial_timeout_s(rules.failure.trial_timeout_s);
  out.set_stall_timeout_s(rules.failure.stall_timeout_s);
  out.set_grace_s(rules.failure.grace_s);
  out.set_enforce_memory(rules.failure.enforce_memory);
}

void AddTexts(const std::map<std::string, std::string>& texts,
              google::protobuf::RepeatedPtrField<wire::NamedText>& out) {
  for (const auto& [name, text] : texts) {
    wire::NamedText& sent = *out.Add();
    sent.set_name(name);
    sent.set_text(text);
  }
}

wire::Message MessageFor(const AttemptId& attempt) {
  wire::Message message;
  wire::AttemptKey& key = *message.mutable_attempt();
  key.set_experiment(static_cast<int64_t>(attempt.experiment));
  key.set_trial(attempt.trial);
  key.set_number(attempt.number);
  key.set_rank(attempt.rank);
  return message;
}

wire::Message ToMessage(const Command& command, const GroupLayout& layout,
                        const FindHost& find) {
  const int rank = command.attempt.rank;
  wire::Message message = MessageFor(command.attempt);
  std::visit(
      Overloaded{
          [&](const Start& start) {
            Fill(start, *message.mutable_start());
            if (!start.ranks.empty())
              Fill(layout.SetupOf(start, rank, find), *message.mutable_start());
          },
          [&](const Answer& answer) {
            message.mutable_answer()->set_save(answer.save);
            message.mutable_answer()->set_leave(answer.leave);
            message.mutable_answer()->set_automatic(answer.automatic);
            Fill(answer.ask_at, *message.mutable_answer()->mutable_ask_at());
          },
          [&](Durable durable) {
            wire::Durable& sent = *message.mutable_durable();
            if (durable.index) sent.set_index(*durable.index);
          },
          [&](Forget /*forget*/) { message.mutable_forget(); },
          [&](const SetAskAt& set_ask_at) {
            Fill(set_ask_at.ask_at, *message.mutable_set_ask_at());
          },
          [&](const Go& go) {
            AddTexts(layout.VariablesOf(go, rank, find),
                     *message.mutable_go()->mutable_variables());
          },
          [&](const Shared& shared) {
            message.mutable_shared()->set_name(shared.key);
            message.mutable_shared()->set_text(shared.json);
          },
          [&](const Halt& halt) {
            message.mutable_halt()->set_save(halt.save);
            message.mutable_halt()->set_patient(halt.patient);
          }},
      command.what);
  return message;
}

AttemptId IdOf(const wire::AttemptKey& key) {
  return {static_cast<ExperimentId>(key.experiment()), key.trial(),
          key.number(), key.rank()};
}

std::optional<Event> ToEvent(wire::Message& message) {
  const wire::AttemptKey& key = message.attempt();
  const AttemptId attempt = IdOf(key);
  switch (message.what_case()) {
    case wire::Message::kStarted:
      return Event{attempt, ProcessStarted{.trial = key.trial(),
                                           .attempt = key.number(),
                                           .pid = message.started()}};
    case wire::Message::kReported:
      return Event{attempt, ToReported(attempt, *message.mutable_reported())};
    case wire::Message::kSaved:
      return Event{attempt, ToSaved(message.saved())};
    case wire::Message::kExited:
      // As the record will give it back.
      return Event{attempt, Exited{static_cast<Exit>(message.exited().exit()),
                                   Parse(Dump(message.exited().error())),
                                   message.exited().announced(),
                                   message.exited().failure_kind()}};
    case wire::Message::kUsage:
      return Event{attempt, ToUsage(message.usage())};
    case wire::Message::kWarning:
      return Event{attempt,
                   TrialWarning{static_cast<TrialWarning::Kind>(
                                    message.warning().kind()),
                                Parse(Dump(message.warning().error()))}};
    case wire::Message::kReady:
      return Event{attempt,
                   Ready{message.ready().port(), message.ready().interface()}};
    case wire::Message::kShared:
      return Event{attempt,
                   Shared{message.shared().name(), message.shared().text()}};
    default:
      return std::nullopt;
  }
}

Recap ToRecap(wire::Recap sent) {
  Recap recap{.attempt = IdOf(sent.attempt()),
              .acknowledged_sequence = sent.acknowledged_sequence(),
              .answered_sequence = sent.answered_sequence(),
              .awaits_go = sent.awaits_go(),
              .awaits_durable = sent.awaits_durable(),
              .is_halting = sent.is_halting()};
  if (sent.has_answer()) {
    recap.answer = Answer{.save = sent.answer().save(),
                          .leave = sent.answer().leave(),
                          .automatic = sent.answer().automatic()};
  }
  const Overloaded keep{
      [&](const Ready& ready) { recap.ready = ready; },
      [&](const Shared& shared) { recap.shared.push_back(shared); },
      [&](const Reported& report) {
        (report.value_json.empty() ? recap.report : recap.returned) = report;
      },
      [&](const Saved& saved) {
        (saved.occasion == Saved::Occasion::kFinal ? recap.saved_at_end
                                                   : recap.saved) = saved;
      },
      [&](const Usage& usage) { recap.usage = usage; },
      [&](const Exited& exited) { recap.exited = exited; },
      [](const auto& /*other*/) {}};
  for (wire::Message& message : *sent.mutable_events()) {
    if (const auto event = ToEvent(message)) std::visit(keep, event->what);
  }
  return recap;
}

}  // namespace tune::internal
