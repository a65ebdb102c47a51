// Upper confidence bounds for a function that drifts with time (Bogunovic et
// al., "Time-Varying Gaussian Process Bandit Optimization", 2016).
#ifndef TUNE_GP_BANDIT_H_
#define TUNE_GP_BANDIT_H_

#include <cstdint>
#include <vector>

namespace tune::internal {

// A setting of the controls, each in [0, 1].
using Arm = std::vector<double>;

// What a reward depends on besides the arm: when it is pulled, and the score at
// that time. Any finite numbers.
struct Context {
  double time = 0;
  double level = 0;
};

// One try of an arm, and what it earned.
struct Pull {
  Context context;
  Arm arm;
  double reward = 0;
};

// Some hundreds of arms, the most promising first. Takes at least one pull, and
// costs O(pulls^3). `pending` arms are being tried already.
std::vector<Arm> RankArms(std::vector<Pull> pulls, Context now,
                          const std::vector<Arm>& pending, uint64_t seed);

}  // namespace tune::internal

#endif  // TUNE_GP_BANDIT_H_
