#include "space/partial.h"

#include <fmt/format.h>

#include <algorithm>
#include <limits>
#include <utility>

#include "base/error.h"
#include "space/match.h"

namespace tune::internal {
namespace {

// All the nodes that may give the value at one path of a config.
using Alternatives = std::vector<const Space*>;

void AddAlternatives(const Space& node, Alternatives& nodes) {
  if (!node.picks_one()) return nodes.push_back(&node);
  for (const Space& option : node.children) AddAlternatives(option, nodes);
}

bool AreAll(const Alternatives& nodes, Space::Kind kind) {
  return std::ranges::count(nodes, kind, &Space::kind) == std::ssize(nodes);
}

Json ReadLeaf(const Alternatives& nodes, const Field& given) {
  const Json& value = given.json();
  if (AreAll(nodes, Space::Kind::kFormula))
    given.Fail("a formula gives this value, so leave it out");
  if (AreAll(nodes, Space::Kind::kNumber) && !value.is_number())
    given.Expected("a number");
  if (AreAll(nodes, Space::Kind::kObject)) {
    given.Expected("an object; `/` goes into it, as in " + given.key() +
                   "/KEY=VALUE");
  }
  Json read = value;
  for (const Space* node : nodes) {
    if (node->number && value.is_number() && node->number->Holds(value))
      return node->number->Nearest(value);
    if (node->kind != Space::Kind::kConstant) continue;
    if (Dump(node->constant) == Dump(value)) return value;
    // A command line cannot tell the text "32" from the number.
    if (node->constant == value ||
        FormatValue(node->constant) == FormatValue(value))
      read = node->constant;
  }
  return read;
}

Json ReadGiven(const Alternatives& nodes, const Json& given,
               const std::string& path) {
  std::map<std::string, Alternatives> members;
  for (const Space* node : nodes) {
    for (size_t i = 0; i < node->keys.size(); ++i)
      AddAlternatives(node->children[i], members[node->keys[i]]);
  }
  if (!path.empty() && (members.empty() || !given.is_object()))
    return ReadLeaf(nodes, Field(given, path));
  const std::string prefix = path.empty() ? "" : path + "/";
  Json nested = Json::object();
  for (const auto& item : given.items()) {
    const std::string& key = item.key();
    // A name may hold a slash itself.
    const auto owner = members.contains(key)
                           ? members.find(key)
                           : std::ranges::find_if(members, [&](const auto& m) {
                               return key.starts_with(m.first + "/");
                             });
    if (owner == members.end()) {
      Strings known;
      known.reserve(members.size());
      for (const auto& member : members) known.push_back(prefix + member.first);
      throw InputError(fmt::format(
          "{} is no parameter{}; `config` has {}", Quote(prefix + key),
          DidYouMean(prefix + key.substr(0, key.find('/')), known),
          known.empty() ? "none" : Join(known)));
    }
    const std::string& name = owner->first;
    if (name == key) {
      Overlay(item.value(), nested[name]);
    } else if (std::ranges::count(owner->second, Space::Kind::kObject,
                                  &Space::kind) > 0) {
      Overlay(Json::object({{key.substr(name.size() + 1), item.value()}}),
              nested[name]);
    } else {
      throw InputError(
          fmt::format("{} is part of {}, which must be given whole",
                      Quote(prefix + key), Quote(prefix + name)));
    }
  }
  for (const auto& item : nested.items()) {
    item.value() =
        ReadGiven(members.at(item.key()), item.value(), prefix + item.key());
  }
  return nested;
}

// 0 if `node` could give the value. A constant names its option, so it weighs
// more than a key too many, and that more than a number out of range.
int Misfit(const Space& node, const Json& given) {
  constexpr int kOutOfRange = 1;
  constexpr int kUnknownKey = 4;
  constexpr int kOtherValue = 16;
  if (node.picks_one()) {
    int least = std::numeric_limits<int>::max();
    for (const Space& option : node.children)
      least = std::min(least, Misfit(option, given));
    return least;
  }
  if (node.number && given.is_number())
    return node.number->Holds(given) ? 0 : kOutOfRange;
  if (!node.has_shape_of(given)) return Matches(node, given) ? 0 : kOtherValue;
  int sum = kUnknownKey * static_cast<int>(given.size());
  for (size_t i = 0; i < node.children.size(); ++i) {
    if (const Json* part = PartFor(node, i, &given))
      sum += Misfit(node.children[i], *part) - kUnknownKey;
  }
  return sum;
}

void AddPins(const Space& node, const Json& given, Pins& pins) {
  if (node.number && given.is_number()) pins[&node] = {given.get<double>()};
  const int least = node.picks_one() ? Misfit(node, given) : 0;
  for (size_t i = 0; i < node.children.size(); ++i) {
    if (!node.picks_one()) {
      if (const Json* part = PartFor(node, i, &given))
        AddPins(node.children[i], *part, pins);
    } else if (Misfit(node.children[i], given) == least) {
      pins[&node].push_back(static_cast<double>(i));
      AddPins(node.children[i], given, pins);
    }
  }
}

}  // namespace

Json ReadPartialConfig(const Space& space, const Json& given) {
  if (!given.is_object()) Field(given).Expected("an object of parameters");
  return ReadGiven({&space}, given, "");
}

Pins PinsOf(const Space& space, const Json& partial) {
  Pins pins;
  AddPins(space, partial, pins);
  return pins;
}

void Overlay(const Json& partial, Json& config) {
  if (partial.is_object() && config.is_object()) {
    for (const auto& [key, value] : partial.items())
      Overlay(value, config[key]);
  } else {
    config = partial;
  }
}

Strings DescribeBreaches(const Space& space, const Json& config) {
  Strings breaches = DescribeValuesOutside(space, config);
  for (const Formula& constraint : space.constraints) {
    if (constraint.Violation(config) != 0)
      breaches.push_back("it breaks the constraint " +
                         Quote(constraint.text()));
  }
  return breaches;
}

}  // namespace tune::internal
