// A search whose results are as much luck as merit.
#ifndef TUNE_SIMULATOR_LIB_LUCK_H_
#define TUNE_SIMULATOR_LIB_LUCK_H_

#include <cstdint>

#include "model/rules.h"

namespace tune::internal::sim {

// How such a search went.
struct NoisySearch {
  double regret = 0;  // By how much the best config truly beats the winner.
  int64_t runs = 0;
};

// Of 40 configs, whose true values and noise are both standard normal.
NoisySearch SearchUnderNoise(RepeatRules repeats, uint64_t slots,
                             uint64_t seed);

}  // namespace tune::internal::sim

#endif  // TUNE_SIMULATOR_LIB_LUCK_H_
