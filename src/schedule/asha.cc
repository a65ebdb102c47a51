#include "schedule/asha.h"

#include <algorithm>
#include <cmath>
#include <deque>
#include <set>
#include <unordered_map>

#include "base/random.h"
#include "model/result.h"
#include "schedule/front_rung.h"
#include "schedule/options.h"
#include "schedule/rung.h"

namespace tune::internal {
namespace {

// The values of AshaSettings.
struct AshaOptions {
  Study study;
  std::string time_attr;
  std::optional<double> max_t;
  double grace_period = 1;
  double reduction_factor = 4;
  int64_t brackets = 1;
  bool stop_last_trials = true;
  bool promote = false;
};

// Judges each trial as it reaches a rung, against those that reached it before.
class Asha : public Scheduler {
 public:
  explicit Asha(AshaOptions options) : options_(std::move(options)) {
    constexpr double kBeyondAnyTime = 1e18;
    const double last = options_.max_t.value_or(kBeyondAnyTime);
    for (int level = 0; Milestone(level) <= last; ++level) {
      milestones_.push_back(Milestone(level));
    }
    brackets_.resize(
        std::clamp<size_t>(milestones_.size(), 1, options_.brackets));
  }

  void Observe(const Fact& fact) override {
    const auto [found, is_new] = trials_.try_emplace(fact.trial);
    TrialState& trial = found->second;
    if (is_new) {
      trial.bracket = DrawBracket(fact.trial);
      trial.next_level = trial.bracket;
    }
    if (fact.kind == Fact::Kind::kResult) {
      trial.decision = RecordAndDecide(trial, fact.result);
    } else if (options_.promote && trial.next_level > trial.bracket) {
      auto& paused = LevelOf(trial, trial.next_level - 1).paused;
      const bool resumed = fact.kind == Fact::Kind::kDecision &&
                           fact.action.kind == Action::Kind::kResume;
      if (fact.kind == Fact::Kind::kTrialPaused)
        paused.emplace(-trial.score, fact.trial);
      if (resumed || fact.kind == Fact::Kind::kTrialFinished ||
          fact.kind == Fact::Kind::kTrialFailed) {
        paused.erase({-trial.score, fact.trial});
      }
    }
  }

  std::vector<Action> Decide(const Occasion& occasion) const override {
    if (occasion.result == nullptr) return Promotion();
    const TrialId id = occasion.result->trial;
    const auto trial = trials_.find(id);
    if (trial == trials_.end() || !trial->second.decision) return {};
    const auto time =
        TimeOf(*occasion.result, options_.time_attr, options_.study);
    return {{.kind = *trial->second.decision,
             .trial = id,
             .at_bound = options_.max_t && time >= options_.max_t}};
  }

  std::optional<Horizon> HorizonOf(TrialId id) const override {
    const auto trial = trials_.find(id);
    if (trial == trials_.end()) return std::nullopt;
    Horizon horizon{options_.time_attr};
    if (trial->second.next_level < milestones_.size()) {
      horizon.value = milestones_[trial->second.next_level];
    } else if (options_.stop_last_trials && options_.max_t) {
      horizon.value = *options_.max_t;
    }
    return horizon;
  }

 private:
  using Decision = std::optional<Action::Kind>;

  // How far a trial has come in its bracket.
  struct TrialState {
    size_t bracket = 0;  // Also its lowest level.
    size_t next_level = 0;
    double score = 0;   // At its last rung.
    Decision decision;  // On its last result.
  };

  // One rung of one bracket, and the trials that are paused at it.
  struct Level {
    explicit Level(double factor) : rung(factor), front(factor) {}
    Rung rung;
    FrontRung front;  // In place of `rung`, with several objectives.
    std::set<std::pair<double, TrialId>> paused;  // By negated score.
  };

  double Milestone(int level) const {
    return options_.grace_period * std::pow(options_.reduction_factor, level);
  }

  // A bracket's weight is e to the power of its number of rungs.
  size_t DrawBracket(TrialId trial) const {
    Random random(
        DeriveSeed(DeriveSeed(options_.study.seed, "bracket"), trial));
    const double total = -std::expm1(-static_cast<double>(brackets_.size()));
    const double drawn = -std::log1p(-random.Unit() * total);
    return std::min(static_cast<size_t>(drawn), brackets_.size() - 1);
  }

