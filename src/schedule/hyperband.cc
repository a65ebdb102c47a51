#include "schedule/hyperband.h"

#include <algorithm>
#include <cmath>
#include <set>
#include <unordered_map>

#include "model/result.h"
#include "schedule/options.h"

namespace tune::internal {
namespace {

// Keeps a rounding error from carrying a whole number across floor or ceil.
constexpr double kRoundingSlack = 1e-12;

int64_t WholePart(double value) {
  return static_cast<int64_t>(value * (1 + kRoundingSlack));
}

// The values of HyperBandSettings.
struct HyperBandOptions {
  Study study;
  std::string time_attr;
  double max_t = 0;
  double reduction_factor = 3;
  bool stop_last_trials = true;
};

// Pauses a bracket's trials at each rung, and resumes the best once all are
// there.
//
// A raised max_t reshapes the brackets under facts that the old ones led to, so
// nothing here assumes that a bracket's trials are at the same rung, or that a
// paused trial has reached its own.
class HyperBand : public Scheduler {
 public:
  explicit HyperBand(HyperBandOptions options) : options_(std::move(options)) {}

  void Observe(const Fact& fact) override {
    if (!trials_.contains(fact.trial)) Enter(fact.trial);
    TrialState& trial = trials_[fact.trial];
    Bracket& bracket = brackets_[trial.bracket];
    if (fact.kind == Fact::Kind::kResult) {
      trial.time = TimeOf(fact.result, options_.time_attr, options_.study)
                       .value_or(trial.time);
      if (fact.result.objective)
        trial.score = RankOf(ScoreOf(fact.result, options_.study));
      // Of the rungs that it passes in one step, the highest cuts.
      while (trial.rung + 2 < bracket.rungs.size() &&
             trial.time >= bracket.rungs[trial.rung + 1].time)
        ++trial.rung;
      return;
    }
    if (fact.kind == Fact::Kind::kTrialPaused) {
      bracket.running.erase(fact.trial);
      bracket.paused.insert(fact.trial);
    } else if (fact.kind == Fact::Kind::kTrialFinished ||
               fact.kind == Fact::Kind::kTrialFailed) {
      bracket.running.erase(fact.trial);
      bracket.paused.erase(fact.trial);
    } else if (fact.kind == Fact::Kind::kTrialReopened) {
      bracket.running.insert(fact.trial);
    } else if (fact.kind == Fact::Kind::kDecision &&
               fact.action.kind == Action::Kind::kResume) {
      bracket.paused.erase(fact.trial);
      bracket.running.insert(fact.trial);
      if (AwaitsCut(trial)) ++trial.rung;
    }
    if (bracket.running.empty() && !bracket.paused.empty()) {
      all_paused_.insert(trial.bracket);
    } else {
      all_paused_.erase(trial.bracket);
    }
  }

  std::vector<Action> Decide(const Occasion& occasion) const override {
    if (occasion.result == nullptr) {
      for (const size_t index : all_paused_) {
        const Bracket& bracket = brackets_[index];
        if (bracket.is_full() || !occasion.more_trials) return Cut(bracket);
      }
      return {};
    }
    const TrialId id = occasion.result->trial;
    const TrialState& trial = trials_.at(id);
    if (trial.time >= options_.max_t && options_.stop_last_trials)
      return {{.kind = Action::Kind::kStop, .trial = id, .at_bound = true}};
    if (AwaitsCut(trial) && occasion.result->objective)
      return {{Action::Kind::kPause, id}};
    return {};
  }

  std::optional<Horizon> HorizonOf(TrialId id) const override {
    const TrialState& trial = trials_.at(id);
    const auto& rungs = brackets_[trial.bracket].rungs;
    if (trial.rung + 1 == rungs.size() && !options_.stop_last_trials)
      return Horizon();
    return Horizon{options_.time_attr, rungs[trial.rung].time};
  }

 private:
  // How far a trial has come in its bracket.
  struct TrialState {
    size_t bracket = 0;
    size_t rung = 0;  // The one that it is bound for, or waits at.
    double time = 0;
    double score = RankOf(std::nullopt);  // Its latest.
  };

