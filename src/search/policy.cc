#include "search/policy.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <string>
#include <utility>
#include <vector>

#include "model/result.h"

namespace tune::internal {
namespace {

constexpr double kNever = std::numeric_limits<double>::infinity();

// Trainings may take this much longer than their pace so far says.
constexpr double kTimeMargin = 1.2;

}  // namespace

// The weighing of one question.
class TrainingPolicy::Decision {
 public:
  Decision(TrainingPolicy& policy, const PolicyQuestion& question)
      : policy_(policy), learner_(policy.learner_), question_(question) {
    if (question.result) waiting_ = question.result->trial;
    ListOptions();
    RankOptions();
    Choose();
  }

  PolicyVerdict Verdict() const {
    PolicyVerdict verdict;
    const auto add = [&](Action::Kind kind, TrialId trial, std::string reason) {
      verdict.steps.push_back({{kind, trial}, std::move(reason)});
    };
    size_t kept = 0;
    for (const Option& option : options_) {
      if (!option.trial || &option == chosen_) continue;
      const bool waits = option.trial == waiting_;
      if (chosen_ == nullptr && question_.under_way.empty() &&
          !IsAtItsEnd(option)) {
        add(Action::Kind::kStop, *option.trial, WhyNot(option));
      } else if (waits && !question_.can_pause) {
        add(Action::Kind::kStop, *option.trial,
            WhyNot(option) + ", and it cannot be paused here");
      } else if (++kept > question_.most_paused) {
        add(Action::Kind::kStop, *option.trial,
            "more promising trials fill the room for paused ones");
      } else if (waits) {
        add(Action::Kind::kPause, *option.trial, WhyNot(option));
      }
    }
    if (chosen_ == nullptr) return verdict;
    verdict.starts_trial = !chosen_->trial;
    if (chosen_->trial && chosen_->trial != waiting_)
      add(Action::Kind::kResume, *chosen_->trial, why_chosen_);
    return verdict;
  }

 private:
  // Something that could be trained next.
  struct Option {
    std::optional<TrialId> trial;  // Nothing for a new config.
    Prospect prospect;
    double start_cost = 0;
    bool fits = true;  // It can end within the time budget.
    double index = 0;
  };

  void ListOptions() {
    constexpr size_t kMostRivals = 32;
    std::vector<TrialId> trials = question_.paused;
    if (waiting_) trials.push_back(*waiting_);
    const size_t options = trials.size();
    // Those under way count only once the search draws to its end.
    if (question_.trials_left == 0 || question_.seconds_left) {
      for (const TrialId trial : question_.under_way) {
        if (trials.size() < options + kMostRivals) trials.push_back(trial);
      }
    }
    standing_ = learner_.Update(trials);
    best_expected_ = standing_.best_score;
    for (size_t i = 0; i < trials.size(); ++i) {
      const Prospect& prospect = learner_.ProspectOf(trials[i]);
      if (i < options) {
        options_.push_back({trials[i], prospect,
                            trials[i] == waiting_ ? 0 : StartCost(),
                            SecondsToSpare(trials[i]) >= 0});
      } else if (SecondsToSpare(trials[i]) >= 0) {
        best_expected_ = std::min(best_expected_, prospect.mean);
      }
    }
    const bool has_nothing = trials.empty() && standing_.best_score == kNever;
    is_closing_ =
        question_.trials_left == 0 || (SecondsToSpare({}) < 0 && !has_nothing);
    if (!is_closing_) options_.push_back({{}, ProspectOfNew(), StartCost()});
  }

  Prospect ProspectOfNew() {
    if (learner_.trial_count() >=
        policy_.candidates_after_.value_or(INT64_MAX)) {
      if (const auto& candidate = learner_.NextCandidate())
        return candidate->prospect;
    }
    return learner_.ProspectOfUnknownConfig();
  }

  // While new configs remain, something must be trained, so the price falls
  // until something may beat the best trial. After that, a tenth of the price
  // decides what is still worth training.
  void RankOptions() {
    std::vector<const Prospect*> prospects;
    std::vector<double> start_costs;
    for (const Option& option : options_) {
      prospects.push_back(&option.prospect);
      start_costs.push_back(option.start_cost);
    }
    const std::vector<double> indexes = IndexesToBeat(
        prospects, start_costs, Bar(), standing_.price,
        standing_.price * (is_closing_ ? 0.1 : kLeastShareOfPrice));
    for (size_t i = 0; i < options_.size(); ++i) options_[i].index = indexes[i];
    if (!is_closing_) AdjustIndexOfNew(options_.back());
    std::ranges::stable_sort(options_, {}, [](const Option& option) {
      return std::pair(!option.fits, option.index);
    });
  }

