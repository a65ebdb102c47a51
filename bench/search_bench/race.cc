#include "race.h"

#include <algorithm>

#include "simulator/lib/simulation.h"

namespace tune::internal {

std::optional<int64_t> StepsToTopThree(const Problem& problem,
                                       const Json& searcher,
                                       const Json& scheduler, uint64_t seed) {
  constexpr int64_t kMostTrials = 2000;
  constexpr int64_t kMostSteps = 1000;
  int64_t steps = 0;
  std::optional<int64_t> needed;
  const auto train = [&](sim::Step& step) {
    const std::vector<double> curve = problem.curve(step.config);
    const int64_t end = std::min(step.iteration, std::ssize(curve));
    const double loss = *std::min_element(curve.begin(), curve.begin() + end);
    const bool done = end == std::ssize(curve);
    step.metrics = {{"score", -loss}, {"done", done}};
    ++steps;
    if (!needed && done && loss <= problem.losses.at(2)) needed = steps;
  };
  sim::Simulation simulation;
  simulation.AddNode({{"cpu", 4}});
  sim::Experiment& experiment =
      simulation.Add(sim::MakeExperiment(kMostTrials, kMostSteps, train));
  experiment.rules.study.seed = seed;
  experiment.config = problem.space;
  experiment.searcher = searcher;
  experiment.scheduler = scheduler;
  simulation.RunUntil([&] { return needed.has_value(); });
  return needed;
}

}  // namespace tune::internal