  // Trials that compete with each other in one run of successive halving.
  struct Bracket {
    std::vector<HyperBandRung> rungs;
    int64_t entered = 0;
    std::set<TrialId> running = {};  // Or queued.
    std::set<TrialId> paused = {};

    bool is_full() const { return entered >= rungs[0].trials; }
  };

  void Enter(TrialId id) {
    if (brackets_.empty() || brackets_.back().is_full()) {
      const int cycle =
          HyperBandBrackets(options_.max_t, options_.reduction_factor);
      brackets_.push_back(
          {HyperBandRungs(options_.max_t, options_.reduction_factor,
                          static_cast<int>(brackets_.size() % cycle))});
    }
    ++brackets_.back().entered;
    brackets_.back().running.insert(id);
    trials_[id].bracket = brackets_.size() - 1;
  }

  bool AwaitsCut(const TrialState& trial) const {
    const auto& rungs = brackets_[trial.bracket].rungs;
    return trial.rung + 1 < rungs.size() &&
           trial.time >= rungs[trial.rung].time;
  }

  // Judges the lowest rung at which trials wait, once all have reached theirs.
  std::vector<Action> Cut(const Bracket& bracket) const {
    std::vector<Action> actions;
    size_t lowest = bracket.rungs.size();
    for (const TrialId id : bracket.paused) {
      if (!AwaitsCut(trials_.at(id)))
        actions.push_back({Action::Kind::kResume, id});
      lowest = std::min(lowest, trials_.at(id).rung);
    }
    if (!actions.empty()) return actions;
    std::set<std::pair<double, TrialId>> best_first;
    for (const TrialId id : bracket.paused) {
      if (trials_.at(id).rung == lowest)
        best_first.emplace(-trials_.at(id).score, id);
    }
    for (const auto& [negated, id] : best_first) {
      const bool survives =
          std::ssize(actions) < bracket.rungs[lowest + 1].trials;
      actions.push_back(
          {survives ? Action::Kind::kResume : Action::Kind::kStop, id});
    }
    return actions;
  }

  HyperBandOptions options_;
  std::vector<Bracket> brackets_;
  std::unordered_map<TrialId, TrialState> trials_;
  std::set<size_t> all_paused_;
};

}  // namespace

int HyperBandBrackets(double max_t, double reduction_factor) {
  return 1 + static_cast<int>(WholePart(std::log(std::max(max_t, 1.0)) /
                                        std::log(reduction_factor)));
}

std::vector<HyperBandRung> HyperBandRungs(double max_t, double reduction_factor,
                                          int cuts) {
  const double entrants = std::ceil(HyperBandBrackets(max_t, reduction_factor) *
                                    std::pow(reduction_factor, cuts) /
                                    (cuts + 1) * (1 - kRoundingSlack));
  std::vector<HyperBandRung> rungs;
  for (int rung = 0; rung <= cuts; ++rung) {
    rungs.push_back({WholePart(entrants / std::pow(reduction_factor, rung)),
                     max_t / std::pow(reduction_factor, cuts - rung)});
  }
  return rungs;
}

SettingList HyperBandSettings() {
  return {kTimeAttr, kMaxT,
          ReductionFactorSetting(Into<&HyperBandOptions::reduction_factor>()),
          StopLastTrialsSetting(Into<&HyperBandOptions::stop_last_trials>())};
}

SchedulerChoice ReadHyperBand(const Field& options,
                              const SchedulerContext& context) {
  HyperBandOptions hyperband{.study = context.study,
                             .time_attr = ReadTimeAttr(options),
                             .max_t = ReadMaxT(options, context).value_or(81)};
  ReadSettings(options, HyperBandSettings(), hyperband);
  if (hyperband.max_t > 1e11)
    options.Fail(
        "max_t must be at most 1e11, since a bracket holds as many trials");
  SchedulerChoice choice{.scheduler = std::make_unique<HyperBand>(hyperband),
                         .pauses = true};
  if (hyperband.stop_last_trials)
    choice.limit = Bound{hyperband.time_attr, hyperband.max_t};
  return choice;
}

}  // namespace tune::internal