  void AdjustIndexOfNew(Option& option) const {
    if (!waiting_ || question_.can_pause) {
      if (learner_.trial_count() < CurveLearner::kFirstTrials)
        option.index = -kNever;
      return;
    }
    // An index assumes an endless supply. A trial that is stopped is gone for
    // good, so it need only match the best of the configs that remain, as far
    // as their first rung can tell which that is.
    const auto left = static_cast<double>(question_.trials_left);
    option.index =
        std::max(option.index, option.prospect.mean +
                                   option.prospect.stages.front().sd *
                                       NormalQuantile(0.625 / (left + 0.25)));
  }

  void Choose() {
    if (options_.empty()) return;
    const Option& first = options_.front();
    if (first.fits && (!is_closing_ || first.index < Bar())) {
      chosen_ = &first;
      why_chosen_ = is_closing_
                        ? "it may still win, and no new config will be tried"
                        : "it promises more for its cost than a new config or "
                          "any other paused trial";
    }
    ChooseLeaderIfCheap();
    ChooseBestPausedIfOverdue();
    ChooseTrialThatIsAhead();
    ChooseFurthestIfUntimed();
    ChooseLeaderIfUrgent();
    ChooseTrialAtItsEnd();
    if (chosen_ != nullptr || best_expected_ < kNever) return;
    chosen_ = &first;
    why_chosen_ = "no trial can end within the time budget, and it comes first";
  }

  // The trial that is expected to win, if it is one of the options.
  const Option* Leader() const {
    const Option* leader = nullptr;
    for (const Option& option : options_) {
      if (option.trial && option.fits &&
          option.prospect.mean <
              (leader == nullptr ? best_expected_ : leader->prospect.mean))
        leader = &option;
    }
    return leader;
  }

  // By the indexes alone, a search with no limit could put off the leader's
  // end for ever. It may be interrupted at any time, and only whole trainings
  // show how far early steps predict the end.
  void ChooseLeaderIfCheap() {
    constexpr double kShareOfSpent = 0.25;
    const Option* leader = Leader();
    if (leader == nullptr || leader == chosen_) return;
    double cost = leader->start_cost;
    for (const Stage& stage : leader->prospect.stages) cost += stage.cost;
    if (cost >= kShareOfSpent * standing_.spent) return;
    chosen_ = leader;
    why_chosen_ = "it is expected to win";
  }

  // Configs that the model did not propose are seldom expected to beat the best
  // trial, even if they would. So a search with no limit gives one more of them
  // a whole training each time that what it has spent doubles.
  void ChooseBestPausedIfOverdue() {
    constexpr int64_t kAsGoodAsEndless =
        std::numeric_limits<int64_t>::max() / 2;
    constexpr double kSpentBeforeFirst = 4;
    if (policy_.candidates_after_ || question_.seconds_left ||
        question_.trials_left < kAsGoodAsEndless)
      return;
    const auto finished = std::ranges::count_if(
        learner_.curves().trials(), [](const LearningCurves::Trial& trial) {
          return trial.end && !trial.failed;
        });
    if (standing_.spent <
        kSpentBeforeFirst * std::exp2(static_cast<double>(finished)))
      return;
    const Option* best = nullptr;
    for (const Option& option : options_) {
      if (option.trial &&
          (best == nullptr || option.prospect.mean < best->prospect.mean))
        best = &option;
    }
    if (best == nullptr ||
        std::ranges::any_of(question_.under_way, [&](TrialId trial) {
          return learner_.CurveOf(trial).time >
                 learner_.CurveOf(*best->trial).time;
        }))
      return;
    chosen_ = best;
    why_chosen_ = "another whole training is due, and it promises most";
  }

  // Only a whole training can win, so what is better already must have one.
  void ChooseTrialThatIsAhead() {
    double lowest = standing_.lowest_loss;
    for (const Option& option : options_) {
      if (lowest == kNever || !option.trial || !option.fits ||
          !(learner_.CurveOf(*option.trial).loss < lowest))
        continue;
      lowest = learner_.CurveOf(*option.trial).loss;
      chosen_ = &option;
      why_chosen_ = "it is already better than every finished trial";
    }
  }

