#include "search/complete.h"

#include <algorithm>
#include <map>
#include <optional>
#include <string>
#include <utility>

#include "base/error.h"
#include "base/random.h"
#include "search/feasible.h"
#include "space/match.h"
#include "space/partial.h"

namespace tune::internal {
namespace {

bool HoldsFunction(const Space& node) {
  return node.kind == Space::Kind::kFunction ||
         std::ranges::any_of(node.children, HoldsFunction);
}

// Removes what functions have computed before they could see the given values.
void ForgetFunctionValues(const Space& object, const Json* given, Json& value) {
  for (size_t i = 0; i < object.keys.size(); ++i) {
    const std::string& key = object.keys[i];
    const Space* member = &object.children[i];
    if (!HoldsFunction(*member) || !value.contains(key)) continue;
    while (member != nullptr && member->picks_one())
      member = BranchFor(*member, value[key]);
    if (member == nullptr) continue;
    const Json* part = PartFor(object, i, given);
    if (member->kind == Space::Kind::kObject) {
      ForgetFunctionValues(*member, part, value[key]);
    } else if (part == nullptr && HoldsFunction(*member)) {
      value.erase(key);
    }
  }
}

// Takes each value from the first that has it: `given`, the parts of
// `proposal` that go with that, and chance.
Config Combine(const Space& space, const Json& given, const Pins& pins,
               uint64_t seed, const Config& proposal) {
  Random random(DeriveSeed(seed, "options"));
  std::map<const Space*, double> proposed;
  if (!proposal.empty()) {
    const auto cell = static_cast<int64_t>(random.Next() >> 1);
    VisitValues(
        space, Sample(space, seed, cell, {.point = &proposal}),
        [&](const Space& node, double value) { proposed[&node] = value; });
  }
  const auto pick = [&](const Space& node) -> std::optional<double> {
    const auto pin = pins.find(&node);
    const auto own = proposed.find(&node);
    if (own != proposed.end() &&
        (pin == pins.end() || std::ranges::count(pin->second, own->second) > 0))
      return own->second;
    if (pin != pins.end()) return pin->second[random.Below(pin->second.size())];
    if (node.kind != Space::Kind::kGrid) return std::nullopt;
    return static_cast<double>(random.Below(node.children.size()));
  };
  // A searcher may add parameters of its own.
  Config config = proposal;
  config.update(Assemble(space, seed, pick));
  Overlay(given, config);
  ForgetFunctionValues(space, &given, config);
  return Sample(space, seed, 0, {&config, &config});
}

}  // namespace

Config CompleteConfig(const Encoding& encoding, const Json& given, Query query,
                      const Searcher* searcher) {
  constexpr int kMostDraws = 200;
  constexpr int kMostProposals = 20;
  constexpr int64_t kEffort = 2000;
  const Space& space = encoding.space();
  const Pins pins = PinsOf(space, given);
  const uint64_t seed = query.seed;
  Config drawn;
  for (int draw = 0; draw < kMostDraws; ++draw) {
    drawn =
        Combine(space, given, pins, DeriveSeed(seed, draw), Config::object());
    if (Admits(space, drawn)) break;
  }
  if (!Admits(space, drawn)) {
    const FeasibleRegion region(encoding, 0, &given);
    if (region.Measure(kEffort) == FeasibleRegion::Extent::kEmpty) return drawn;
    drawn = region.Draw(seed).value_or(drawn);
  }
  query.given = given;
  for (int i = 0; searcher != nullptr && i < kMostProposals; ++i) {
    query.seed = DeriveSeed(seed, i);
    const std::optional<Config> proposal = searcher->Propose(query);
    if (!proposal) break;
    if (!proposal->is_object())
      throw Error("it proposed " + Quote(*proposal) + ", which is no object");
    Config config = Combine(space, given, pins, query.seed, *proposal);
    if (Admits(space, config)) return config;
  }
  return drawn;
}

}  // namespace tune::internal
