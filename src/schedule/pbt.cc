#include "schedule/pbt.h"

#include "schedule/mutation.h"
#include "schedule/population.h"

namespace tune::internal {
namespace {

// Gives a copy its donor's config, mutated at random.
class Perturber : public Explorer {
 public:
  Perturber(Mutations mutations, Finisher finisher)
      : mutations_(std::move(mutations)), finisher_(std::move(finisher)) {}

  Config Explore(const Standing& donor, const std::vector<Config>& /*untried*/,
                 uint64_t seed) const override {
    constexpr int kMostTries = 100;
    Random random(seed);
    for (int tries = 0; tries < kMostTries; ++tries) {
      Config mutated = mutations_.Apply(*donor.config, random);
      if (auto config = finisher_.Finish(*donor.config, std::move(mutated),
                                         random.Next()))
        return *config;
    }
    return *donor.config;
  }

 private:
  Mutations mutations_;
  Finisher finisher_;
};

}  // namespace

SettingList PbtSettings() {
  return JoinSettings({PopulationSettings(/*with_burn_in=*/true),
                       MutationSettings(),
                       {kCustomExploreFn}});
}

SchedulerChoice ReadPbt(const Field& options, const SchedulerSetting& setting) {
  const Mutations mutations(options, setting.functions);
  if (mutations.initial_space().empty() && !options.Find("custom_explore_fn")) {
    options.Fail("pbt needs hyperparam_mutations, or a custom_explore_fn");
  }
  SchedulerChoice choice = ReadPopulation(
      options, setting,
      std::make_unique<Perturber>(mutations, Finisher(options, setting)));
  choice.initial_space = mutations.initial_space();
  return choice;
}

}  // namespace tune::internal
