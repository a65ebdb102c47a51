// Prints the regret that each form of `repeats` leaves, on the simulator.
// Usage: luck_bench [SEARCHES]
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <utility>

#include "simulator/lib/luck.h"

int main(int argc, char** argv) {
  using tune::internal::RepeatRules;
  const int searches = argc > 1 ? std::atoi(argv[1]) : 500;
  for (const auto& [repeats, slots] : {std::pair(RepeatRules{1, 1}, 1),
                                       {{3, 3}, 1},
                                       {{8, 8}, 1},
                                       {{1, 8}, 1},
                                       {{1, 8}, 8}}) {
    double sum = 0;
    double squares = 0;
    double runs = 0;
    int64_t most_runs = 0;
    for (int seed = 0; seed < searches; ++seed) {
      const auto search =
          tune::internal::sim::SearchUnderNoise(repeats, slots, seed);
      sum += search.regret;
      squares += search.regret * search.regret;
      runs += static_cast<double>(search.runs);
      most_runs = std::max(most_runs, search.runs);
    }
    fmt::print(
        "repeats {} to {}, slots {}: regret {:.3f} +- {:.3f} in {:.0f} runs, "
        "at most {}\n",
        repeats.min, repeats.max, slots, sum / searches,
        std::sqrt(squares - sum * sum / searches) / searches, runs / searches,
        most_runs);
  }
}
