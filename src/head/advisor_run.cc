#include "head/advisor_run.h"

#include <fmt/format.h>
#include <unistd.h>

#include <cstdint>
#include <utility>
#include <vector>

#include "model/pareto.h"
#include "model/result.h"
#include "os/clock.h"
#include "os/machine.h"

namespace tune::internal {
namespace {

CheckedExperiment CheckForAdvisor(const Field& given) {
  if (const auto scope = given.Find("scope"))
    scope->Fail(
        "an advisor is told one result for each trial, so tell it the one that "
        "is to count");
  given.AllowKeys({"config", "metric", "mode", "searcher", "constraints",
                   "outcome_constraints", "repeats", "patience",
                   "points_to_evaluate", "num_samples", "seed", "name",
                   "storage", "loggers", "amend", "warm_start"});
  if (const auto patience = given.Find("patience");
      patience && patience->json().contains("steps"))
    patience->Get("steps").Fail(
        "an advisor sees no steps, so only `trials` applies");
  given.Get("config");
  Experiment experiment{.settings = given.json()};
  Json& settings = experiment.settings;
  settings.erase("amend");
  if (!given.Find("num_samples")) settings["num_samples"] = -1;
  if (!given.Find("seed")) settings["seed"] = 0;
  // An experiment needs one, though nothing runs it.
  settings["trainable"]["command"] = Json::array({"true"});
  if (given.Find("name")) {
    const auto amend = given.Find("amend");
    CheckedExperiment checked = CheckExperiment(
        experiment, amend && takes::Flag().Read(*amend) == true);
    checked.spec.stored.erase("trainable");
    return checked;
  }
  for (const char* key : {"storage", "loggers", "amend"}) {
    if (const auto field = given.Find(key))
      field->Fail("only an advisor with a `name` is stored");
  }
  settings["name"] = "(advisor)";
  return {.spec = ReadSpec(experiment, [](const Path& /*dir*/) {
            return std::optional<Json>();
          })};
}

// No later result can bring a value that is missing.
void RequireOutcomes(const Scoring& scoring, const Metrics& metrics) {
  for (const Formula& constraint : scoring.constraints) {
    for (const std::string& key : constraint.paths()) {
      if (FieldOf(Result(), key) || FindPath(metrics, key) != nullptr) continue;
      throw InputError(fmt::format(
          "{} has no value for {}, which `outcome_constraints` names",
          Quote(metrics), Quote(key)));
    }
  }
}

}  // namespace

AdvisorRun::AdvisorRun(const Json& settings)
    : experiment_(CheckForAdvisor(Field(settings))),
      spec_(experiment_.spec),
      plan_(*spec_.plan),
      planned_(spec_.rules.trial_count),
      journal_(spec_.rules, {.scheduler = std::move(spec_.scheduler),
                             .searcher_observes = spec_.searcher != nullptr}),
      host_(Hostname()) {
  if (Field(settings).Find("name")) OpenFolder();
}

AdvisorRun::~AdvisorRun() {
  try {
    if (store_) RecordEnd();
  } catch (const std::exception&) {
    // Without its end, the record reads as after a kill, and has lost nothing.
  }
}

std::optional<Advisor::Suggestion> AdvisorRun::Ask() {
  const TrialId trial =
      left_open_.empty() ? trials().size() : *left_open_.begin();
  if (left_open_.empty()) {
    auto created = NextTrial();
    if (!created) return std::nullopt;
    journal_.Record(std::move(*created));
  }
  StartAttempt(trial);
  Commit();
  return Advisor::Suggestion{trial, *trials()[trial].config};
}

const char* AdvisorRun::WhyNoSuggestion() const {
  if (trials().OutOfPatience()) return "out of patience";
  return is_exhausted_ ? "space exhausted" : "all samples have been suggested";
}

int AdvisorRun::RepeatOf(TrialId trial) const {
  if (trial < 0 || trial >= trials().size())
    throw NotFoundError(fmt::format("trial {} was never suggested", trial));
  return trials()[trial].repeat.value_or(Repeat()).index;
}

void AdvisorRun::Tell(TrialId trial, const Metrics* metrics) {
  const bool exists = trial >= 0 && trial < trials().size();
  if (!exists || trials()[trial].end) {
    throw NotFoundError(
        fmt::format("trial {} {}", trial,
                    exists ? "has already ended" : "was never suggested"));
  }
  const auto objective = metrics ? FirstObjectiveIn(*metrics) : std::nullopt;
  if (metrics) RequireOutcomes(spec_.rules.scoring, *metrics);
  if (left_open_.contains(trial)) StartAttempt(trial);
  const TrialState& state = trials()[trial];
  const double seconds = SteadyTime() - asked_at_.extract(trial).mapped();
  if (metrics) {
    journal_.Record(Result{.trial = trial,
                           .attempt = state.attempts,
                           .sequence = state.sequence + 1,
                           .iteration = state.iteration + 1,
                           .timestamp = WallTime(),
                           .time_this_iter_s = seconds,
                           .time_total_s = seconds,
                           .done = true,
                           .objective = objective,
                           .metrics_json = Dump(*metrics)});
  }
  const char* error = metrics ? "" : "the advisor was told that it failed";
  journal_.Record(AttemptEnded{trial, state.attempts,
                               metrics ? Exit::kCompleted : Exit::kFailed,
                               error});
  journal_.Record(TrialEnded{
      trial, metrics ? EndCause::kCompleted : EndCause::kFailed, error});
  Commit();
}

bool AdvisorRun::MayTryMoreConfigs() const {
  return trials().configs() < planned_.value_or(INT64_MAX) &&
         !trials().OutOfPatience();
}

std::optional<int64_t> AdvisorRun::PlannedTrials() const {
  return planned_ ? std::optional(trials().PlannedFor(*planned_))
                  : std::nullopt;
}

std::optional<TrialCreated> AdvisorRun::NextTrial() {
  const bool more_configs = MayTryMoreConfigs();
  if (auto repeat = trials().NextRepeat(more_configs); repeat || !more_configs)
    return repeat;
  auto created = plan_.Create(trials().configs(), spec_.searcher.get());
  is_exhausted_ = !created;
  if (is_exhausted_) return trials().NextRepeat(false);
  created->trial = trials().size();
  return created;
}

void AdvisorRun::OpenFolder() {
  std::vector<ConfigPtr> first_configs;
  store_.emplace(experiment_, [&](const Entry& entry) {
    journal_.Replay(entry);
    TellSearcher();
    if (const auto* created = std::get_if<TrialCreated>(&entry);
        created != nullptr && created->repeat == 0)
      first_configs.push_back(created->config);
    if (const auto* started = std::get_if<RunStarted>(&entry);
        started != nullptr && !started->amended.empty())
      plan_.Avoid(first_configs);
  });
  if (!first_configs.empty())
    planned_ = plan_.ResumeAfter(first_configs, planned_);
  for (TrialId id = 0; id < trials().size(); ++id) {
    // Other constraints or repeats than before rank it anew.
    journal_.outbox().changed_trials.insert(id);
    if (!trials()[id].end) left_open_.insert(id);
    if (trials()[id].attempt_open) Abandon(id, "its advisor went away");
  }
  for (const std::string& notice : spec_.notices)
    journal_.Record(Notice{.text = notice, .routine = true});
  for (const std::string& warning : spec_.warnings)
    journal_.Record(Notice{warning});
  Commit();
}

void AdvisorRun::RecordEnd() {
  for (const auto& [trial, time] : asked_at_)
    Abandon(trial, "its advisor was closed");
  const bool is_whole = asked_at_.empty() && left_open_.empty() &&
                        (is_exhausted_ || !planned_ || !MayTryMoreConfigs()) &&
                        !trials().NextRepeat(false);
  journal_.Record(
      is_whole ? RunEnded{}
               : RunEnded{Outcome::kInterrupted, "the advisor was closed"});
  store_->Commit(journal_, PlannedTrials(), true);
}

void AdvisorRun::StartAttempt(TrialId trial) {
  left_open_.erase(trial);
  asked_at_[trial] = SteadyTime();
  const int attempt = trials()[trial].attempts + 1;
  const RestorePoint point = trials().NewestRestorePoint(trial);
  journal_.Record(
      AttemptStarted{trial, attempt, host_, point.config, point.position});
  journal_.Record(ProcessStarted{trial, attempt, host_, "", getpid()});
}

void AdvisorRun::Abandon(TrialId trial, const char* reason) {
  journal_.Record(
      AttemptEnded{trial, trials()[trial].attempts, Exit::kLost, "", reason});
}

std::optional<double> AdvisorRun::FirstObjectiveIn(
    const Metrics& metrics) const {
  std::optional<double> first;
  for (const Objective& one : ObjectivesOf(spec_.rules.study)) {
    const Json* value = FindPath(metrics, one.metric);
    const auto number = value ? AsNumber(*value) : std::nullopt;
    if (!number) {
      throw InputError(Quote(metrics) + " has no number for " +
                       Quote(one.metric));
    }
    if (!first) first = number;
  }
  if (store_ && (!metrics.is_object() || NestsTooDeep(Dump(metrics))))
    Field(metrics, "metrics").Expected("an object that nests at most 64 deep");
  return first;
}

void AdvisorRun::TellSearcher() {
  for (const Fact& fact : std::exchange(journal_.outbox().searcher_facts, {}))
    spec_.searcher->Observe(fact);
}

void AdvisorRun::Commit() {
  TellSearcher();
  if (store_) store_->Commit(journal_, PlannedTrials(), false);
  journal_.outbox() = {};
}

}  // namespace tune::internal
