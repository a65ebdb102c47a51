#include "schedule/population.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "base/error.h"
#include "base/random.h"
#include "model/result.h"
#include "schedule/options.h"

namespace tune::internal {
namespace {

// The values of PopulationSettings.
struct PopulationOptions {
  Study study;
  std::string time_attr;
  double interval = 1;
  double burn_in = 0;
  double quantile_fraction = 0.25;
  bool synch = false;
};

// Such a pause only shares out slots, so the trial may win if the run ends.
Action PauseInTurn(TrialId id) {
  return {.kind = Action::Kind::kPause, .trial = id, .at_bound = true};
}

// The scheduler of PBT and PB2. At each interval, a trial in the bottom
// quantile takes the checkpoint of one in the top, and a config from the
// explorer.
class Population : public Scheduler {
 public:
  Population(PopulationOptions options, std::unique_ptr<Explorer> explorer)
      : options_(std::move(options)), explorer_(std::move(explorer)) {}

  void Observe(const Fact& fact) override {
    Member& member = members_[fact.trial];
    switch (fact.kind) {
      case Fact::Kind::kResult:
        OnResult(member, fact);
        break;
      case Fact::Kind::kCheckpoint:
        member.saved = {TimeIn(fact.result).value_or(member.time), member.score,
                        fact.config};
        break;
      case Fact::Kind::kDecision:
        if (fact.action.kind == Action::Kind::kResume) member.paused = false;
        if (fact.action.kind == Action::Kind::kClone)
          OnClone(member, fact.action);
        break;
      case Fact::Kind::kTrialPaused:
        member.paused = true;
        member.pause_number = pauses_++;
        break;
      case Fact::Kind::kTrialFinished:
      case Fact::Kind::kTrialFailed:
        member.live = member.paused = false;
        break;
      case Fact::Kind::kTrialCreated:
      case Fact::Kind::kTrialReopened:
        member.live = true;
        break;
    }
  }

  std::vector<Action> Decide(const Occasion& occasion) const override {
    if (occasion.result == nullptr) {
      // A new trial is the least advanced of all.
      if (occasion.more_trials) return {};
      if (options_.synch) return NextRound();
      const auto id = LeastAdvancedPaused();
      if (id) return {{Action::Kind::kResume, *id}};
      return {};
    }
    const TrialId id = occasion.result->trial;
    if (!members_.at(id).just_scored) return {};
    if (options_.synch) return {PauseInTurn(id)};
    return Perturb(id, occasion.others_waiting);
  }

  std::optional<Horizon> HorizonOf(TrialId id) const override {
    return Horizon{options_.time_attr, NextScoring(members_.at(id))};
  }

 private:
  // What is known of one trial.
  struct Member {
    bool live = true;
    bool paused = false;
    bool ranked = false;       // Scored since it was created or replaced.
    bool just_scored = false;  // At its last result.
    int64_t pause_number = 0;
    int64_t sequence = 0;
    double time = 0;
    double score = RankOf(std::nullopt);
    // At its last scoring, or where it took over from a donor.
    std::optional<TrialSnapshot> scored;
    double scored_before = 0;            // The time of the scoring before that.
    std::optional<TrialSnapshot> saved;  // Its own newest checkpoint.
  };

  // The trials that may donate, and those that are to be replaced.
  struct Quantiles {
    std::vector<TrialId> top;
    std::vector<TrialId> bottom;
  };

  std::optional<double> TimeIn(const Result& result) const {
    return TimeOf(result, options_.time_attr, options_.study);
  }

  double NextScoring(const Member& member) const {
    const double first = std::max(options_.interval, options_.burn_in);
    if (!member.scored || member.scored->time < first) return first;
    if (!options_.synch) return member.scored->time + options_.interval;
    // All meet at the same times, however far each overshoots them.
    const double rounds =
        std::floor((member.scored->time - first) / options_.interval + 1e-9);
    return first + (rounds + 1) * options_.interval;
  }

  void OnResult(Member& member, const Fact& fact) {
    const auto time = TimeIn(fact.result);
    member.sequence = fact.result.sequence;
    member.time = time.value_or(member.time);
    if (fact.result.objective)
      member.score = RankOf(ScoreOf(fact.result, options_.study));
    member.just_scored =
        time && fact.result.objective && *time >= NextScoring(member);
    if (!member.just_scored) return;
    const TrialSnapshot now{*time, member.score, fact.config};
    if (member.scored) explorer_->Learn(*member.scored, now);
    member.scored_before = member.scored ? member.scored->time : 0;
    member.scored = now;
    member.ranked = true;
  }

  void OnClone(Member& member, const Action& clone) {
    TrialSnapshot start = members_[clone.donor].saved.value_or(TrialSnapshot());
    start.config = std::make_shared<const Config>(clone.config);
    member.time = start.time;
    member.score = start.score;
    member.scored = std::move(start);
    member.ranked = false;
    member.saved.reset();
  }

  Quantiles Split() const {
    std::vector<TrialId> ranked;
    for (const auto& [id, member] : members_) {
      if (member.live && member.ranked) ranked.push_back(id);
    }
    std::ranges::stable_sort(ranked, std::greater(), [&](TrialId id) {
      return members_.at(id).scored->score;
    });
    const auto share = std::ceil(
        static_cast<double>(ranked.size()) * options_.quantile_fraction - 1e-9);
    const ptrdiff_t count =
        std::min(static_cast<ptrdiff_t>(share), std::ssize(ranked) / 2);
    return {{ranked.begin(), ranked.begin() + count},
            {ranked.end() - count, ranked.end()}};
  }

