#include "space/space.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "space/match.h"

namespace tune::internal {
namespace {

using Kind = Space::Kind;

bool HasFormula(const Space& space) {
  return space.formula || std::ranges::any_of(space.children, HasFormula);
}

bool IsFixed(const Space& space) {
  return !HasRandomPart(space) && !HasFormula(space) && GridSize(space) == 1;
}

// An option as its fixed parts show it.
std::string Label(const Space& option) {
  if (IsFixed(option)) return Quote(Sample(option, 0));
  if (option.number) return option.number->Describe();
  if (option.formula) return Quote(option.formula->text());
  Strings fixed;
  for (size_t i = 0; i < option.keys.size(); ++i) {
    if (IsFixed(option.children[i])) {
      fixed.push_back(option.keys[i] + "=" + Label(option.children[i]));
    }
  }
  fixed.emplace_back("...");
  return "{" + Join(fixed) + "}";
}

void Describe(const Space& space, const std::string& path,
              const std::string& condition, std::vector<ParameterInfo>& out) {
  if (space.number) {
    out.push_back({path, space.number->Describe() + condition, true});
  } else if (space.kind == Kind::kFunction) {
    out.push_back(
        {path, "the function " + Quote(space.constant) + condition, true});
  } else if (space.formula) {
    out.push_back({path, "the formula " + Label(space) + condition, true});
  } else if (space.kind == Kind::kConstant) {
    if (condition.empty()) out.push_back({path, Quote(space.constant), false});
  } else if (space.picks_one()) {
    Strings labels;
    for (const Space& option : space.children) labels.push_back(Label(option));
    Strings shown = labels;
    for (size_t i = 0; space.weights && i < shown.size(); ++i)
      shown[i] += fmt::format(" ({:.3g}%)", 100 * space.weights->ShareOf(i));
    if (space.constant.is_string()) shown = {space.constant.get<std::string>()};
    out.push_back({path,
                   (space.kind == Kind::kGrid ? "each of " : "one of ") +
                       Join(shown) + condition,
                   labels.size() > 1});
    for (size_t i = 0; i < labels.size(); ++i) {
      if (space.children[i].number || space.children[i].formula) continue;
      Describe(space.children[i], path, ", with " + labels[i] + condition, out);
    }
  } else {
    for (size_t i = 0; i < space.children.size(); ++i) {
      Describe(space.children[i],
               (path.empty() ? "" : path + "/") + KeyOf(space, i), condition,
               out);
    }
  }
}

void FindValuesOutside(const Space& space, const Json& value,
                       const std::string& path, Strings& found) {
  const auto add = [&](const std::string& range) {
    found.push_back(fmt::format("{} = {} is outside its range in `config` ({})",
                                path, Quote(value), range));
  };
  if (space.number) {
    // The excluded end of a real range is as near to it as makes no difference.
    const double number = value.is_number() ? value.get<double>() : NAN;
    if (!space.number->Holds(number) &&
        !space.number->Holds(std::nextafter(number, -HUGE_VAL)))
      add(space.number->Describe());
  } else if (space.picks_one()) {
    if (const Space* option = BranchFor(space, value)) {
      FindValuesOutside(*option, value, path, found);
    } else {
      add(DescribeParameters(space).front().range);
    }
  } else if (space.has_shape_of(value)) {
    for (size_t i = 0; i < space.children.size(); ++i) {
      if (const Json* part = PartFor(space, i, &value)) {
        FindValuesOutside(space.children[i], *part,
                          (path.empty() ? "" : path + "/") + KeyOf(space, i),
                          found);
      }
    }
  } else if (space.kind == Kind::kConstant && space.constant != value) {
    add("always " + Quote(space.constant));
  } else if (space.kind == Kind::kList) {
    add("a list of " + Count(std::ssize(space.children), "value"));
  }
}

}  // namespace

bool HasRandomPart(const Space& space) {
  if (space.number) return space.number->size() != 1;
  return space.kind == Kind::kFunction ||
         (space.picks_one() && space.kind != Kind::kGrid &&
          space.children.size() > 1) ||
         std::ranges::any_of(space.children, HasRandomPart);
}

void CheckPoint(const Space& space, const Field& point) {
  if (space.kind == Kind::kNumber && !point.json().is_number())
    point.Expected("a number");
  if (space.formula) point.Fail("a formula gives this value, so leave it out");
  const bool has_branches =
      space.picks_one() &&
      std::ranges::any_of(space.children, [](const Space& option) {
        return option.kind == Kind::kObject;
      });
  if (has_branches && BranchFor(space, point.json()) == nullptr) {
    point.Expected("a value that fits one of the options in `config`");
  }
  if (space.kind != Kind::kObject) return;
  point.AllowKeys(space.keys);
  for (size_t i = 0; i < space.keys.size(); ++i) {
    if (const auto part = point.Find(space.keys[i]))
      CheckPoint(space.children[i], *part);
  }
}

Strings DescribeValuesOutside(const Space& space, const Json& point) {
  Strings found;
  FindValuesOutside(space, point, "", found);
  return found;
}

bool MayHave(const Space& space, std::string_view path) {
  if (space.kind == Kind::kFunction) return true;
  if (space.kind == Kind::kConstant)
    return FindPath(space.constant, path) != nullptr;
  for (size_t i = 0; i < space.children.size(); ++i) {
    std::string_view rest = path;
    if (!space.picks_one()) {
      const std::string key = KeyOf(space, i);
      if (path == key) return true;
      if (!path.starts_with(key + "/")) continue;
      rest.remove_prefix(key.size() + 1);
    }
    if (MayHave(space.children[i], rest)) return true;
  }
  return false;
}

std::vector<ParameterInfo> DescribeParameters(const Space& space) {
  std::vector<ParameterInfo> parameters;
  Describe(space, "", "", parameters);
  return parameters;
}

}  // namespace tune::internal
