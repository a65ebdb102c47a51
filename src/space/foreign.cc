#include "space/foreign.h"

#include "space/match.h"

namespace tune::internal {
namespace {

const Space* AgreeingOption(const Space& node, const Json& value,
                            const Json* config = nullptr) {
  if (const Space* option = BranchFor(node, value, config)) return option;
  for (const Space& option : node.children) {
    const Json known = WithoutUnknownKeys(option, value);
    if (!known.empty() && Matches(option, known)) return &option;
  }
  return nullptr;
}

void VisitParametersAt(
    const Space& node, const std::string& path, const Json& value,
    const Json& config,
    const std::function<void(const ParameterValue&)>& visit) {
  if (node.number) return visit({node, path, value, nullptr});
  if (node.picks_one()) {
    const Space* option = AgreeingOption(node, value, &config);
    visit({node, path, value, option});
    if (option != nullptr)
      VisitParametersAt(*option, path, value, config, visit);
    return;
  }
  for (size_t i = 0; i < node.children.size(); ++i) {
    if (const Json* part = PartFor(node, i, &value)) {
      VisitParametersAt(node.children[i],
                        (path.empty() ? "" : path + "/") + KeyOf(node, i),
                        *part, config, visit);
    }
  }
}

}  // namespace

Json WithoutUnknownKeys(const Space& space, const Json& value) {
  if (space.picks_one()) {
    const Space* option = AgreeingOption(space, value);
    return option == nullptr ? value : WithoutUnknownKeys(*option, value);
  }
  if (!space.has_shape_of(value)) return value;
  Json known = value.is_array() ? value : Json::object();
  for (size_t i = 0; i < space.children.size(); ++i) {
    if (const Json* part = PartFor(space, i, &value)) {
      (value.is_array() ? known[i] : known[space.keys[i]]) =
          WithoutUnknownKeys(space.children[i], *part);
    }
  }
  return known;
}

bool AgreesWith(const Space& space, const Json& config) {
  // The record keeps a number that is not finite as a string.
  return Matches(space, config) ||
         Matches(space, WithoutUnknownKeys(space, config)) ||
         Matches(space,
                 WithoutUnknownKeys(space, ParseWithNonFinite(Dump(config))));
}

void VisitParameters(const Space& space, const Json& config,
                     const std::function<void(const ParameterValue&)>& visit) {
  VisitParametersAt(space, "", config, config, visit);
}

std::vector<double> NumericOptions(const Space& node) {
  if (!node.picks_one()) return {};
  std::vector<double> numbers;
  numbers.reserve(node.children.size());
  for (const Space& option : node.children) {
    if (!option.constant.is_number()) return {};
    numbers.push_back(option.constant.get<double>());
  }
  return numbers;
}

}  // namespace tune::internal
