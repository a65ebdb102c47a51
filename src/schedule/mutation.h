#ifndef TUNE_SCHEDULE_MUTATION_H_
#define TUNE_SCHEDULE_MUTATION_H_

#include <optional>
#include <vector>

#include "base/random.h"
#include "space/space.h"
#include "tune/types.h"

namespace tune::internal {

// Whether an object stands for one parameter and not for a nest of them.
bool NamesARange(const Json& form);

// PBT's `hyperparam_mutations`, and the options that say how they apply.
class Mutations {
 public:
  // Reads hyperparam_mutations, resample_probability and perturbation_factors.
  Mutations(const Field& options, const SampleFunctions& functions);

  // Keys that `config` lacks are inactive, and stay absent.
  Config Apply(Config config, Random& random) const;

  // The mutations as a search space, in the form of `config`.
  const Json& initial_space() const { return initial_space_; }

 private:
  // One of `options`, `number` and `function` is set.
  struct Parameter {
    Json::json_pointer path;
    std::vector<Json> options = {};
    std::optional<Distribution> number = std::nullopt;
    SampleFunctions::mapped_type function = nullptr;
  };

  // Returns the field as a search space.
  Json Read(const Field& field, const Json::json_pointer& path,
            const SampleFunctions& functions);
  Json Mutate(const Parameter& parameter, const Config& config,
              Random& random) const;

  std::vector<Parameter> parameters_;
  Json initial_space_ = Json::object();
  double resample_probability_ = 0.25;
  std::vector<double> factors_ = {1.2, 0.8};
};

}  // namespace tune::internal

#endif  // TUNE_SCHEDULE_MUTATION_H_
