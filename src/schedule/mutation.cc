#include "schedule/mutation.h"

#include <algorithm>
#include <cmath>

#include "space/spelling.h"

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

bool IsNest(const Json& form) { return form.is_object() && !KeyOfForm(form); }

// Whether some value of this part of a search space is an object or a list.
bool HasParts(const Json& form) {
  const auto key = KeyOfForm(form);
  if (!key) return form.is_structured();
  const Json& argument = form[*key];
  if (Lower(*key) == "const") return argument.is_structured();
  return argument.is_array() && std::ranges::any_of(argument, HasParts);
}

void AddMissingParameter(Json& config, const std::string& key,
                         const Json& form) {
  if (config.contains(key)) {
    if (IsNest(config[key]) && IsNest(form))
      AddMissingParameters(config[key], form);
    return;
  }
  for (size_t slash = key.find('/'); slash != std::string::npos;
       slash = key.find('/', slash + 1)) {
    const auto parent = config.find(key.substr(0, slash));
    if (parent == config.end() || !HasParts(*parent)) continue;
    // The items of a choice have the keys that they were written with.
    if (IsNest(*parent))
      AddMissingParameter(*parent, key.substr(slash + 1), form);
    return;
  }
  config[key] = form;
}

}  // namespace

void AddMissingParameters(Json& config, const Json& defaults) {
  for (const auto& [key, form] : defaults.items())
    AddMissingParameter(config, key, form);
}

Json* FindParameter(Config& config, std::string_view path) {
  return const_cast<Json*>(FindPath(config, path));
}

std::string ChildPath(const std::string& path, const std::string& key) {
  return path.empty() ? key : path + "/" + key;
}

SettingList MutationSettings() {
  return {{"hyperparam_mutations", takes::Custom(R"({"type": "object"})"),
           "A distribution or a list for each parameter that evolves."},
          {"resample_probability", takes::Number(0, 1),
           "The chance that a value is drawn afresh.",
           Into<&MutationOptions::resample_probability>()},
          {"perturbation_factors", takes::NumberAbove(0).List(),
           "What a number is multiplied by otherwise.",
           Into<&MutationOptions::perturbation_factors>()}};
}

Mutations::Mutations(const Field& options, const SampleFunctions& functions) {
  if (const auto mutations = options.Find("hyperparam_mutations")) {
    for (const auto& [key, field] : mutations->Members()) {
      initial_space_[key] = Read(field, key, functions);
    }
  }
  ReadSettings(options, MutationSettings(), options_);
  if (options_.perturbation_factors.empty())
    options.Get("perturbation_factors").Expected("a list such as [1.2, 0.8]");
}

Json Mutations::Read(const Field& field, const std::string& path,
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
  if (!KeyOfForm(form)) {
    for (const auto& [key, member] : field.Members())
      space[key] = Read(member, ChildPath(path, key), functions);
    return space;
  }
  if (Lower(form.begin().key()) == "expr") field.Expected(kForms);
  const Space range = Space::Read(field, functions);
  if (range.kind == Space::Kind::kConstant || range.kind == Space::Kind::kGrid)
    field.Expected(kForms);
  Parameter parameter{.path = path,
                      .weights = range.weights,
                      .number = range.number,
                      .function = range.function};
  for (const Space& option : range.children) {
    if (HasRandomPart(option)) field.Expected("a choice among plain values");
    parameter.options.push_back(Sample(option, 0));
  }
  parameters_.push_back(std::move(parameter));
  return form;
}

Config Mutations::Apply(Config config, Random& random) const {
  for (const Parameter& parameter : parameters_) {
    if (Json* value = FindParameter(config, parameter.path))
      *value = Mutate(parameter, config, random);
  }
  return config;
}

Json Mutations::Mutate(const Parameter& parameter, const Config& config,
                       Random& random) const {
  const Json& value = *FindPath(config, parameter.path);
  const bool redraws = random.Unit() < options_.resample_probability;
  if (const std::vector<Json>& options = parameter.options; !options.empty()) {
    auto found = std::ranges::find_if(options, [&](const Json& option) {
      return option == value && IsSpelledAlike(option, value);
    });
    if (found == options.end()) found = std::ranges::find(options, value);
    if (redraws || found == options.end()) {
      return options[parameter.weights
                         ? parameter.weights->OptionAt(random.Unit())
                         : random.Below(options.size())];
    }
    const ptrdiff_t index =
        found - options.begin() + (random.Below(2) == 0 ? -1 : 1);
    return options[std::clamp<ptrdiff_t>(index, 0, std::ssize(options) - 1)];
  }
  if (value.is_number() && !redraws) {
    return Scale(value,
                 options_.perturbation_factors[random.Below(
                     options_.perturbation_factors.size())],
                 parameter.number);
  }
  return parameter.number ? parameter.number->Sample(random)
                          : parameter.function(config, random.Next());
}

}  // namespace tune::internal
