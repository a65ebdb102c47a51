#include "simulator/lib/luck.h"

#include <algorithm>

#include "base/random.h"
#include "simulator/lib/simulation.h"

namespace tune::internal::sim {

NoisySearch SearchUnderNoise(RepeatRules repeats, uint64_t slots,
                             uint64_t seed) {
  Random random(seed);
  Simulation simulation;
  simulation.AddNode({{"cpu", slots}});
  Experiment& experiment =
      simulation.Add(MakeExperiment(40, 1, [&](Step& step) {
        step.metrics["score"] = step.Number("truth") + random.Normal();
        step.seconds = 0.5 + random.Unit();
        step.offer = SaveOffer::kNever;
      }));
  experiment.config = {{"truth", {{"randn", {0, 1}}}}};
  experiment.rules.study.seed = DeriveSeed(seed, "configs");
  experiment.rules.repeats = repeats;
  simulation.Run();
  const TrialTable& trials = simulation.trials();
  const auto truth = [&](TrialId id) {
    return trials[id].config->at("truth").get<double>();
  };
  NoisySearch search{.runs = trials.size()};
  for (TrialId id = 0; id < trials.size(); ++id) {
    search.regret =
        std::max(search.regret, truth(id) - truth(*trials.BestEnded()));
  }
  return search;
}

}  // namespace tune::internal::sim
