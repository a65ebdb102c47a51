#ifndef TUNE_SPACE_WEIGHTS_H_
#define TUNE_SPACE_WEIGHTS_H_

#include <cstddef>
#include <vector>

#include "base/field.h"

namespace tune::internal {

// The odds of a choice's options. Each option owns a stretch of [0, 1] that is
// as long as its share of the draws.
class Weights {
 public:
  // Throws InputError unless `list` has a number above 0 for each option.
  Weights(const Field& list, size_t options);

  double ShareOf(size_t option) const {
    return edges_[option + 1] - edges_[option];
  }
  double MiddleOf(size_t option) const {
    return edges_[option] + ShareOf(option) / 2;
  }
  // The option that owns `unit`.
  size_t OptionAt(double unit) const;

 private:
  std::vector<double> edges_ = {0};  // Rising from 0 to 1.
};

}  // namespace tune::internal

#endif  // TUNE_SPACE_WEIGHTS_H_
