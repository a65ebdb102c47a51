#include "schedule/median.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <map>
#include <numeric>
#include <set>
#include <utility>

#include "model/result.h"
#include "schedule/interval_index.h"
#include "schedule/options.h"

namespace tune::internal {
namespace {

// The values of MedianSettings.
struct MedianOptions {
  Study study;
  std::string time_attr;
  double grace_period = 1;
  int64_t min_samples_required = 3;
  std::optional<double> min_time_slice = std::nullopt;
  bool hard_stop = true;
};

// The least number, from -infinity to infinity, of which `holds` is true. It
// must be true of all greater ones too.
template <typename Predicate>
double LeastNumberThat(Predicate holds) {
  // The bits of a positive double sort as it does.
  const auto number = [](int64_t key) {
    return key < 0 ? -std::bit_cast<double>(-key) : std::bit_cast<double>(key);
  };
  auto high = std::bit_cast<int64_t>(HUGE_VAL);
  int64_t low = -high - 1;
  while (low + 1 < high) {
    const int64_t middle = std::midpoint(low, high);
    (holds(number(middle)) ? high : low) = middle;
  }
  return number(high);
}

// Stops or pauses a trial whose best score is below the median of its peers'
// running averages. Its peers are the other trials that have come as far.
class MedianRule : public Scheduler {
 public:
  explicit MedianRule(MedianOptions options) : options_(std::move(options)) {}

  void Observe(const Fact& fact) override {
    Curve& curve = curves_[fact.trial];
    const bool decided = fact.kind == Fact::Kind::kDecision;
    if (fact.kind == Fact::Kind::kResult) {
      const bool yielded = yielders_.erase({curve.time, fact.trial}) > 0;
      Extend(curve, fact.result);
      if (yielded) yielders_.emplace(curve.time, fact.trial);
    } else if (decided && fact.action.kind == Action::Kind::kPause) {
      curve.paused_at = curve.time;
      curve.lost |= HasEnoughPeers(curve);
    } else if (fact.kind == Fact::Kind::kTrialPaused) {
      if (curve.lost) {
        losers_.insert(fact.trial);
      } else {
        yielders_.emplace(curve.time, fact.trial);
      }
    } else if ((decided && fact.action.kind == Action::Kind::kResume) ||
               fact.kind == Fact::Kind::kTrialFinished ||
               fact.kind == Fact::Kind::kTrialFailed) {
      losers_.erase(fact.trial);
      yielders_.erase({curve.time, fact.trial});
    }
  }

