// Reads `config`, and recognises the mistakes that would pass for constants.
#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "space/match.h"
#include "space/space.h"

namespace tune::internal {
namespace {

const Strings& AllNames() {
  static const Strings kNames = [] {
    Strings names = Distribution::Names();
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
    const bool whole =
        form[low].is_number_integer() && form[high].is_number_integer();
    RefuseAsConstant(
        field, problem + (whole ? " (qrandint gives whole numbers)" : ""),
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

Space ReadNode(const Field& field, const SampleFunctions& functions);

Space ReadNamed(const std::string& name, const Field& arguments,
                const SampleFunctions& functions) {
  if (name == "const") return Constant(arguments.json());
  Space space;
  if (name == "expr") {
    space.kind = Space::Kind::kFormula;
    space.formula.emplace(arguments);
    return space;
  }
  if (name != "choice" && name != "ordinal" && name != "grid_search") {
    space.kind = Space::Kind::kNumber;
    space.number.emplace(name, arguments);
    return space;
  }
  for (const Field& option : arguments.Items()) {
    space.children.push_back(ReadNode(option, functions));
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

Space ReadNode(const Field& field, const SampleFunctions& functions) {
  using Kind = Space::Kind;
  const Json& form = field.json();
  if (!form.is_structured()) return Constant(form);
  Space space;
  if (form.is_array()) {
    space.kind = Kind::kList;
    for (const Field& item : field.Items())
      space.children.push_back(ReadNode(item, functions));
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
    space.children.push_back(ReadNode(value, functions));
  }
  return space;
}

// Every node but choices, by the path of its value. Options share their path.
using NodesByPath = std::multimap<std::string, const Space*>;

void IndexNodes(const Space& space, const std::string& path,
                NodesByPath& nodes) {
  if (!space.picks_one()) nodes.emplace(path, &space);
  for (size_t i = 0; i < space.children.size(); ++i) {
    const std::string child =
        (path.empty() ? "" : path + "/") + KeyOf(space, i);
    IndexNodes(space.children[i], space.picks_one() ? path : child, nodes);
  }
}

// Refuses unknown names and operands that can never do.
void CheckOperands(const Formula& formula, const Space& root,
                   const NodesByPath& nodes) {
  Json ones = Json::object();
  for (const std::string& path : formula.paths()) ones[path] = 1;
  for (const std::string& path : formula.paths()) {
    if (!MayHave(root, path)) {
      Strings known;
      for (const auto& node : nodes) known.push_back(node.first);
      formula.Fail(fmt::format("names {{{}}}, which `config` lacks{}", path,
                               DidYouMean(path, known)));
    }
    for (auto [node, end] = nodes.equal_range(path); node != end; ++node) {
      const Space& operand = *node->second;
      if (!operand.children.empty()) {
        formula.Fail(fmt::format(
            "needs a number, but {{{}}} may be an object or a list", path));
      }
      if (operand.kind != Space::Kind::kConstant) continue;
      Json trial = ones;
      trial[path] = operand.constant;
      formula.Evaluate(trial);
    }
  }
}

// `finished` is false for the formulas on the way to this one.
void RefuseCycle(const Formula& formula, const NodesByPath& nodes,
                 std::map<const Formula*, bool>& finished) {
  const auto [entry, is_new] = finished.emplace(&formula, false);
  if (!is_new && !entry->second) formula.Fail("depends on its own value");
  if (!is_new) return;
  for (const std::string& path : formula.paths()) {
    for (auto [node, end] = nodes.equal_range(path); node != end; ++node) {
      const auto& next = node->second->formula;
      if (next) RefuseCycle(*next, nodes, finished);
    }
  }
  entry->second = true;
}

}  // namespace

Space Space::Read(const Field& field, const SampleFunctions& functions) {
  Space space = ReadNode(field, functions);
  NodesByPath nodes;
  IndexNodes(space, "", nodes);
  std::map<const Formula*, bool> finished;
  for (const auto& [path, node] : nodes) {
    if (!node->formula) continue;
    CheckOperands(*node->formula, space, nodes);
    RefuseCycle(*node->formula, nodes, finished);
  }
  return space;
}

void Space::ReadConstraints(const Field& list) {
  NodesByPath nodes;
  IndexNodes(*this, "", nodes);
  for (const Field& text : list.Items()) {
    CheckOperands(constraints.emplace_back(text), *this, nodes);
  }
}

}  // namespace tune::internal
