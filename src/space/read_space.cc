// Reads `config`.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "space/lookalikes.h"
#include "space/match.h"
#include "space/space.h"

namespace tune::internal {
namespace {

bool IsName(const std::string& key) {
  return std::ranges::count(FormNames(), Lower(key)) > 0;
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

// {"grid_search": {"qrandint": [2, 10, 2]}}
Space ReadGridOverRange(const Field& range, const SampleFunctions& functions) {
  constexpr uint64_t kMostValues = 10'000;
  const std::optional<Distribution> number =
      KeyOfForm(range.json()) ? ReadNode(range, functions).number
                              : std::nullopt;
  if (!number || number->size() == 0 || std::isinf(number->high()))
    range.Expected(R"(a list, or a stepped range such as {"randint": [0, 5]})");
  if (number->size() > kMostValues)
    range.Expected(fmt::format("a range of at most {} values", kMostValues));
  Space grid = Constant(number->Describe());
  grid.kind = Space::Kind::kGrid;
  for (uint64_t i = 0; i < number->size(); ++i)
    grid.children.push_back(Constant(number->Nearest(number->ValueAt(i))));
  return grid;
}

// `arguments` are those of `name`, a key of `form`.
Space ReadNamed(const std::string& name, const Field& arguments,
                const Field& form, const SampleFunctions& functions) {
  if (name == "grid_search" && arguments.json().is_object())
    return ReadGridOverRange(arguments, functions);
  if (name == "const") return Constant(arguments.json());
  Space space;
  if (name == "expr") {
    space.kind = Space::Kind::kFormula;
    space.formula.emplace(arguments);
    return space;
  }
  if (name != "choice" && name != "ordinal" && name != "grid_search") {
    space.kind = Space::Kind::kNumber;
    space.number.emplace(name, arguments, form);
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
  if (const auto weights = form.Find("weights")) {
    if (holds_grid) weights->Fail("a choice that holds a grid is not drawn");
    space.weights.emplace(*weights, space.children.size());
  }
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
  // The top of `config` holds parameters, which may have any name.
  const bool is_top = field.key().find('/') == std::string::npos;
  const auto named = is_top && form.size() > 1 ? std::nullopt : KeyOfForm(form);
  for (const auto& [key, value] : members) {
    if (key != named) continue;
    if (key == "$function") return ReadFunction(value, functions);
    return ReadNamed(Lower(key), value, field, functions);
  }
  if (!is_top) RefuseLookalike(field);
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

const Strings& FormNames() {
  static const Strings kNames = [] {
    Strings names = Distribution::Names();
    names.insert(names.end(),
                 {"choice", "ordinal", "grid_search", "const", "expr"});
    return names;
  }();
  return kNames;
}

Strings OptionsOfForm(const std::string& name) {
  if (name == "choice" || name == "ordinal") return {"weights"};
  return Distribution::OptionsOf(name);
}

std::optional<std::string> KeyOfForm(const Json& form) {
  if (!form.is_object()) return std::nullopt;
  for (const auto& [key, arguments] : form.items()) {
    if (form.size() == 1 && (IsName(key) || key == "$function")) return key;
    if (!IsName(key) || !arguments.is_array()) continue;
    size_t known = 1;
    for (const std::string& option : OptionsOfForm(Lower(key)))
      known += form.count(option);
    if (known == form.size()) return key;
  }
  return std::nullopt;
}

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
