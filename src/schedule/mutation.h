#ifndef TUNE_SCHEDULE_MUTATION_H_
#define TUNE_SCHEDULE_MUTATION_H_

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/random.h"
#include "base/setting.h"
#include "space/space.h"
#include "tune/types.h"

namespace tune::internal {

// Adds to `config`, a search space as JSON, the parameters of `defaults` that
// it lacks. A key such as "opt/lr" is a path, if `config` nests values there.
void AddMissingParameters(Json& config, const Json& defaults);

// The parameter at a path such as "opt/lr"; null if it is inactive.
Json* FindParameter(Config& config, std::string_view path);

// The path of `key` within the object at `path`, which is empty at the top.
std::string ChildPath(const std::string& path, const std::string& key);

// The options that say how a mutation changes a value.
struct MutationOptions {
  double resample_probability = 0.25;
  std::vector<double> perturbation_factors = {1.2, 0.8};
};

SettingList MutationSettings();

// PBT's `hyperparam_mutations`, and the options that say how they apply.
class Mutations {
 public:
  // Reads MutationSettings.
  Mutations(const Field& options, const SampleFunctions& functions);

  // Keys that `config` lacks are inactive, and stay absent.
  Config Apply(Config config, Random& random) const;

  // The mutations as a search space, in the form of `config`.
  const Json& initial_space() const { return initial_space_; }

 private:
  // One of `options`, `number` and `function` is set.
  struct Parameter {
    std::string path;
    std::vector<Json> options = {};
    std::optional<Weights> weights = std::nullopt;  // Of `options`.
    std::optional<Distribution> number = std::nullopt;
    SampleFunctions::mapped_type function = nullptr;
  };

  // Returns the field as a search space.
  Json Read(const Field& field, const std::string& path,
            const SampleFunctions& functions);
  Json Mutate(const Parameter& parameter, const Config& config,
              Random& random) const;

  std::vector<Parameter> parameters_;
  Json initial_space_ = Json::object();
  MutationOptions options_;
};

}  // namespace tune::internal

#endif  // TUNE_SCHEDULE_MUTATION_H_
