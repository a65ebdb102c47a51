#include "schedule/pbt.h"

#include "schedule/mutation.h"
#include "schedule/population.h"

namespace tune::internal {
namespace {

// Gives a copy its donor's config, mutated at random.
class MutationExplorer : public Explorer {
 public:
  MutationExplorer(Mutations mutations, ConfigPostprocessor postprocessor)
      : mutations_(std::move(mutations)),
        postprocessor_(std::move(postprocessor)) {}

  Config Explore(const TrialSnapshot& donor,
                 const std::vector<Config>& /*untried*/,
                 uint64_t seed) const override {
    constexpr int kMostTries = 100;
    Random random(seed);
    for (int tries = 0; tries < kMostTries; ++tries) {
      Config mutated = mutations_.Apply(*donor.config, random);
      if (auto config = postprocessor_.Apply(*donor.config, std::move(mutated),
                                             random.Next()))
        return *config;
    }
    return *donor.config;
  }

 private:
  Mutations mutations_;
  ConfigPostprocessor postprocessor_;
};

}  // namespace

SettingList PbtSettings() {
  return JoinSettings({PopulationSettings(/*with_burn_in=*/true),
                       MutationSettings(),
                       {kCustomExploreFn}});
}

SchedulerChoice ReadPbt(const Field& options, const SchedulerContext& context) {
  const Mutations mutations(options, context.functions);
  if (mutations.initial_space().empty() && !options.Find("custom_explore_fn")) {
    options.Fail("pbt needs hyperparam_mutations, or a custom_explore_fn");
  }
  SchedulerChoice choice =
      ReadPopulation(options, context,
                     std::make_unique<MutationExplorer>(
                         mutations, ConfigPostprocessor(options, context)));
  choice.initial_space = mutations.initial_space();
  return choice;
}

}  // namespace tune::internal