  // Later steps may be far slower than those timed so far. So the first whole
  // training is not put off beyond a third of the time budget.
  void ChooseFurthestIfUntimed() {
    constexpr double kShareKept = 2.0 / 3;
    if (!question_.seconds_left || standing_.best_score < kNever ||
        learner_.curves().longest_time() >= learner_.EndTime() ||
        *question_.seconds_left > kShareKept * policy_.most_seconds_left_)
      return;
    const auto place = [&](const Option& option) {
      return std::pair(learner_.CurveOf(*option.trial).time,
                       -option.prospect.mean);
    };
    const Option* furthest = nullptr;
    for (const Option& option : options_) {
      if (option.trial && option.fits &&
          (furthest == nullptr || place(option) > place(*furthest)))
        furthest = &option;
    }
    if (furthest == nullptr ||
        std::ranges::any_of(question_.under_way, [&](TrialId trial) {
          return learner_.CurveOf(trial).time >= place(*furthest).first;
        }))
      return;
    chosen_ = furthest;
    why_chosen_ = "no whole training has been timed, and it has come furthest";
  }

  // A script may end at a rung without saying so. A trial that is as far as any
  // has come, and where another has ended, then only needs to be let go.
  bool IsAtItsEnd(const Option& option) const {
    const double end = policy_.unannounced_end_;
    return option.trial && end > 0 && end >= learner_.curves().longest_time() &&
           learner_.CurveOf(*option.trial).time >= end;
  }

  // A paused one waits for a free slot.
  void ChooseTrialAtItsEnd() {
    for (const Option& option : options_) {
      if (!IsAtItsEnd(option) || (waiting_ && option.trial != waiting_))
        continue;
      chosen_ = &option;
      why_chosen_ = "it seems to have had its whole training";
      return;
    }
  }

  // The trial that is expected to win must not wait so long that it cannot end.
  void ChooseLeaderIfUrgent() {
    if (!question_.seconds_left || chosen_ == nullptr) return;
    const Option* leader = Leader();
    if (leader == nullptr) return;
    const double delay =
        (chosen_->prospect.stages.front().cost + 2 * StartCost()) *
        standing_.training_time * policy_.PaceOf(chosen_->trial);
    // A trial that cannot be paused has no later chance, so it must not give
    // way unless the next one has time to be judged too.
    const bool is_last_chance = leader->trial == waiting_ &&
                                !question_.can_pause &&
                                SecondsToSpare({}) < 2 * kTimeMargin * delay;
    if (is_last_chance || SecondsToSpare(leader->trial) < kTimeMargin * delay) {
      chosen_ = leader;
      why_chosen_ =
          "it is expected to win, and must go on now to end within the time "
          "budget";
    }
  }

  // The score that is to be beaten.
  double Bar() const {
    return is_closing_ ? best_expected_ : standing_.best_score;
  }

  // Times below a second are mostly noise, and would make quick runs differ.
  double StartCost() const {
    const double training_s = standing_.training_time * policy_.PaceOf({});
    return question_.pause_s > 1 && training_s > 0
               ? question_.pause_s / training_s
               : kUsualStartCost;
  }

  // What would be left of the time budget if the trial, or a new one, were
  // trained to its end from now.
  double SecondsToSpare(std::optional<TrialId> trial) const {
    if (!question_.seconds_left) return kNever;
    const double end = standing_.best_score < kNever
                           ? learner_.curves().longest_time()
                           : learner_.EndTime().value_or(0);
    const double start_s = trial && trial == waiting_ ? 0 : question_.pause_s;
    return *question_.seconds_left -
           kTimeMargin * (policy_.SecondsUntil(end, trial) + start_s);
  }

  std::string WhyNot(const Option& option) const {
    if (!option.fits) return "it could not end within the time budget";
    if (chosen_ == nullptr) return "it is unlikely to beat the best trial";
    if (chosen_->trial) {
      return fmt::format("trial {} promises more for its cost",
                         *chosen_->trial);
    }
    return chosen_->index == -kNever
               ? "there are too few trials to compare it with"
               : "a new config promises more for its cost";
  }

