#include <fmt/format.h>

#include <unordered_map>
#include <utility>

#include "base/status.h"
#include "model/pareto.h"
#include "search/catalog.h"
#include "search/plan.h"
#include "tune/searcher.h"

namespace tune {

using internal::Field;
using internal::Json;

// The searcher behind an Advisor, and the trials that it has suggested.
struct Advisor::State {
  explicit State(const Field& settings);

  // Throws unless the trial is open.
  Fact FactAbout(TrialId trial, Fact::Kind kind) const {
    const auto found = open.find(trial);
    if (found == open.end()) {
      throw internal::NotFoundError(fmt::format("trial {} {}", trial,
                                                trial >= 0 && trial < next
                                                    ? "has already ended"
                                                    : "was never suggested"));
    }
    return {kind, trial, found->second};
  }

  void Publish(const Fact& fact) const {
    if (searcher) searcher->Observe(fact);
  }

  size_t End(TrialId trial, Fact::Kind kind) {
    Publish(FactAbout(trial, kind));
    return open.erase(trial);
  }

  Study study;
  std::optional<internal::Plan> plan;
  std::optional<int64_t> trial_count;
  std::unique_ptr<Searcher> searcher;  // Null for random search.
  std::unordered_map<TrialId, std::shared_ptr<const Config>> open;
  TrialId next = 0;
};

Advisor::State::State(const Field& settings) {
  settings.AllowKeys({"config", "metric", "mode", "searcher", "constraints",
                      "points_to_evaluate", "num_samples", "seed"});
  study = internal::ReadObjectives(settings);
  if (const auto seed = settings.Find("seed")) study.seed = seed->Integer(0);
  const Field config = settings.Get("config");
  if (!config.json().is_object()) config.Expected("an object");
  const auto space =
      std::make_shared<internal::Space>(internal::Space::Read(config, {}));
  if (const auto list = settings.Find("constraints"))
    space->ReadConstraints(*list);
  const std::vector<Json> points = ReadPoints(settings, *space);
  plan.emplace(space, points, study.seed);
  if (const auto given = settings.Find("num_samples")) {
    if (const auto samples = ReadNumSamples(*given, points.size()))
      trial_count = plan->TrialCount(*samples);
  }
  const auto choice = settings.Find("searcher");
  const Json options = internal::WithType(choice ? choice->json() : "auto");
  searcher = internal::ReadSearcher(Field(options, "searcher"),
                                    {study, space, trial_count});
}

Advisor::Advisor(std::unique_ptr<State> state) : state_(std::move(state)) {}
Advisor::Advisor(Advisor&&) noexcept = default;
Advisor& Advisor::operator=(Advisor&&) noexcept = default;
Advisor::~Advisor() = default;

absl::StatusOr<Advisor> Advisor::Create(const nlohmann::json& settings) {
  return internal::CatchAsStatus(
      [&] { return Advisor(std::make_unique<State>(Field(settings))); });
}

absl::StatusOr<Advisor::Suggestion> Advisor::Ask() {
  State& state = *state_;
  if (state.next == state.trial_count) {
    return absl::OutOfRangeError("all samples have been suggested");
  }
  const auto created = internal::CatchAsStatus(
      [&] { return state.plan->Create(state.next, state.searcher.get()); });
  if (!created.ok()) return created.status();
  if (!*created) return absl::OutOfRangeError("space exhausted");
  state.open[state.next] = (*created)->config;
  state.Publish(state.FactAbout(state.next, Fact::Kind::kTrialCreated));
  return Suggestion{state.next++, *(*created)->config};
}

absl::Status Advisor::Tell(TrialId trial, const Metrics& metrics) {
  return internal::CatchAsStatus([&] {
           Fact fact = state_->FactAbout(trial, Fact::Kind::kResult);
           fact.result = {.trial = trial,
                          .attempt = 1,
                          .sequence = 1,
                          .iteration = 1,
                          .done = true,
                          .config = fact.config,
                          .metrics_json = internal::Dump(metrics)};
           for (const Objective& one : internal::ObjectivesOf(state_->study)) {
             const Json* value = internal::FindPath(metrics, one.metric);
             const auto number =
                 value ? internal::AsNumber(*value) : std::nullopt;
             if (!number) {
               throw internal::InputError(internal::Quote(metrics) +
                                          " has no number for " +
                                          internal::Quote(one.metric));
             }
             if (!fact.result.objective) fact.result.objective = number;
           }
           state_->Publish(fact);
           return state_->End(trial, Fact::Kind::kTrialFinished);
         })
      .status();
}

absl::Status Advisor::TellFailure(TrialId trial) {
  return internal::CatchAsStatus(
             [&] { return state_->End(trial, Fact::Kind::kTrialFailed); })
      .status();
}

}  // namespace tune
