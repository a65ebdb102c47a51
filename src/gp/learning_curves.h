// Trials' losses over their training, as the model of curves takes them.
#ifndef TUNE_GP_LEARNING_CURVES_H_
#define TUNE_GP_LEARNING_CURVES_H_

#include <cstdint>
#include <limits>
#include <optional>
#include <vector>

#include "gp/kernel.h"
#include "gp/marks.h"

namespace tune::internal {

// How trials rank at each rung, the last of which is the end of the training.
struct RungScores {
  // For each rung: its time; how much of that a trial is expected to use, as it
  // may end by itself before; and the share of trials that do not.
  std::vector<double> times;
  std::vector<double> spent;
  std::vector<double> alive;
  // For each trial, at each rung that it has reached: about the normal score
  // that it would have there, had all trials come so far. Lower is better. A
  // trial that has ended keeps its loss at all later rungs.
  std::vector<std::vector<double>> scores;
};

// Keeps each trial's loss at the marks that it has passed. Trials are numbered
// from 0. Time is in any unit, and a loss that is NaN counts as the worst.
class LearningCurves {
 public:
  // A loss, and how many had been kept before it.
  struct Entry {
    double loss = 0;
    int64_t serial = 0;
  };

  struct Trial {
    Vector point;
    std::vector<Entry> marks = {};
    std::optional<Entry> end = std::nullopt;
    bool failed = false;
    double time = 0;  // Of its last result, as is `loss`.
    double loss = std::numeric_limits<double>::infinity();
    double lowest_loss = std::numeric_limits<double>::infinity();
  };

  // `point` is as MaternKernel takes it.
  void AddTrial(Vector point);
  // Ignored unless `time` is above 0 and the trial's last.
  void AddResult(int64_t trial, double time, double loss);
  // It has had its whole training. Not for a trial that was cut short.
  void Finish(int64_t trial);
  void Fail(int64_t trial);
  void Reopen(int64_t trial);

  const std::vector<Trial>& trials() const { return trials_; }
  int64_t entries() const { return entries_; }
  double longest_time() const { return longest_time_; }

  // The time of the rung that follows `time`, or infinity if the training ends
  // first. 0 until there is a result.
  double NextRung(double time, double end_time) const;

  // By the first `entries` losses, for a training that ends at `end_time`.
  RungScores Score(double end_time, int64_t entries) const;

 private:
  std::vector<Trial> trials_;
  std::optional<Marks> marks_;
  int64_t entries_ = 0;
  double longest_time_ = 0;
};

// Before any evidence, minus the logarithm of the correlation between trials'
// scores at two times of a training that lasts until `end`.
double PriorDecorrelation(double earlier, double later, double end);

// The inverse of the standard normal distribution function, to 5e-4.
double NormalQuantile(double probability);

}  // namespace tune::internal

#endif  // TUNE_GP_LEARNING_CURVES_H_