  const TrainingPolicy& policy_;
  CurveLearner& learner_;
  const PolicyQuestion& question_;
  std::optional<TrialId> waiting_;
  Standing standing_;
  // The best final score of a trial that has ended, or is under way.
  double best_expected_ = kNever;
  bool is_closing_ = false;      // No new config will be tried.
  std::vector<Option> options_;  // Once ranked, the best first.
  const Option* chosen_ = nullptr;
  std::string why_chosen_;
};

TrainingPolicy::TrainingPolicy(std::shared_ptr<const Space> space,
                               const Study& study, const PolicyRules& rules)
    : study_(study),
      rules_(rules),
      learner_(std::make_shared<const Encoding>(std::move(space)), study,
               rules) {}

void TrainingPolicy::Observe(const Fact& fact) {
  if (fact.ended_by == EndedBy::kFinished && !records_[fact.trial].done) {
    unannounced_end_ =
        std::max(unannounced_end_, learner_.CurveOf(fact.trial).time);
  }
  if (fact.kind != Fact::Kind::kResult) return learner_.Observe(fact);
  const size_t marks = learner_.CurveOf(fact.trial).marks.size();
  const double before = learner_.CurveOf(fact.trial).time;
  learner_.Observe(fact);
  const double time = learner_.CurveOf(fact.trial).time;
  Record& record = records_[fact.trial];
  record.at_rung = time > before && time >= NextRung(before);
  record.done = fact.result.done;
  if (time == before) return;
  const Result& result = fact.result;
  const double seconds =
      result.time_total_s -
      std::exchange(record.time_total_s, result.time_total_s);
  const auto add_to = [&](Pace& pace) {
    pace.seconds += std::max(0.0, seconds);
    pace.time += time - before;
  };
  if (std::exchange(record.attempt, result.attempt) != result.attempt)
    return add_to(pace_of_starts_);
  add_to(record.pace);
  add_to(pace_);
  Stretch& stretch =
      stretches_.try_emplace(marks, Stretch{before, time}).first->second;
  stretch.from = std::min(stretch.from, before);
  stretch.to = std::max(stretch.to, time);
  add_to(stretch.pace);
}

// Until a training's length is known, any mark may turn out to be a rung.
double TrainingPolicy::NextRung(double time) const {
  constexpr double kBeyondNextMark = 9;
  const LearningCurves& curves = learner_.curves();
  return curves.NextRung(time, learner_.EndTime().value_or(
                                   kBeyondNextMark * curves.longest_time()));
}

double TrainingPolicy::PaceOf(std::optional<TrialId> trial) const {
  const auto found = trial ? records_.find(*trial) : records_.end();
  const Pace own = found == records_.end() ? Pace() : found->second.pace;
  for (const Pace& pace : {own, pace_, pace_of_starts_}) {
    if (pace.time > 0) return pace.seconds / pace.time;
  }
  return 0;
}

TrainingPolicy::Pace TrainingPolicy::UsualPace(double from, double to) const {
  Pace usual;
  for (const auto& [marks, stretch] : stretches_) {
    const double until = std::min(to, stretch.to);
    const double time = until - std::max(from, stretch.from);
    if (time <= 0) continue;
    usual.seconds += time * stretch.pace.seconds / stretch.pace.time;
    usual.time += time;
    from = until;
  }
  return usual;
}

// A trial is taken to stay as much slower or faster than others as it has been.
double TrainingPolicy::SecondsUntil(double end,
                                    std::optional<TrialId> trial) const {
  const double time = trial ? learner_.CurveOf(*trial).time : 0;
  const Pace behind = UsualPace(0, time);
  const Pace ahead = UsualPace(time, end);
  const auto record = trial ? records_.find(*trial) : records_.end();
  const bool is_timed = record != records_.end() &&
                        record->second.pace.time > 0 && behind.seconds > 0;
  const double slowness =
      is_timed ? PaceOf(trial) * behind.time / behind.seconds : 1;
  return slowness * ahead.seconds + (end - time - ahead.time) * PaceOf(trial);
}

std::optional<double> TrainingPolicy::HorizonIfNotDue(
    const Result& result) const {
  const double reached = learner_.CurveOf(result.trial).time;
  const auto time = NumberOf(result, rules_.time_attr, study_);
  // After a crash it repeats steps, and is judged where it had come to.
  if (time && *time < reached) return reached;
  if (!records_.at(result.trial).at_rung || !learner_.EndTime())
    return NextRung(reached);
  return std::nullopt;
}

PolicyVerdict TrainingPolicy::Decide(const PolicyQuestion& question) {
  most_seconds_left_ =
      std::max(most_seconds_left_, question.seconds_left.value_or(0));
  if (!question.result) {
    if (learner_.EndTime() && learner_.curves().entries() > 0)
      return Decision(*this, question).Verdict();
    // A rerun has taken `max_t` away, or nothing has been reported.
    if (question.paused.empty()) return {.starts_trial = true};
    return {{{{Action::Kind::kResume, question.paused.front()},
              "the length of a training is not known yet"}}};
  }
  const Result& result = *question.result;
  if (result.objective && std::isnan(*result.objective)) {
    return {{{{Action::Kind::kStop, result.trial},
              fmt::format("its {} is not a number", study_.metric)}}};
  }
  if (const auto horizon = HorizonIfNotDue(result))
    return {.horizon = *horizon};
  PolicyVerdict verdict = Decision(*this, question).Verdict();
  verdict.horizon = NextRung(learner_.CurveOf(result.trial).time);
  return verdict;
}

}  // namespace tune::internal