  std::vector<Action> Decide(const Occasion& occasion) const override {
    if (occasion.result == nullptr) return Resumption(occasion.more_trials);
    const TrialId id = occasion.result->trial;
    const Curve& curve = curves_.at(id);
    if (!occasion.result->objective || curve.lost ||
        curve.time < options_.grace_period)
      return {};
    if (!HasEnoughPeers(curve)) {
      const bool yields =
          options_.min_time_slice &&
          curve.time - curve.paused_at > *options_.min_time_slice &&
          (occasion.others_waiting || IsAheadOfAYielder(curve));
      // This pause is no verdict, so the trial may win if the run ends.
      if (yields)
        return {{.kind = Action::Kind::kPause, .trial = id, .at_bound = true}};
    } else if (IsBelowMedian(curve)) {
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
  // What a trial's results so far add up to.
  struct Curve {
    double time = -INFINITY;  // The latest.
    std::optional<double> best;
    // Of the scores from the grace period on.
    double sum = 0;
    int64_t count = 0;
    double paused_at = 0;
    bool lost = false;  // It was paused for its score, and is judged no more.

    std::optional<double> average() const {
      if (count == 0 || std::isnan(sum)) return std::nullopt;
      return sum / static_cast<double>(count);
    }
  };

  void Extend(Curve& curve, const Result& result) {
    const auto time = TimeOf(result, options_.time_attr, options_.study);
    if (!time) return;
    const double until = std::max(curve.time, *time);
    // The old average lasts until this result.
    if (const auto average = curve.average()) {
      if (curve.time < INFINITY) averages_.Add(JustAfter(curve.time), *average);
      averages_.Remove(until, *average);
    }
    curve.time = until;
    const auto score = ScoreOf(result, options_.study);
    if (score && !std::isnan(*score)) {
      curve.best = std::max(*score, curve.best.value_or(*score));
      if (*time >= options_.grace_period) {
        curve.sum += *score;
        ++curve.count;
      }
    }
    // The trial is no peer of those that have come further.
    if (const auto average = curve.average()) {
      averages_.Add(until, *average);
      if (until < INFINITY) averages_.Remove(JustAfter(until), *average);
    }
  }

  static double JustAfter(double time) {
    return std::nextafter(time, HUGE_VAL);
  }

  // The peers whose average, at the curve's time, is at most `limit`.
  int64_t CountPeers(const Curve& curve, double limit = INFINITY) const {
    const auto own = curve.average();
    return averages_.CountAtMost(curve.time, limit) -
           (own && *own <= limit ? 1 : 0);
  }

  bool HasEnoughPeers(const Curve& curve) const {
    return CountPeers(curve) >= options_.min_samples_required;
  }

  bool IsBelowMedian(const Curve& curve) const {
    if (!curve.best) return true;
    const int64_t peers = CountPeers(curve);
    const int64_t matched = CountPeers(curve, *curve.best);
    if (2 * matched != peers) return 2 * matched < peers;
    // It lies between the two middle averages, whose mean is the median.
    const auto nth = [&](int64_t n) {
      return LeastNumberThat(
          [&](double limit) { return CountPeers(curve, limit) >= n; });
    };
    return *curve.best < (nth(matched) + nth(matched + 1)) / 2;
  }

  bool IsAheadOfAYielder(const Curve& curve) const {
    return !yielders_.empty() && yielders_.begin()->first < curve.time;
  }

  // The least advanced of those that yielded, unless it still lacks peers and a
  // new trial can be one. Losers come after all others.
  std::vector<Action> Resumption(bool more_trials) const {
    if (!yielders_.empty()) {
      const TrialId id = yielders_.begin()->second;
      if (!more_trials || HasEnoughPeers(curves_.at(id)))
        return {{Action::Kind::kResume, id}};
    }
    if (more_trials || losers_.empty()) return {};
    return {{Action::Kind::kResume, *losers_.begin()}};
  }

  MedianOptions options_;
  std::map<TrialId, Curve> curves_;
  IntervalIndex averages_;  // Each trial's, at every time that it has reached.
  // Paused for want of peers, by their time; and paused for their score.
  std::set<std::pair<double, TrialId>> yielders_;
  std::set<TrialId> losers_;
};

}  // namespace

SettingList MedianSettings() {
  return {kTimeAttr,
          {"grace_period", takes::Number(0), "No trial is judged before this.",
           Into<&MedianOptions::grace_period>()},
          {"min_samples_required", takes::Integer(1),
           "The fewest peers to judge by.",
           Into<&MedianOptions::min_samples_required>()},
          {"min_time_slice", takes::Number(0),
           "How long a trial runs before it yields its slot.",
           Into<&MedianOptions::min_time_slice>()},
          {"hard_stop", takes::Flag(), "Stop losers, in place of pausing them.",
           Into<&MedianOptions::hard_stop>()}};
}

SchedulerChoice ReadMedian(const Field& options,
                           const SchedulerContext& context) {
  MedianOptions median{.study = context.study,
                       .time_attr = ReadTimeAttr(options)};
  ReadSettings(options, MedianSettings(), median);
  return {.scheduler = std::make_unique<MedianRule>(median),
          .pauses = !median.hard_stop || median.min_time_slice.has_value()};
}

}  // namespace tune::internal
