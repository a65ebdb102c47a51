#include "schedule/mutation.h"

#include <algorithm>
#include <cmath>

namespace tune::internal {
namespace {

// The product, or the next legal value in its direction if it rounds back.
Json Scale(const Json& value, double factor,
           const std::optional<Distribution>& range) {
  const auto old = value.get<double>();
  const auto nearest = [&](double wanted) -> Json {
    if (range) return range->Nearest(wanted);
    if (!value.is_number_integer()) return wanted;
    return static_cast<int64_t>(
        std::round(std::clamp(wanted, -0x1p62, 0x1p62)));
  };
  const double step = range ? range->step() : value.is_number_integer() ? 1 : 0;
  Json scaled = nearest(old * factor);
  if (scaled != value || factor == 1) return scaled;
  return nearest(old + ((factor > 1) == (old >= 0) ? step : -step));
}

}  // namespace

bool NamesARange(const Json& form) {
  if (form.size() != 1) return false;
  static const Strings kOthers = {"choice", "ordinal", "grid_search",
                                  "const",  "expr",    "$function"};
  const std::string key = Lower(form.begin().key());
  return std::ranges::count(Distribution::Names(), key) +
             std::ranges::count(kOthers, key) >
         0;
}

Mutations::Mutations(const Field& options, const SampleFunctions& functions) {
  if (const auto mutations = options.Find("hyperparam_mutations")) {
    for (const auto& [key, field] : mutations->Members()) {
      initial_space_[key] = Read(field, Json::json_pointer() / key, functions);
    }
  }
  if (const auto probability = options.Find("resample_probability")) {
    resample_probability_ = probability->NumberIn(0, 1);
  }
  if (const auto factors = options.Find("perturbation_factors")) {
    factors_.clear();
    for (const Field& factor : factors->Items())
      factors_.push_back(factor.NumberAbove(0));
    if (factors_.empty()) factors->Expected("a list such as [1.2, 0.8]");
  }
}

Json Mutations::Read(const Field& field, const Json::json_pointer& path,
                     const SampleFunctions& functions) {
  constexpr const char* kForms =
      R"(a list of values, a distribution such as {"uniform": [0, 1]}, or an object of these)";
  const Json& form = field.json();
  if (!form.is_structured() || form.empty()) field.Expected(kForms);
  Json space = Json::object();
  if (form.is_array()) {
    parameters_.push_back({path, form.get<std::vector<Json>>()});
    for (const Json& option : form) {
      space["ordinal"].push_back(
          option.is_structured() ? Json{{"const", option}} : option);
    }
    return space;
  }
  if (!NamesARange(form)) {
    for (const auto& [key, member] : field.Members())
      space[key] = Read(member, path / key, functions);
    return space;
  }
  if (Lower(form.begin().key()) == "expr") field.Expected(kForms);
  const Space range = Space::Read(field, functions);
  if (range.kind == Space::Kind::kConstant || range.kind == Space::Kind::kGrid)
    field.Expected(kForms);
  Parameter parameter{
      .path = path, .number = range.number, .function = range.function};
  for (const Space& option : range.children) {
    if (HasRandomPart(option)) field.Expected("a choice among plain values");
    parameter.options.push_back(Sample(option, 0));
  }
  parameters_.push_back(std::move(parameter));
  return form;
}

Config Mutations::Apply(Config config, Random& random) const {
  for (const Parameter& parameter : parameters_) {
    if (!config.contains(parameter.path)) continue;
    Json value = Mutate(parameter, config, random);
    config[parameter.path] = std::move(value);
  }
  return config;
}

Json Mutations::Mutate(const Parameter& parameter, const Config& config,
                       Random& random) const {
  const Json& value = config[parameter.path];
  const bool redraws = random.Unit() < resample_probability_;
  if (const std::vector<Json>& options = parameter.options; !options.empty()) {
    const auto found = std::ranges::find(options, value);
    if (redraws || found == options.end())
      return options[random.Below(options.size())];
    const ptrdiff_t index =
        found - options.begin() + (random.Below(2) == 0 ? -1 : 1);
    return options[std::clamp<ptrdiff_t>(index, 0, std::ssize(options) - 1)];
  }
  if (value.is_number() && !redraws) {
    return Scale(value, factors_[random.Below(factors_.size())],
                 parameter.number);
  }
  return parameter.number ? parameter.number->Sample(random)
                          : parameter.function(config, random.Next());
}

}  // namespace tune::internal
