#include "import/parts.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "import/ranges.h"

namespace tune::internal {
namespace {

bool LooksLikeRange(const Json& value) {
  return value.is_object() || RecogniseRange(value) ||
         (value.is_array() &&
          std::any_of(value.begin(), value.end(), LooksLikeRange));
}

// Turns a form that this folder has made into a grid, and returns the number of
// its cells: infinite if a part is continuous. Constants in it are literal or
// wrapped, so a key that holds a list beside them names a distribution.
double MakeGrid(Json& form) {
  if (!form.is_object() || (form.size() == 1 && form.contains("const")))
    return 1;
  const auto named = std::find_if(form.begin(), form.end(),
                                  [](const Json& v) { return v.is_array(); });
  double cells = named == form.end() ? 1 : 0;
  if (named == form.end()) {
    for (Json& member : form) cells *= MakeGrid(member);
    return cells;
  }
  if (named.key() == "choice") {
    for (Json& item : *named) cells += MakeGrid(item);
    form = {{"grid_search", *named}};
    return cells;
  }
  const auto low = named->at(0).get<double>();
  const auto high = named->at(1).get<double>();
  if (named->size() == 3) {
    cells = std::round((high - low) / named->at(2).get<double>()) + 1;
  } else if (named.key() == "randint") {
    cells = high - low;
  } else if (form.contains("round") && named.key() != "randn") {
    const auto step = form["round"].get<double>();
    cells = std::round(high / step) - std::round(low / step) + 1;
  } else {
    return HUGE_VAL;
  }
  form = {{"grid_search", form}};
  return cells;
}

}  // namespace

Json WrittenNumber(const Field& field) {
  field.Number();
  return field.json().is_string() ? *ParseNumber(field.Text()) : field.json();
}

double NumberOr(const Field& object, std::string_view key, double fallback) {
  const auto found = object.Find(key);
  return found ? found->Number() : fallback;
}

std::string TextOr(const Field& object, std::string_view key,
                   const std::string& fallback) {
  const auto found = object.Find(key);
  return found ? FormatValue(found->json()) : fallback;
}

Field ObjectOr(const Field& object, std::string_view key) {
  static const Json kEmpty = Json::object();
  return object.Find(key).value_or(Field(kEmpty, object.key()));
}

void DropOthers(const Field& object, const Strings& kept, Imported& out) {
  for (const auto& [key, member] : object.Members()) {
    if (!member.json().is_null() && std::ranges::count(kept, key) == 0)
      out.dropped.push_back(member.key());
  }
}

Json LiteralForm(const Json& value) {
  return LooksLikeRange(value) ? Json{{"const", value}} : value;
}

Json NestedForm(Json members) {
  const bool misleads = RecogniseRange(members).has_value();
  for (Json& member : members) {
    if (member.is_array() || (misleads && !member.is_object()))
      member = {{"const", member}};
  }
  return members;
}

Json ChoiceForm(const Json& items) {
  Json forms = Json::array();
  for (const Json& item : items) forms.push_back(LiteralForm(item));
  return {{"choice", forms}};
}

Json RangeForm(const char* name, const Json& low, const Json& high) {
  if (low == high) return low.get<double>();
  return {{name, {low, high}}};
}

Json StepsForm(const Field& field, const Json& low, double high,
               const Json& step, bool includes_high) {
  const auto first = low.get<double>();
  const auto stride = step.get<double>();
  if (!(std::abs(first) + std::abs(high) < 0x1p53 * std::min(stride, 1.0)))
    field.Expected("a step above 0, and ends within 2^53 steps of 0");
  int64_t steps = std::llround((high - first) / stride);
  const double reached = StepFrom(first, stride, steps);
  if (reached > high || (reached == high && !includes_high)) --steps;
  if (steps < 0) field.Expected("a range that holds a value");
  const double last = StepFrom(first, stride, steps);
  if (!low.is_number_integer() || !step.is_number_integer())
    return {{"quniform", {first, last, stride}}, {"from_low", true}};
  Json form = {{"qrandint", {low, static_cast<int64_t>(last), step}}};
  if (std::fmod(first, stride) != 0) form["from_low"] = true;
  return form;
}

void WalkAsGrid(std::optional<int64_t> most_trials, Imported& out) {
  Json grid = out.settings["config"];
  double cells = 1;
  for (Json& form : grid) cells *= MakeGrid(form);
  if (cells <= static_cast<double>(most_trials.value_or(INT64_MAX))) {
    out.settings["config"] = std::move(grid);
    out.changed.emplace_back(
        "The grid has the same cells, but they may run in another order.");
    return;
  }
  out.settings["searcher"] = "sobol";
  out.settings["num_samples"] = most_trials.value_or(-1);
  out.changed.push_back(fmt::format(
      "The grid {}. Our grids run whole, so sobol spreads the trials over it "
      "instead, and repeats none.",
      std::isinf(cells)
          ? "has a range without steps"
          : fmt::format("has {} cells, more than the limit on trials", cells)));
}

void SetSearcher(const std::string& type, const Field& field, Imported& out) {
  out.settings["searcher"] = type.empty() ? "auto" : type;
  if (!type.empty()) return;
  out.changed.push_back(fmt::format(
      "{}: tunectl lacks {}, so the searcher is auto. Early stopping and "
      "population training are schedulers here, and none stands in for it.",
      field.key(), Quote(field.json())));
}

void SetStartupTrials(const Field& count, Imported& out) {
  Json& searcher = out.settings["searcher"];
  if (searcher != "gp" && searcher != "tpe" && searcher != "nsga2") {
    out.dropped.push_back(count.key());
    return;
  }
  searcher = {{"type", searcher},
              {"startup_trials", std::max<int64_t>(count.Integer(0), 1)}};
}

Json ProgramWords(const ImportInput& input, Imported& out) {
  if (!input.program.empty())
    return Json::array({"python3", EscapeBraces(input.program)});
  out.needed.emplace_back(
      "The file names no program. Replace YOUR_PROGRAM, as with python3 and "
      "train.py, or import again with --program train.py.");
  return Json::array({"YOUR_PROGRAM"});
}

std::string EscapeBraces(std::string_view text) {
  std::string escaped;
  int depth = 0;  // Of braces in ${...}, which placeholders leave alone.
  for (size_t i = 0; i < text.size(); ++i) {
    escaped += text[i];
    if (text[i] != '{' && text[i] != '}') continue;
    if (depth > 0 || (text[i] == '{' && i > 0 && text[i - 1] == '$')) {
      depth += text[i] == '{' ? 1 : -1;
    } else {
      escaped += text[i];
    }
  }
  return escaped;
}

std::string ReportingLine(const Strings& metrics) {
  Strings members;
  members.reserve(metrics.size());
  for (const std::string& metric : metrics)
    members.push_back(Dump(metric) + ": ...");
  return "import tunectl; tunectl.report({" + Join(members) + "})";
}

}  // namespace tune::internal
