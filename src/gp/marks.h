#ifndef TUNE_GP_MARKS_H_
#define TUNE_GP_MARKS_H_

#include <cmath>

namespace tune::internal {

// The times at which trials are compared: that of the experiment's first
// result, and then 3, 9, 27 and so on times that. They do not depend on how
// long a training is, which a rerun may change.
class Marks {
 public:
  explicit Marks(double first) : first_(first) {}

  double TimeOf(int mark) const { return first_ * std::pow(3, mark); }

  // How many marks a trial has passed at `time`.
  int CountAt(double time) const {
    int count = 0;
    while (count < kMostMarks && TimeOf(count) <= time) ++count;
    return count;
  }

  // The marks in [FirstRung, EndOfRungs) are the rungs of a training that ends
  // at `end_time`. To reach an earlier one costs less than to start a trial,
  // and a later one leaves too little to save.
  int FirstRung(double end_time) const { return CountAt(end_time / 150); }
  int EndOfRungs(double end_time) const { return CountAt(end_time / 1.5); }

 private:
  static constexpr int kMostMarks = 64;

  double first_;
};

}  // namespace tune::internal

#endif  // TUNE_GP_MARKS_H_
