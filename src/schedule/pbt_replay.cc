#include "schedule/pbt_replay.h"

#include <fmt/format.h>

#include <map>
#include <ranges>

#include "base/error.h"

namespace tune::internal {
namespace {

// The config to train with after each iteration at which it changes, from 0.
using ConfigSchedule = std::map<int64_t, Config>;

// One exploit in a policy file.
struct PolicyLine {
  Json recipient;
  Json donor;
  int64_t iteration = 0;  // The donor's.
  Config donor_config;
  Config config;
};

std::optional<PolicyLine> ParsePolicyLine(std::string_view text) {
  if (NestsTooDeep(text)) return std::nullopt;
  const Json line = Json::parse(text, nullptr, /*allow_exceptions=*/false);
  if (!line.is_array() || line.size() != 6 || !line[3].is_number_unsigned() ||
      line[3].get<int64_t>() < 0 || !line[4].is_object() ||
      !line[5].is_object()) {
    return std::nullopt;
  }
  return PolicyLine{line[0], line[1], line[3].get<int64_t>(), line[4], line[5]};
}

std::vector<PolicyLine> ReadPolicyLines(const Field& file,
                                        const SchedulerContext& context) {
  const std::string path = file.Name();
  if (!context.read_file)
    file.Fail("only an experiment's settings can name a file");
  std::string text;
  try {
    text = context.read_file(path);
  } catch (const Error& error) {
    file.Fail(error.what());
  }
  std::vector<PolicyLine> lines;
  int number = 0;
  for (const auto piece : std::views::split(text, '\n')) {
    ++number;
    const std::string_view written(piece.begin(), piece.end());
    if (written.find_first_not_of(" \t\r") == std::string_view::npos) continue;
    auto line = ParsePolicyLine(written);
    if (!line) {
      file.Fail(fmt::format(
          "line {} of {} is not [recipient, donor, recipient's iteration, "
          "donor's iteration, donor's config, new config]",
          number, path));
    }
    lines.push_back(std::move(*line));
  }
  if (lines.empty())
    file.Fail(path +
              " is empty; `tunectl lineage DIR --policy` writes a policy");
  return lines;
}

// Follows the last line's donors back to the start.
ConfigSchedule TraceLineage(const std::vector<PolicyLine>& lines) {
  ConfigSchedule schedule;
  const PolicyLine* earliest = nullptr;
  for (const PolicyLine& line : std::views::reverse(lines)) {
    if (earliest != nullptr && (line.recipient != earliest->donor ||
                                line.iteration > earliest->iteration))
      continue;
    earliest = &line;
    schedule.try_emplace(line.iteration, line.config);
  }
  if (earliest != nullptr) schedule.try_emplace(0, earliest->donor_config);
  return schedule;
}

// Restarts a trial from its own checkpoint wherever the schedule changes its
// config.
class PbtReplay : public Scheduler {
 public:
  explicit PbtReplay(ConfigSchedule schedule)
      : schedule_(std::move(schedule)) {}

  void Observe(const Fact& fact) override {
    TrialState& trial = trials_[fact.trial];
    if (fact.kind == Fact::Kind::kResult)
      trial.iteration = fact.result.iteration;
    if (fact.kind == Fact::Kind::kDecision &&
        fact.action.kind == Action::Kind::kClone) {
      trial.changed_at = trial.iteration;
    }
  }

  std::vector<Action> Decide(const Occasion& occasion) const override {
    if (occasion.result == nullptr) return {};
    const TrialId id = occasion.result->trial;
    const TrialState& trial = trials_.at(id);
    const auto next = schedule_.upper_bound(trial.iteration);
    if (next == schedule_.begin() || std::prev(next)->first <= trial.changed_at)
      return {};
    return {{Action::Kind::kClone, id, id, std::prev(next)->second}};
  }

  std::optional<Horizon> HorizonOf(TrialId id) const override {
    const auto next = schedule_.upper_bound(trials_.at(id).changed_at);
    if (next == schedule_.end()) return Horizon();
    return Horizon{.value = static_cast<double>(next->first)};
  }

 private:
  // How far a trial has come in the schedule.
  struct TrialState {
    int64_t iteration = 0;
    int64_t changed_at = 0;
  };

  ConfigSchedule schedule_;
  std::map<TrialId, TrialState> trials_;
};

}  // namespace

SettingList PbtReplaySettings() {
  return {{.name = "policy_file",
           .type = takes::Name(),
           .help = "A trial's schedule, from `tunectl lineage`.",
           .required = true}};
}

SchedulerChoice ReadPbtReplay(const Field& options,
                              const SchedulerContext& context) {
  const ConfigSchedule schedule =
      TraceLineage(ReadPolicyLines(options.Get("policy_file"), context));
  SchedulerChoice choice{.scheduler = std::make_unique<PbtReplay>(schedule),
                         .pauses = schedule.size() > 1,
                         .needs_fixed_population = true,
                         .replays = true};
  for (const auto& [key, value] : schedule.at(0).items())
    choice.initial_space[key] = {{"const", value}};
  return choice;
}

}  // namespace tune::internal
