#include "head/steering.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "analysis/timeline.h"
#include "files/additions.h"
#include "model/settings.h"
#include "space/partial.h"

namespace tune::internal {
namespace {

constexpr const char* kTrainerIsNotSteered =
    "a Trainer's program decides on its trials itself";

void RefuseOtherKeys(const Json& values) {
  const Strings keys = {"num_samples", "max_concurrent_trials", "time_budget_s",
                        "goal"};
  if (!values.is_object() || values.empty())
    Field(values).Expected("one or more of " + Join(keys));
  for (const auto& [key, value] : values.items()) {
    if (std::ranges::count(keys, key) > 0) continue;
    throw InputError(fmt::format(
        "{} cannot be set{}: a live run takes only {}. For other settings, "
        "change the file and run it again",
        Quote(key), DidYouMean(key, keys), Join(keys)));
  }
}

}  // namespace

void Steering::OnRecorded(const Entry& entry) {
  if (const auto* created = std::get_if<TrialCreated>(&entry)) {
    if (!created->added) return;
    taken_.insert(created->added->id);
    RemoveTree(AdditionPath(experiment_.spec.dir, created->added->id));
  } else if (const auto* changed = std::get_if<SettingsChanged>(&entry)) {
    set_in_run_.update(changed->values);
  } else if (std::holds_alternative<RunStarted>(entry)) {
    set_in_run_.clear();
  }
}

void Steering::TellOfLapsedSettings() {
  Json lapsed;
  for (const auto& [key, value] : set_in_run_.items()) {
    if (experiment_.spec.stored.value(key, Json()) != value)
      lapsed[key] = value;
  }
  if (lapsed.empty()) return;
  run_.Announce(Notice{fmt::format(
      "`tunectl set` gave {} to the last run only; this one follows the "
      "experiment's own settings",
      DescribeAssignments(lapsed))});
}

void Steering::TakeAdditions() {
  if (run_.ended()) return;
  const Path& dir = experiment_.spec.dir;
  for (const std::string& id : ListAdditions(dir)) {
    if (!taken_.insert(id).second) continue;
    try {
      if (experiment_.trial_source != nullptr) {
        RemoveTree(AdditionPath(dir, id));
        throw Error(kTrainerIsNotSteered);
      }
      run_.Add(ReadAddition(dir, id));
    } catch (const Error& error) {
      run_.Announce(
          Notice{std::string("a trial cannot be added: ") + error.what()});
    }
  }
}

void Steering::OnAddedTrial(const TrialCreated& created,
                            const std::string& error) {
  if (run_.is_ending()) return;
  const TrialId id = run_.trials().size();
  run_.OnProposal(created);
  if (!error.empty()) return run_.FailTrial(id, error);
  const Space& space = *experiment_.spec.space;
  Strings warnings = DescribeBreaches(space, *created.config);
  try {
    ReadPartialConfig(space, created.added->values);
  } catch (const InputError& misfit) {
    // The space has changed since the trial was asked for.
    warnings.emplace_back(misfit.what());
  }
  for (const std::string& warning : warnings) {
    run_.Announce(Notice{
        fmt::format("trial {} runs as it was added, though {}", id, warning),
        id});
  }
}

void Steering::Tick(double seconds) {
  since_look_s_ += seconds;
  if (since_look_s_ < 1) return;
  since_look_s_ = 0;
  TakeAdditions();
}

std::string Steering::Serve(const wire::SteerRequest& request) {
  if (experiment_.trial_source != nullptr)
    throw InputError(kTrainerIsNotSteered);
  if (run_.is_ending()) throw InputError("the run is ending");
  if (request.has_settings()) return Set(request.settings());
  if (request.has_pause())
    return run_.Pause(request.pause(), experiment_.deployment.known_to_save());
  if (request.has_resume()) return run_.Resume(request.resume());
  if (!request.has_take_additions())
    throw InputError("the head is of an older release, which cannot do this");
  TakeAdditions();
  return "";
}

std::string Steering::Set(const std::string& settings_json) {
  const Json values = NestsTooDeep(settings_json)
                          ? Json()
                          : Json::parse(settings_json, nullptr, false);
  RefuseOtherKeys(values);
  Rules rules = run_.rules();
  // ReadRules passes over a null, which thus lifts the limit.
  if (values.contains("max_concurrent_trials"))
    rules.max_concurrent_trials.reset();
  if (values.contains("time_budget_s")) rules.time_budget_s.reset();
  if (values.contains("goal")) rules.goal.reset();
  ReadRules(Field(values), rules);
  std::string answer = DescribeAssignments(values) + " until this run ends";
  if (values.contains("num_samples")) {
    const auto samples = experiment_.spec.read_num_samples(
        Field(values["num_samples"], "num_samples"));
    rules.trial_count.reset();
    if (samples)
      rules.trial_count = search_.TrialCount(*samples, run_.trials().added());
    const TrialTable& trials = run_.trials();
    if (trials.configs() > rules.trial_count.value_or(trials.configs()))
      answer +=
          "; it keeps the " + Count(trials.size(), "trial") + " that it has";
  }
  if (run_.active() > rules.max_concurrent_trials.value_or(run_.active())) {
    answer +=
        fmt::format("; the {} trials that are running go on", run_.active());
  }
  Json recorded = values;
  // As a number, though it may have come as text.
  if (values.contains("time_budget_s") && rules.time_budget_s &&
      !values["time_budget_s"].is_number())
    recorded["time_budget_s"] = *rules.time_budget_s;
  run_.ChangeLimits(rules, {std::move(recorded)});
  return answer;
}

}  // namespace tune::internal
