#ifndef TUNE_GP_GITTINS_H_
#define TUNE_GP_GITTINS_H_

#include <vector>

namespace tune::internal {

// A stretch of a trial's training, after which it may be dropped.
struct Stage {
  double sd = 0;    // Of the change in its expected final score.
  double cost = 0;  // Above 0.
};

// The Gittins index of a trial whose expected final score is 0, where lower
// scores are better and a unit of cost is worth `price` in score. It is the
// score to beat at which going on, with the option to drop the trial after any
// stage, just pays for itself (Weitzman, 1979; Dumitriu, Tetali and Winkler,
// 2003). To train whatever has the lowest index is optimal if trials are
// independent. Exact for one stage. For more it errs on the low side, most
// where a stage reveals little. That favours young trials, whose changes in
// rank have heavier tails than a normal model gives them.
double GittinsIndex(const std::vector<Stage>& stages, double price);

}  // namespace tune::internal

#endif  // TUNE_GP_GITTINS_H_
