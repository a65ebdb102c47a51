#include "space/match.h"

#include <algorithm>
#include <cmath>

#include "space/spelling.h"

namespace tune::internal {
namespace {

using Kind = Space::Kind;

// How well a value fits a part of a space, from worst to best.
enum class Fit {
  kNone,
  kLoose,     // Keys are left out, or a number is out of range.
  kPossible,  // It is computed, so it might be anything.
  kEqual,     // It has 1.0 for the space's 1, or 1 for its 1.0.
  kExact,
};

bool IsNan(const Json& value) {
  return value.is_number_float() && std::isnan(value.get<double>());
}

Fit FitOf(const Space& space, const Json& given, const Json* config);

Fit FitOfParts(const Space& space, const Json& given, const Json* config) {
  if (!space.has_shape_of(given)) return Fit::kNone;
  Fit fit = Fit::kExact;
  size_t parts = 0;
  for (size_t i = 0; i < space.children.size(); ++i) {
    if (const Json* part = PartFor(space, i, &given)) {
      ++parts;
      fit = std::min(fit, FitOf(space.children[i], *part, config));
    } else if (!space.children[i].formula) {
      fit = std::min(fit, Fit::kLoose);
    }
  }
  return parts == given.size() ? fit : Fit::kNone;
}

Fit FitOf(const Space& space, const Json& given, const Json* config) {
  if (space.kind == Kind::kConstant) {
    const bool same =
        space.constant == given || (IsNan(space.constant) && IsNan(given));
    if (!same) return Fit::kNone;
    return IsSpelledAlike(space.constant, given) ? Fit::kExact : Fit::kEqual;
  }
  if (space.number) {
    if (!given.is_number()) return Fit::kNone;
    if (!space.number->Holds(given.get<double>())) return Fit::kLoose;
    return space.number->is_whole() == given.is_number_integer() ? Fit::kExact
                                                                 : Fit::kEqual;
  }
  if (space.kind == Kind::kFunction) return Fit::kPossible;
  if (space.formula) {
    if (!given.is_number() && !given.is_null()) return Fit::kNone;
    return config != nullptr && space.formula->Value(*config) == given
               ? Fit::kExact
               : Fit::kPossible;
  }
  if (!space.picks_one()) return FitOfParts(space, given, config);
  Fit fit = Fit::kNone;
  for (const Space& option : space.children) {
    fit = std::max(fit, FitOf(option, given, config));
  }
  return fit;
}

bool VisitValuesOfPart(const Space& space, const Json* given,
                       const Json& config,
                       const std::function<void(const Space&, double)>& visit) {
  if (!space.number && space.children.empty()) return true;
  // A formula whose operand is inactive leaves no key behind.
  const Json absent;
  if (given == nullptr) given = &absent;
  if (space.number) {
    if (given->is_number()) visit(space, given->get<double>());
    return given->is_number();
  }
  if (space.picks_one()) {
    const Space* branch = BranchFor(space, *given, &config);
    if (branch == nullptr) return false;
    visit(space, static_cast<double>(branch - space.children.data()));
    return VisitValuesOfPart(*branch, given, config, visit);
  }
  for (size_t i = 0; i < space.children.size(); ++i) {
    if (!VisitValuesOfPart(space.children[i], PartFor(space, i, given), config,
                           visit)) {
      return false;
    }
  }
  return true;
}

}  // namespace

std::string KeyOf(const Space& parent, size_t index) {
  return parent.kind == Kind::kObject ? parent.keys[index]
                                      : std::to_string(index);
}

const Json* PartFor(const Space& parent, size_t index, const Json* given) {
  if (given == nullptr || !parent.has_shape_of(*given)) return nullptr;
  if (parent.kind == Kind::kList) return &(*given)[index];
  const auto part = given->find(parent.keys[index]);
  return part == given->end() ? nullptr : &*part;
}

bool Matches(const Space& space, const Json& given) {
  return FitOf(space, given, nullptr) != Fit::kNone;
}

const Space* BranchFor(const Space& space, const Json& given,
                       const Json* config) {
  const Space* branch = nullptr;
  Fit best = Fit::kNone;
  for (const Space& option : space.children) {
    const Fit fit = FitOf(option, given, config);
    if (fit == Fit::kExact) return &option;
    if (fit > best) branch = &option;
    best = std::max(best, fit);
  }
  return branch;
}

std::vector<const Space*> BranchesFor(const Space& space, const Json& given) {
  std::vector<const Space*> possible;
  std::vector<const Space*> loose;
  const bool has_exact = FitOf(space, given, nullptr) == Fit::kExact;
  for (const Space& option : space.children) {
    const Fit fit = FitOf(option, given, nullptr);
    if (fit != Fit::kNone && !(fit == Fit::kEqual && has_exact))
      (fit == Fit::kLoose ? loose : possible).push_back(&option);
  }
  return possible.empty() ? loose : possible;
}

bool HasValuesOf(const Space& space, const Json& config, const Json& point) {
  if (space.picks_one()) {
    const Space* option = BranchFor(space, point);
    // The options may be 1 and 1.0.
    if (config == point) return option == BranchFor(space, config);
    if (option != nullptr) return HasValuesOf(*option, config, point);
  }
  if (space.formula) return true;
  if (!space.has_shape_of(point)) {
    // In JSON text, a number that is not finite is a string.
    return config == point ||
           (!config.is_number() && Dump(config) == Dump(point));
  }
  const Json absent;
  for (size_t i = 0; i < space.children.size(); ++i) {
    const Json* part = PartFor(space, i, &point);
    const Json* value = PartFor(space, i, &config);
    if (part != nullptr &&
        !HasValuesOf(space.children[i], value ? *value : absent, *part))
      return false;
  }
  return space.has_shape_of(config);
}

bool VisitValues(const Space& space, const Json& config,
                 const std::function<void(const Space&, double)>& visit) {
  return VisitValuesOfPart(space, &config, config, visit);
}

}  // namespace tune::internal
