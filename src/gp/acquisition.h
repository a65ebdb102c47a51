#ifndef TUNE_GP_ACQUISITION_H_
#define TUNE_GP_ACQUISITION_H_

namespace tune::internal {

// The logarithm of E[max(best - y, 0)] for a normal y with sd > 0. It keeps a
// slope far from `best`, where the expectation itself rounds to 0 (Ament et
// al., 2023).
double LogExpectedImprovement(double mean, double sd, double best);

}  // namespace tune::internal

#endif  // TUNE_GP_ACQUISITION_H_
