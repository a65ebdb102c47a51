#include "schedule/pb2.h"

#include <algorithm>
#include <cmath>
#include <deque>

#include "gp/bandit.h"
#include "model/scoring.h"
#include "schedule/mutation.h"
#include "schedule/population.h"

namespace tune::internal {
namespace {

// One key of hyperparam_bounds, as a coordinate in [0, 1].
struct Hyperparameter {
  std::string path;
  Distribution range;

  double Warp(double value) const {
    return range.is_log() ? std::log(value) : value;
  }

  // The middle, for a config in which the key is inactive.
  double PositionIn(const Config& config) const {
    const Json* given = FindPath(config, path);
    if (given == nullptr || !given->is_number() || range.low() == range.high())
      return 0.5;
    const double value =
        std::clamp(given->get<double>(), range.low(), range.high());
    return (Warp(value) - Warp(range.low())) /
           (Warp(range.high()) - Warp(range.low()));
  }

  Json ValueAt(double position) const {
    const double warped =
        std::lerp(Warp(range.low()), Warp(range.high()), position);
    return range.Nearest(range.is_log() ? std::exp(warped) : warped);
  }
};

// Returns the field as a search space.
Json ReadBounds(const Field& field, const std::string& path,
                std::vector<Hyperparameter>& parameters) {
  constexpr const char* kForms =
      R"([low, high], a bounded distribution such as {"loguniform": [1e-4, 1]}, or an object of these)";
  const Json& form = field.json();
  if (!form.is_structured() || form.empty()) field.Expected(kForms);
  if (form.is_array() && !path.empty()) {
    parameters.push_back({path, Distribution("uniform", field)});
    return {{"uniform", form}};
  }
  const std::string written = path.empty() ? "" : KeyOfForm(form).value_or("");
  const std::string name = Lower(written);
  if (name == "choice" || name == "ordinal" || name == "grid_search")
    field.Expected(kForms);
  if (std::ranges::count(Distribution::Names(), name) > 0) {
    parameters.push_back({path, Distribution(name, field.Get(written), field)});
    if (std::isinf(parameters.back().range.high())) field.Expected(kForms);
    return form;
  }
  Json space = Json::object();
  for (const auto& [key, member] : field.Members())
    space[key] = ReadBounds(member, ChildPath(path, key), parameters);
  return space;
}

// Gives a copy the values under which a model of recent intervals lets the
// score rise fastest, optimistically.
class BanditExplorer : public Explorer {
 public:
  BanditExplorer(std::vector<Hyperparameter> parameters,
                 ConfigPostprocessor postprocessor)
      : parameters_(std::move(parameters)),
        postprocessor_(std::move(postprocessor)) {}

  void Learn(const TrialSnapshot& from, const TrialSnapshot& to) override {
    constexpr size_t kWindow = 200;
    const double rate = (to.score - from.score) / (to.time - from.time);
    if (!std::isfinite(rate) || !std::isfinite(to.time) ||
        std::min(from.score, to.score) <= -kLossOfBreach)
      return;
    pulls_.push_back({{from.time, from.score}, ArmOf(*to.config), rate});
    if (pulls_.size() > kWindow) pulls_.pop_front();
  }

  Config Explore(const TrialSnapshot& donor, const std::vector<Config>& untried,
                 uint64_t seed) const override {
    if (pulls_.empty() || !(std::abs(donor.score) < kLossOfBreach) ||
        !std::isfinite(donor.time))
      return *donor.config;
    std::vector<Arm> pending;
    pending.reserve(untried.size());
    for (const Config& config : untried) pending.push_back(ArmOf(config));
    for (const Arm& arm : RankArms({pulls_.begin(), pulls_.end()},
                                   {donor.time, donor.score}, pending, seed)) {
      Config config = *donor.config;
      for (size_t i = 0; i < parameters_.size(); ++i) {
        if (Json* value = FindParameter(config, parameters_[i].path))
          *value = parameters_[i].ValueAt(arm[i]);
      }
      if (auto finished =
              postprocessor_.Apply(*donor.config, std::move(config), seed))
        return *finished;
    }
    return *donor.config;
  }

 private:
  Arm ArmOf(const Config& config) const {
    Arm arm;
    for (const Hyperparameter& parameter : parameters_)
      arm.push_back(parameter.PositionIn(config));
    return arm;
  }

  std::vector<Hyperparameter> parameters_;
  ConfigPostprocessor postprocessor_;
  std::deque<Pull> pulls_;
};

}  // namespace

SettingList Pb2Settings() {
  return JoinSettings({PopulationSettings(/*with_burn_in=*/false),
                       {{.name = "hyperparam_bounds",
                         .type = takes::Custom(R"({"type": "object"})"),
                         .help = "The range of each parameter that evolves.",
                         .required = true},
                        kCustomExploreFn}});
}

SchedulerChoice ReadPb2(const Field& options, const SchedulerContext& context) {
  std::vector<Hyperparameter> parameters;
  Json space = ReadBounds(options.Get("hyperparam_bounds"), "", parameters);
  SchedulerChoice choice = ReadPopulation(
      options, context,
      std::make_unique<BanditExplorer>(std::move(parameters),
                                       ConfigPostprocessor(options, context)));
  choice.initial_space = std::move(space);
  return choice;
}

}  // namespace tune::internal
