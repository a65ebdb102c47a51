#include "gp/learning_curves.h"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <limits>
#include <numeric>
#include <utility>

namespace tune::internal {
namespace {

constexpr double kWorstLoss = std::numeric_limits<double>::infinity();
constexpr int kNoMark = std::numeric_limits<int>::max();

// A trial at one rung.
struct Entrant {
  size_t trial = 0;
  double loss = 0;
  double fall = 0;    // Of its loss since the mark before, unless it has ended.
  double before = 0;  // Its score at the rung below.
  double score = 0;
};

// Sorts by where each loss would be if it fell as much again, so that a trial
// which is learning passes one which is stuck. Large losses fall the most, so
// no credit exceeds the interquartile range.
void SortByPromise(std::vector<Entrant>& entrants) {
  std::ranges::stable_sort(entrants, {}, &Entrant::loss);
  const double range = entrants[entrants.size() * 3 / 4].loss -
                       entrants[entrants.size() / 4].loss;
  if (!std::isfinite(range)) return;
  for (Entrant& entrant : entrants)
    entrant.loss -= std::min(range, entrant.fall);
  std::ranges::stable_sort(entrants, {}, &Entrant::loss);
}

// Only the better trials reach a rung, so their ranks among themselves would
// understate them. Each score is instead taken to be `correlation` times the
// one before, plus noise. That gives the spread of the new scores, which are
// then dealt out by rank.
void ScoreRung(double correlation, std::vector<Entrant>& entrants) {
  SortByPromise(entrants);
  const auto count = static_cast<double>(entrants.size());
  std::vector<double> ladder;
  ladder.reserve(entrants.size());
  for (const Entrant& entrant : entrants)
    ladder.push_back(correlation * entrant.before);
  std::ranges::sort(ladder);
  const double mean = std::reduce(ladder.begin(), ladder.end()) / count;
  double kept = 0;
  for (const double score : ladder)
    kept += (score - mean) * (score - mean) / count;
  const double widening =
      std::sqrt(kept + 1 - correlation * correlation) - std::sqrt(kept);
  for (size_t i = 0; i < ladder.size(); ++i) {
    ladder[i] += widening * NormalQuantile((static_cast<double>(i) + 0.625) /
                                           (count + 0.25));
  }
  for (size_t first = 0, last = 0; first < entrants.size(); first = last) {
    const double loss = entrants[first].loss;
    double sum = 0;
    while (last < entrants.size() && entrants[last].loss == loss)
      sum += ladder[last++];
    double shared = sum / static_cast<double>(last - first);
    // A failure is poor even with nothing to compare it to.
    if (loss == kWorstLoss) shared = std::max(shared, 1.0);
    for (size_t i = first; i < last; ++i) entrants[i].score = shared;
  }
}

// Trials may end by themselves on the way to a rung. A part of an imagined one
// does not, which decides until real ones have come so far.
void AddRung(const std::vector<LearningCurves::Trial>& trials, int mark,
             double time, int64_t entries, RungScores& table) {
  const bool is_first = table.times.empty();
  const double from = is_first ? 0 : table.times.back();
  double count = 0.25;
  double length = count * (time - from);
  double survivors = count;
  for (const LearningCurves::Trial& trial : trials) {
    if (mark < std::ssize(trial.marks) && trial.marks[mark].serial < entries) {
      ++count;
      ++survivors;
      length += time - from;
    } else if (trial.end && trial.end->serial < entries && !trial.failed &&
               trial.time > from) {
      ++count;
      length += std::min(trial.time, time) - from;
    }
  }
  const double alive = is_first ? 1 : table.alive.back();
  const double spent = is_first ? 0 : table.spent.back();
  table.times.push_back(time);
  table.spent.push_back(spent + alive * length / count);
  table.alive.push_back(alive * survivors / count);
}

}  // namespace

void LearningCurves::AddTrial(Vector point) {
  trials_.push_back({std::move(point)});
}

void LearningCurves::AddResult(int64_t trial, double time, double loss) {
  Trial& curve = trials_.at(trial);
  if (!std::isfinite(time) || time <= curve.time) return;
  if (!marks_) marks_.emplace(time);
  curve.time = time;
  curve.loss = std::isnan(loss) ? kWorstLoss : loss;
  curve.lowest_loss = std::min(curve.lowest_loss, curve.loss);
  longest_time_ = std::max(longest_time_, time);
  while (marks_->CountAt(time) > std::ssize(curve.marks))
    curve.marks.push_back({curve.loss, entries_++});
}

void LearningCurves::Finish(int64_t trial) {
  Trial& curve = trials_.at(trial);
  curve.failed = curve.loss == kWorstLoss;
  curve.end = {curve.loss, entries_++};
}

void LearningCurves::Fail(int64_t trial) {
  Trial& curve = trials_.at(trial);
  curve.failed = true;
  curve.end = {kWorstLoss, entries_++};
}

void LearningCurves::Reopen(int64_t trial) {
  Trial& curve = trials_.at(trial);
  curve.failed = false;
  curve.end.reset();
}

double LearningCurves::NextRung(double time, double end_time) const {
  if (!marks_) return 0;
  const int next = std::max(marks_->CountAt(time), marks_->FirstRung(end_time));
  return next < marks_->EndOfRungs(end_time)
             ? marks_->TimeOf(next)
             : std::numeric_limits<double>::infinity();
}

RungScores LearningCurves::Score(double end_time, int64_t entries) const {
  const int first = marks_ ? marks_->FirstRung(end_time) : 0;
  const int last = marks_ ? marks_->EndOfRungs(end_time) : 0;
  RungScores table;
  for (int mark = first; marks_ && mark < last; ++mark)
    AddRung(trials_, mark, marks_->TimeOf(mark), entries, table);
  AddRung(trials_, kNoMark, end_time, entries, table);

  table.scores.resize(trials_.size());
  for (int mark = first; mark <= last; ++mark) {
    const size_t rung = mark - first;
    std::vector<Entrant> entrants;
    for (size_t i = 0; i < trials_.size(); ++i) {
      const Trial& trial = trials_[i];
      if (table.scores[i].size() < rung) continue;
      const bool passed = mark < last && mark < std::ssize(trial.marks);
      // A failure counts once, at the first rung that it did not reach.
      if (!passed && trial.failed && rung > 0 && mark > std::ssize(trial.marks))
        continue;
      const std::optional<Entry> entry = passed ? trial.marks[mark] : trial.end;
      if (!entry || entry->serial >= entries) continue;
      const double fall =
          passed && mark > 0 ? trial.marks[mark - 1].loss - entry->loss : 0;
      entrants.push_back({i, entry->loss,
                          std::isfinite(fall) ? std::max(fall, 0.0) : 0,
                          rung > 0 ? table.scores[i].back() : 0});
    }
    if (entrants.empty()) break;
    ScoreRung(rung == 0 ? 0
                        : std::exp(-PriorDecorrelation(table.spent[rung - 1],
                                                       table.spent[rung],
                                                       table.spent.back())),
              entrants);
    for (const Entrant& entrant : entrants)
      table.scores[entrant.trial].push_back(entrant.score);
  }
  return table;
}

// Half of a training then has a correlation of 0.9 with its end, and a tenth
// about 0.5. That is what the better trials show, and only they are in doubt.
double PriorDecorrelation(double earlier, double later, double end) {
  const auto until_end = [&](double time) {
    return 0.22 * std::pow(std::log(end / time), 1.5);
  };
  return until_end(earlier) - until_end(later);
}

// Formula 26.2.23 of Abramowitz and Stegun (1964).
double NormalQuantile(double probability) {
  if (probability == 0.5) return 0;
  const double t =
      std::sqrt(-2 * std::log(std::min(probability, 1 - probability)));
  const double size =
      t - (2.515517 + t * (0.802853 + t * 0.010328)) /
              (1 + t * (1.432788 + t * (0.189269 + t * 0.001308)));
  return probability < 0.5 ? -size : size;
}

}  // namespace tune::internal
