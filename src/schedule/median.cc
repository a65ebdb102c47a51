#include "schedule/median.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <set>

#include "model/result.h"
#include "schedule/options.h"

namespace tune::internal {
namespace {

struct MedianOptions {
  Study study;
  std::string time_attr;
  double grace_period = 1;
  int64_t min_samples_required = 3;
  std::optional<double> min_time_slice = std::nullopt;
  bool hard_stop = true;
};

double MedianOf(std::vector<double> values) {
  const auto upper = values.begin() + std::ssize(values) / 2;
  std::ranges::nth_element(values, upper);
  if (values.size() % 2 == 1) return *upper;
  return (*std::max_element(values.begin(), upper) + *upper) / 2;
}

class MedianRule : public Scheduler {
 public:
  explicit MedianRule(MedianOptions options) : options_(std::move(options)) {}

  void Observe(const Fact& fact) override {
    Curve& curve = curves_[fact.trial];
    const bool decided = fact.kind == Fact::Kind::kDecision;
    if (fact.kind == Fact::Kind::kResult) {
      Extend(curve, fact.result);
    } else if (decided && fact.action.kind == Action::Kind::kPause) {
      curve.paused_at = curve.time;
      curve.lost |= HasEnoughPeers(fact.trial);
    } else if (fact.kind == Fact::Kind::kTrialPaused) {
      (curve.lost ? losers_ : yielders_).insert(fact.trial);
    } else if ((decided && fact.action.kind == Action::Kind::kResume) ||
               fact.kind == Fact::Kind::kTrialFinished ||
               fact.kind == Fact::Kind::kTrialFailed) {
      losers_.erase(fact.trial);
      yielders_.erase(fact.trial);
    }
  }

  std::vector<Action> Decide(const Occasion& occasion) const override {
    if (occasion.result == nullptr) return Resumption(occasion.more_trials);
    const TrialId id = occasion.result->trial;
    const Curve& curve = curves_.at(id);
    if (!occasion.result->objective || curve.lost ||
        curve.time < options_.grace_period)
      return {};
    std::vector<double> averages = PeerAverages(id);
    if (std::ssize(averages) < options_.min_samples_required) {
      const bool yields =
          options_.min_time_slice &&
          curve.time - curve.paused_at > *options_.min_time_slice &&
          (occasion.others_waiting || IsAheadOfAYielder(curve));
      if (yields) return {{Action::Kind::kPause, id}};
    } else if (!curve.best || *curve.best < MedianOf(std::move(averages))) {
      return {{options_.hard_stop ? Action::Kind::kStop : Action::Kind::kPause,
               id}};
    }
    return {};
  }

  std::optional<Horizon> HorizonOf(TrialId id) const override {
    if (curves_.at(id).lost) return Horizon();
    return Horizon{options_.time_attr, options_.grace_period};
  }

 private:
  struct Total {
    double time = 0;
    double sum = 0;  // Of the scores from the grace period up to `time`.
  };

  struct Curve {
    double time = -INFINITY;  // The latest.
    std::optional<double> best;
    std::vector<Total> totals;
    double paused_at = 0;
    bool lost = false;  // It was paused for its score, and is judged no more.
  };

  void Extend(Curve& curve, const Result& result) const {
    const auto time = TimeOf(result, options_.time_attr, options_.study);
    if (!time) return;
    curve.time = std::max(curve.time, *time);
    const auto score = ScoreOf(result, options_.study);
    if (!score || std::isnan(*score)) return;
    curve.best = std::max(*score, curve.best.value_or(*score));
    if (*time < options_.grace_period) return;
    curve.totals.push_back(
        {curve.time,
         *score + (curve.totals.empty() ? 0 : curve.totals.back().sum)});
  }

  std::vector<double> PeerAverages(TrialId id) const {
    const double time = curves_.at(id).time;
    std::vector<double> averages;
    for (const auto& [other, peer] : curves_) {
      if (other == id || peer.time < time) continue;
      const auto count =
          std::ranges::upper_bound(peer.totals, time, {}, &Total::time) -
          peer.totals.begin();
      if (count == 0 || std::isnan(peer.totals[count - 1].sum)) continue;
      averages.push_back(peer.totals[count - 1].sum /
                         static_cast<double>(count));
    }
    return averages;
  }

  bool HasEnoughPeers(TrialId id) const {
    return std::ssize(PeerAverages(id)) >= options_.min_samples_required;
  }

  bool IsAheadOfAYielder(const Curve& curve) const {
    return std::ranges::any_of(yielders_, [&](TrialId id) {
      return curves_.at(id).time < curve.time;
    });
  }

  // The least advanced of those that yielded, unless it still lacks peers and a
  // new trial can be one. Losers come after all others.
  std::vector<Action> Resumption(bool more_trials) const {
    if (!yielders_.empty()) {
      const TrialId id = std::ranges::min(
          yielders_, {}, [&](TrialId other) { return curves_.at(other).time; });
      if (!more_trials || HasEnoughPeers(id))
        return {{Action::Kind::kResume, id}};
    }
    if (more_trials || losers_.empty()) return {};
    return {{Action::Kind::kResume, *losers_.begin()}};
  }

  MedianOptions options_;
  std::map<TrialId, Curve> curves_;
  std::set<TrialId> yielders_;  // Paused, as are the losers.
  std::set<TrialId> losers_;
};

}  // namespace

SchedulerChoice ReadMedian(const Field& options,
                           const SchedulerSetting& setting) {
  options.AllowKeys({"type", "time_attr", "grace_period",
                     "min_samples_required", "min_time_slice", "hard_stop"});
  MedianOptions median{.study = setting.study,
                       .time_attr = ReadTimeAttr(options),
                       .hard_stop = ReadFlag(options, "hard_stop", true)};
  if (const auto grace = options.Find("grace_period"))
    median.grace_period = grace->NumberIn(0);
  if (const auto samples = options.Find("min_samples_required"))
    median.min_samples_required = samples->Integer(1);
  if (const auto slice = options.Find("min_time_slice"))
    median.min_time_slice = slice->NumberIn(0);
  return {.scheduler = std::make_unique<MedianRule>(median),
          .pauses = !median.hard_stop || median.min_time_slice.has_value()};
}

}  // namespace tune::internal