  // The checkpoint of its last scoring may still be on its way, so the one
  // before will do. An older one no longer shows what earned the rank.
  bool CanDonate(TrialId id) const {
    const Member& member = members_.at(id);
    return member.saved && member.saved->time >= member.scored_before &&
           member.scored->score > RankOf(std::nullopt);
  }

  // Appends the clone that replaces a trial, if one of `top` can donate.
  void Exploit(TrialId id, std::vector<TrialId> top,
               std::vector<Action>& actions) const {
    std::erase_if(top, [&](TrialId donor) { return !CanDonate(donor); });
    if (top.empty()) return;
    std::vector<Config> untried;
    for (const auto& [other, member] : members_) {
      if (member.live && member.scored && !member.ranked)
        untried.push_back(*member.scored->config);
    }
    for (const Action& earlier : actions) untried.push_back(earlier.config);
    Random random(
        DeriveSeed(DeriveSeed(DeriveSeed(options_.study.seed, "exploit"), id),
                   members_.at(id).sequence));
    const TrialId donor = top[random.Below(top.size())];
    actions.push_back({Action::Kind::kClone, id, donor,
                       explorer_->Explore(*members_.at(donor).saved, untried,
                                          random.Next())});
  }

  std::vector<Action> Perturb(TrialId id, bool others_waiting) const {
    const auto [top, bottom] = Split();
    std::vector<Action> actions;
    if (std::ranges::count(bottom, id) > 0) {
      Exploit(id, top, actions);
    } else if (std::ranges::count(top, id) > 0 ||
               (top.empty() && options_.quantile_fraction > 0)) {
      actions.push_back({Action::Kind::kCheckpoint, id});
    }
    const auto behind = LeastAdvancedPaused();
    if (others_waiting ||
        (behind && members_.at(*behind).time < members_.at(id).time)) {
      actions.push_back(PauseInTurn(id));
    }
    return actions;
  }

  std::vector<Action> NextRound() const {
    for (const auto& [id, member] : members_) {
      if (member.live && !member.paused) return {};
    }
    const auto [top, bottom] = Split();
    std::vector<Action> actions;
    for (const TrialId id : bottom) Exploit(id, top, actions);
    for (const auto& [id, member] : members_) {
      if (member.paused) actions.push_back({Action::Kind::kResume, id});
    }
    return actions;
  }

  // Of equals, the one that has waited longest. Else a copy could run before
  // its donor, lose, and be copied from it again, for ever.
  std::optional<TrialId> LeastAdvancedPaused() const {
    const auto place = [&](TrialId id) {
      return std::pair(members_.at(id).time, members_.at(id).pause_number);
    };
    std::optional<TrialId> least;
    for (const auto& [id, member] : members_) {
      if (member.paused && (!least || place(id) < place(*least))) least = id;
    }
    return least;
  }

  PopulationOptions options_;
  std::unique_ptr<Explorer> explorer_;
  std::map<TrialId, Member> members_;
  int64_t pauses_ = 0;
};

}  // namespace

SettingList PopulationSettings(bool with_burn_in) {
  const SettingList burn_in = {{"burn_in_period", takes::Number(0),
                                "No trial is ranked before this.",
                                Into<&PopulationOptions::burn_in>()}};
  return JoinSettings(
      {{kTimeAttr,
        {.name = "perturbation_interval",
         .type = takes::NumberAbove(0),
         .help = "How long a trial trains between two rankings.",
         .target = Into<&PopulationOptions::interval>(),
         .required = true}},
       with_burn_in ? burn_in : SettingList(),
       {{"quantile_fraction", takes::Number(0, 0.5),
         "The share of trials at the top, and at the bottom.",
         Into<&PopulationOptions::quantile_fraction>()},
        {"synch", takes::Flag(),
         "Whether all trials wait for each other at each interval.",
         Into<&PopulationOptions::synch>()}}});
}

SchedulerChoice ReadPopulation(const Field& options,
                               const SchedulerContext& context,
                               std::unique_ptr<Explorer> explorer) {
  PopulationOptions population{.study = context.study,
                               .time_attr = ReadTimeAttr(options)};
  ReadSettings(options, PopulationSettings(/*with_burn_in=*/true), population);
  return {.scheduler =
              std::make_unique<Population>(population, std::move(explorer)),
          .pauses = true,
          .needs_fixed_population = true};
}

ConfigPostprocessor::ConfigPostprocessor(const Field& options,
                                         const SchedulerContext& context)
    : admits_(context.admits),
      derive_(context.derive),
      conform_(context.conform) {
  if (const auto custom = options.Find(kCustomExploreFn.name)) {
    custom_ = ReadFunctionOption(*custom, context.functions, "functions");
  }
}

std::optional<Config> ConfigPostprocessor::Apply(const Config& donor,
                                                 Config config,
                                                 uint64_t seed) const {
  if (conform_) config = conform_(donor, std::move(config), seed);
  if (derive_) config = derive_(std::move(config));
  if (custom_) {
    config = custom_(config, seed);
    if (!config.is_object()) {
      throw Error("custom_explore_fn returned " + Quote(config) +
                  ", which is no config");
    }
    if (derive_) config = derive_(std::move(config));
  }
  if (admits_ && !admits_(config)) return std::nullopt;
  return config;
}

}  // namespace tune::internal
