#ifndef TUNE_FOLLOW_LOSS_SUMMARY_H_
#define TUNE_FOLLOW_LOSS_SUMMARY_H_

#include <map>
#include <optional>
#include <string>

#include "model/entry.h"

namespace tune::internal {

// Gathers lost steps into few lines, however many trials lose some, and however
// often. The Console owns it. It reads no clock.
class LossSummary {
 public:
  void Add(const StepsLost& lost);
  // A line on all that was added since the last one. The first few lines come
  // at once, and later ones once a minute, or if this `is_last`.
  std::optional<std::string> TakeLine(double now, bool is_last);

 private:
  std::map<TrialId, StepsLost> untold_;
  int lines_ = 0;
  double told_at_ = 0;
};

}  // namespace tune::internal

#endif  // TUNE_FOLLOW_LOSS_SUMMARY_H_