  Level& LevelOf(const TrialState& trial, size_t level) {
    std::deque<Level>& levels = brackets_[trial.bracket];
    while (levels.size() <= level)
      levels.emplace_back(options_.reduction_factor);
    return levels[level];
  }

  Decision RecordAndDecide(TrialState& trial, const Result& result) {
    const auto time = TimeOf(result, options_.time_attr, options_.study);
    if (!time) return std::nullopt;
    const bool at_limit = options_.max_t && *time >= *options_.max_t;
    if (at_limit && options_.stop_last_trials) return Action::Kind::kStop;
    const auto score = ScoreOf(result, options_.study);
    const size_t reached =
        std::ranges::upper_bound(milestones_, *time) - milestones_.begin();
    if (!score || reached <= trial.next_level) return std::nullopt;
    trial.next_level = reached;
    if (std::isnan(*score)) return Action::Kind::kStop;

    Level& level = LevelOf(trial, reached - 1);
    const bool falls_short = Record(level, result, *score);
    trial.score = *score;
    if (!options_.promote)
      return falls_short ? Decision(Action::Kind::kStop) : std::nullopt;
    // One that would be promoted at once is spared the restart.
    const bool goes_on = at_limit || IsAmongBest(level, *score, result.trial);
    return goes_on ? std::nullopt : Decision(Action::Kind::kPause);
  }

  bool has_front() const { return !options_.study.further_objectives.empty(); }

  // Returns whether the result falls short.
  bool Record(Level& level, const Result& result, double score) const {
    if (has_front()) {
      level.front.Add(LossesOrWorst(result, options_.study), result.trial);
      return level.front.FallsShort(result.trial);
    }
    const bool falls_short = level.rung.FallsShort(score);
    level.rung.Add(score, result.trial);
    return falls_short;
  }

  bool IsAmongBest(const Level& level, double score, TrialId trial) const {
    return has_front() ? level.front.IsAmongBest(trial)
                       : level.rung.IsAmongBest(score, trial);
  }

  std::pair<double, TrialId> BestPaused(const Level& level) const {
    if (!has_front()) return *level.paused.begin();
    return std::ranges::min(level.paused, {}, [&](const auto& paused) {
      return level.front.PositionOf(paused.second);
    });
  }

  std::vector<Action> Promotion() const {
    for (const std::deque<Level>& levels : brackets_) {
      for (auto level = levels.rbegin(); level != levels.rend(); ++level) {
        if (level->paused.empty()) continue;
        const auto [negated, trial] = BestPaused(*level);
        if (IsAmongBest(*level, -negated, trial))
          return {{Action::Kind::kResume, trial}};
      }
    }
    return {};
  }

  AshaOptions options_;
  std::vector<double> milestones_;
  std::deque<std::deque<Level>> brackets_;
  std::unordered_map<TrialId, TrialState> trials_;
};

}  // namespace

SettingList AshaSettings() {
  return {kTimeAttr,
          kMaxT,
          {"grace_period", takes::Number(1e-9), "The first rung.",
           Into<&AshaOptions::grace_period>()},
          ReductionFactorSetting(Into<&AshaOptions::reduction_factor>()),
          {"brackets", takes::Integer(1),
           "How many brackets, each starting a rung higher.",
           Into<&AshaOptions::brackets>()},
          StopLastTrialsSetting(Into<&AshaOptions::stop_last_trials>()),
          {"promote", takes::Flag(),
           "Pause at each rung and resume the best, in place of stopping.",
           Into<&AshaOptions::promote>()}};
}

SchedulerChoice ReadAsha(const Field& options,
                         const SchedulerContext& context) {
  AshaOptions asha{.study = context.study,
                   .time_attr = ReadTimeAttr(options),
                   .max_t = ReadMaxT(options, context)};
  ReadSettings(options, AshaSettings(), asha);
  if (const auto grace = options.Find("grace_period");
      grace && asha.max_t && asha.grace_period > *asha.max_t) {
    grace->Expected("no more than max_t, which is " +
                    FormatNumber(*asha.max_t));
  }
  SchedulerChoice choice{.scheduler = std::make_unique<Asha>(asha),
                         .pauses = asha.promote};
  if (asha.max_t && asha.stop_last_trials)
    choice.limit = Bound{asha.time_attr, *asha.max_t};
  return choice;
}

}  // namespace tune::internal
