// Reads `config`, and recognises the mistakes that would pass for constants.
#include <fmt/format.h>

#include <algorithm>

#include "space/space.h"

namespace tune::internal {
namespace {

const Words& AllNames() {
  static const Words kNames = [] {
    Words names = Distribution::Names();
    names.insert(names.end(),
                 {"choice", "ordinal", "grid_search", "const", "expr"});
    return names;
  }();
  return kNames;
}

bool IsName(const std::string& key) {
  return std::ranges::find(AllNames(), Lower(key)) != AllNames().end();
}

[[noreturn]] void RefuseAsConstant(const Field& field,
                                   const std::string& problem,
                                   const Json& ours) {
  field.Fail(
      fmt::format(R"({} {}; write {}, or {{"const": ...}} to keep it as it is)",
                  Quote(field.json()), problem, Quote(ours)));
}

// The forms of W&B sweeps, NNI and Optuna.
void RefuseForeignForm(const Field& field) {
  const Json& form = field.json();
  const std::string problem = "is another tool's way to write a range";
  if (form.contains("_type")) {
    RefuseAsConstant(field, problem,
                     {{Lower(FormatValue(form["_type"])),
                       form.value("_value", Json::array())}});
  }
  for (const auto& [low, high] :
       {std::pair("min", "max"), std::pair("low", "high")}) {
    if (!form.contains(low) || !form.contains(high) || form[low].is_object() ||
        form[high].is_object()) {
      continue;
    }
    const bool log =
        form.value("log", Json()) == true ||
        FormatValue(form.value("distribution", Json())).find("log") !=
            std::string::npos;
    RefuseAsConstant(
        field, problem,
        {{log ? "loguniform" : "uniform", {form[low], form[high]}}});
  }
  if (form.contains("values") && form["values"].is_array()) {
    RefuseAsConstant(field, problem, {{"choice", form["values"]}});
  }
}

void RefuseNearMiss(const Field& field) {
  const Json& form = field.json();
  for (const auto& [key, value] : field.Members()) {
    if (!value.json().is_array()) continue;
    if (form.size() > 1 && IsName(key) && Lower(key) != "const") {
      RefuseAsConstant(field, "has other keys beside a distribution",
                       {{key, value.json()}});
    }
    if (form.size() > 1) continue;
    const auto meant =
        Lower(key) == "grid" ? "grid_search" : Nearest(key, AllNames());
    // Short names are near to too many ordinary words.
    if (meant && *meant != "const" && *meant != "expr") {
      RefuseAsConstant(field, "nearly names a distribution",
                       {{*meant, value.json()}});
    }
  }
}

Space Constant(const Json& value) {
  Space space;
  space.constant = value;
  return space;
}

Space ReadFunction(const Field& name, const SampleFunctions& functions) {
  const auto found = functions.find(name.Name());
  if (found == functions.end() || !found->second) {
    name.Fail(Quote(name.json()) +
              " is a C++ function, so only a program that supplies it in "
              "Experiment::functions can run this");
  }
  Space space = Constant(name.json());
  space.kind = Space::Kind::kFunction;
  space.function = found->second;
  return space;
}

Space ReadNamed(const std::string& name, const Field& arguments,
                const SampleFunctions& functions) {
  if (name == "const") return Constant(arguments.json());
  if (name == "expr") arguments.Fail("this version has no formulas");
  Space space;
  if (name != "choice" && name != "ordinal" && name != "grid_search") {
    space.kind = Space::Kind::kNumber;
    space.number.emplace(name, arguments);
    return space;
  }
  for (const Field& option : arguments.Items()) {
    space.children.push_back(Space::Read(option, functions));
  }
  if (space.children.empty())
    arguments.Expected("a list of at least one value");
  // A grid promises every cell, which a drawn branch could not keep.
  const bool holds_grid = std::ranges::any_of(
      space.children, [](const Space& option) { return GridSize(option) > 1; });
  space.kind = name == "ordinal" ? Space::Kind::kOrdinal : Space::Kind::kChoice;
  if (name == "grid_search" || holds_grid) space.kind = Space::Kind::kGrid;
  return space;
}

}  // namespace

Space Space::Read(const Field& field, const SampleFunctions& functions) {
  const Json& form = field.json();
  if (!form.is_structured()) return Constant(form);
  Space space;
  if (form.is_array()) {
    space.kind = Kind::kList;
    for (const Field& item : field.Items())
      space.children.push_back(Read(item, functions));
    const bool constant = std::ranges::all_of(
        space.children,
        [](const Space& item) { return item.kind == Kind::kConstant; });
    return constant ? Constant(Sample(space, 0)) : space;
  }
  const auto members = field.Members();
  if (members.size() == 1) {
    const auto& [key, value] = members[0];
    if (key == "$function") return ReadFunction(value, functions);
    if (IsName(key)) return ReadNamed(Lower(key), value, functions);
  }
  // The top of `config` holds parameters, which may have any name.
  if (field.key().find('/') != std::string::npos) {
    RefuseForeignForm(field);
    RefuseNearMiss(field);
  }
  space.kind = Kind::kObject;
  for (const auto& [key, value] : members) {
    if (key.starts_with('$')) {
      value.Fail(
          R"(keys that start with "$" are reserved; {"const": ...} keeps one as it is)");
    }
    space.keys.push_back(key);
    space.children.push_back(Read(value, functions));
  }
  return space;
}

}  // namespace tune::internal
