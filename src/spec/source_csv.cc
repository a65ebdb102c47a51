#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <utility>
#include <vector>

#include "base/csv.h"
#include "base/error.h"
#include "model/pareto.h"
#include "space/foreign.h"
#include "space/match.h"
#include "spec/python_literal.h"
#include "spec/source_rows.h"

namespace tune::internal {
namespace {

// Tools join nested keys with dots or slashes, and people retype the rest.
std::string LooseName(const std::string& name) {
  std::string loose = Lower(name);
  std::ranges::replace(loose, '.', '/');
  std::ranges::replace(loose, ' ', '_');
  return loose;
}

// The names of a table's columns, and which of them means what.
class SourceColumns {
 public:
  explicit SourceColumns(Strings names) : names_(std::move(names)) {
    for (size_t i = 0; i < names_.size(); ++i) {
      const std::string loose = LooseName(names_[i]);
      by_loose_name_.emplace(loose, i);
      for (const char* prefix : {"params_", "config/"}) {
        if (loose.starts_with(prefix)) prefix_ = prefix;
      }
    }
  }

  // The first of these names that a column has.
  std::optional<size_t> Find(const Strings& names) const {
    for (const std::string& name : names) {
      if (const auto same = std::ranges::find(names_, name);
          same != names_.end())
        return same - names_.begin();
      if (const auto alike = by_loose_name_.find(LooseName(name));
          alike != by_loose_name_.end())
        return alike->second;
    }
    return std::nullopt;
  }

  // Tools without nested parameters know one by the last part of its path.
  std::optional<size_t> OfParameter(const std::string& path,
                                    bool is_conditional) const {
    static const Strings kToolsOwn = {"id",       "seed",    "iterations",
                                      "attempts", "number",  "value",
                                      "state",    "duration"};
    Strings names = {prefix_ + path};
    if (std::ranges::count(kToolsOwn, path) == 0) names.push_back(path);
    if (is_conditional) {
      const std::string last = path.substr(path.rfind('/') + 1);
      names.insert(names.end(), {prefix_ + last, last});
    }
    return Find(names);
  }

  std::optional<size_t> OfMetric(const std::string& metric) const {
    return Find({"best_result/" + metric, "last_result/" + metric,
                 "summary/" + metric, metric, "values_" + metric,
                 "user_attrs_" + metric});
  }
  // Optuna's objectives have no names by default.
  std::optional<size_t> OfUnnamedObjective(size_t index, size_t count) const {
    return Find({count == 1 ? "value" : fmt::format("values_{}", index)});
  }

  const Strings& names() const { return names_; }

 private:
  Strings names_;
  std::map<std::string, size_t> by_loose_name_;
  std::string prefix_;  // What the names of parameters begin with.
};

bool MeansNoValue(const Json& value) {
  static const Strings kWords = {"-", "n/a", "#n/a", "na", "none", "null"};
  return value.is_null() ||
         (value.is_string() &&
          std::ranges::count(kWords, Lower(FormatValue(value))) > 0);
}

// A table in which the dicts that W&B's API gives, under `config` and
// `summary`, are spread over columns of their own.
class SourceTable {
 public:
  explicit SourceTable(CsvTable csv) : csv_(std::move(csv)), spread_(size()) {
    Strings names = csv_.header();
    for (const char* name : {"config", "summary"}) {
      const auto column = SourceColumns(csv_.header()).Find({name});
      for (size_t row = 0; column && row < size(); ++row) {
        const auto dict = ParsePythonLiteral(csv_.rows()[row].cells[*column]);
        if (!dict || !dict->is_object()) continue;
        for (const auto& [key, value] : Flatten(*dict)) {
          const std::string full = fmt::format("{}/{}", name, key);
          const size_t index = std::ranges::find(names, full) - names.begin();
          if (index == names.size()) names.push_back(full);
          spread_[row][index] = *value;
        }
      }
    }
    columns_ = SourceColumns(std::move(names));
  }

  size_t size() const { return csv_.rows().size(); }
  int LineOf(size_t row) const { return csv_.rows()[row].line; }
  const SourceColumns& columns() const { return columns_; }

  Json Value(size_t row, size_t column) const {
    if (column >= csv_.header().size()) {
      const auto found = spread_[row].find(column);
      return found == spread_[row].end() ? Json() : found->second;
    }
    Json value = csv_.Value(csv_.rows()[row], column);
    if (!value.is_string()) return value;
    // An apostrophe keeps a spreadsheet from taking text for a formula.
    std::string text = value;
    if (text.starts_with('\'') && text.find_first_of("=+-@", 1) == 1)
      text.erase(0, 1);
    return ParsePythonLiteral(text).value_or(text);
  }

 private:
  CsvTable csv_;
  std::vector<std::map<size_t, Json>> spread_;  // By row, then column.
  SourceColumns columns_{{}};
};

// How far a cell is from a constant that it may be a spreadsheet's copy of, in
// another letter case or rounded. Nothing if it is no such copy.
std::optional<double> DistanceFromCopy(const Json& constant, const Json& cell) {
  constexpr double kRounding = 0.005;
  if (constant == cell) return 0;
  if (Lower(FormatValue(constant)) == Lower(FormatValue(cell)) ||
      (constant.is_null() && MeansNoValue(cell)))
    return kRounding;
  const auto ours = AsNumber(constant);
  const auto theirs = AsNumber(cell);
  if (!ours || !theirs ||
      std::abs(*ours - *theirs) > kRounding * std::abs(*ours))
    return std::nullopt;
  return *ours == 0 ? 0 : std::abs(*theirs / *ours - 1);
}

// Puts one row's cells together in the shape of a space.
struct RowConfig {
  // Nothing if the row has no value for any part of `node`.
  std::optional<Json> At(const Space& node, const std::string& path,
                         bool is_conditional) const {
    const bool has_parts = !node.picks_one() && !node.children.empty();
    const auto column = path.empty() ? std::nullopt
                                     : table.columns().OfParameter(
                                           path, is_conditional && !has_parts);
    std::optional<Json> cell;
    if (column) cell = table.Value(row, *column);
    if (node.picks_one()) return OptionAt(node, path, cell, is_conditional);
    if (has_parts && !(cell && cell->is_structured()))
      return PartsAt(node, path, is_conditional);
    if (cell && node.kind == Space::Kind::kConstant &&
        DistanceFromCopy(node.constant, *cell))
      return std::optional<Json>(node.constant);
    if (!cell || MeansNoValue(*cell) ||
        (cell->is_number() && std::isnan(cell->get<double>())))
      return std::nullopt;
    return cell;
  }

  std::optional<Json> PartsAt(const Space& node, const std::string& path,
                              bool is_conditional) const {
    Json parts = Json::object();
    Json list = Json::array();
    for (size_t i = 0; i < node.children.size(); ++i) {
      const std::string key = KeyOf(node, i);
      const auto part = At(node.children[i],
                           path.empty() ? key : fmt::format("{}/{}", path, key),
                           is_conditional);
      if (part) parts[key] = *part;
      list.push_back(part.value_or(node.children[i].constant));
    }
    if (parts.empty()) return std::nullopt;
    return std::optional<Json>(node.kind == Space::Kind::kList ? list : parts);
  }

  std::optional<Json> OptionAt(const Space& node, const std::string& path,
                               const std::optional<Json>& cell,
                               bool is_conditional) const {
    const bool is_empty = !cell || MeansNoValue(*cell);
    std::optional<Json> nearest;
    double least = 1;
    for (const Space& option : node.children) {
      if (option.kind != Space::Kind::kConstant || !cell) continue;
      const auto distance = DistanceFromCopy(option.constant, *cell);
      if (!distance || *distance >= least) continue;
      least = *distance;
      nearest.emplace(option.constant);
    }
    if (nearest && !is_empty) return nearest;
    for (const Space& option : node.children) {
      if (option.children.empty()) continue;
      std::optional<Json> value =
          At(option, path, is_conditional || !option.picks_one());
      // The cell may name an option by one of its constants.
      if (!is_empty && !cell->is_structured() && !option.picks_one()) {
        const auto named =
            std::ranges::find_if(option.children, [&](const Space& part) {
              return !part.constant.is_null() &&
                     DistanceFromCopy(part.constant, *cell);
            });
        if (named == option.children.end() || option.keys.empty()) continue;
        if (!value) value.emplace();
        (*value)[option.keys[named - option.children.begin()]] =
            named->constant;
      }
      if (value && AgreesWith(option, *value)) return value;
    }
    return is_empty ? nearest : cell;
  }

  const SourceTable& table;
  size_t row;
};

SourceRow::State StateOfRow(const SourceTable& table, size_t row) {
  using State = SourceRow::State;
  // A W&B run that crashed has only stopped answering, as on a lost node.
  static const std::map<std::string, State> kStates = {
      {"fail", State::kFailed},          {"failed", State::kFailed},
      {"error", State::kFailed},         {"pruned", State::kCutEarly},
      {"scheduler", State::kCutEarly},   {"running", State::kUnfinished},
      {"waiting", State::kUnfinished},   {"pending", State::kUnfinished},
      {"paused", State::kUnfinished},    {"crashed", State::kUnfinished},
      {"killed", State::kUnfinished},    {"user", State::kUnfinished},
      {"preempted", State::kUnfinished}, {"preempting", State::kUnfinished}};
  for (const char* name : {"state", "State", "status", "ended_by"}) {
    const auto column = table.columns().Find({name});
    if (!column) continue;
    const std::string word = Lower(FormatValue(table.Value(row, *column)));
    // Old releases of Optuna write TrialState.FAIL.
    const auto state = kStates.find(word.substr(word.rfind('.') + 1));
    if (state != kStates.end()) return state->second;
  }
  return State::kFinished;
}

// A table of results has a row for each step, and a trial counts as its last
// with a value.
void KeepLastSteps(const SourceTable& table, std::vector<SourceRow>& rows) {
  const auto id = table.columns().Find({"trial_id"});
  if (!id || !table.columns().Find({"training_iteration"})) return;
  std::vector<SourceRow> kept;
  std::map<std::string, size_t> places;
  for (size_t row = 0; row < rows.size(); ++row) {
    const auto [place, is_new] = places.emplace(
        Dump(table.Value(row, *id)) + Dump(rows[row].config), kept.size());
    if (is_new) {
      kept.push_back(std::move(rows[row]));
    } else if (rows[row].losses.front()) {
      kept[place->second] = std::move(rows[row]);
    }
  }
  rows = std::move(kept);
}

}  // namespace

SourceRows ReadCsvRows(const std::string& bytes, const Space& space,
                       const Study& study) {
  const std::vector<Objective> objectives = ObjectivesOf(study);
  const auto column_of = [&](const SourceColumns& columns, size_t i) {
    const auto named = columns.OfMetric(objectives[i].metric);
    return named ? named : columns.OfUnnamedObjective(i, objectives.size());
  };
  auto csv = CsvTable::Read(bytes, [&](const Strings& cells) {
    const SourceColumns columns(cells);
    return cells.size() > 1 &&
           (column_of(columns, 0) || columns.Find({"summary"}));
  });
  const auto no_column = [&](size_t i) {
    return InputError(
        "expected a CSV file with a column for each parameter, "
        "and one for the metric " +
        Quote(objectives[i].metric));
  };
  if (!csv) throw no_column(0);
  const SourceTable table(std::move(*csv));
  SourceRows source;
  source.rows.reserve(table.size());
  const auto meets = table.columns().Find({"meets_constraints"});
  for (size_t row = 0; row < table.size(); ++row) {
    source.rows.push_back(
        {StateOfRow(table, row),
         RowConfig{table, row}.At(space, "", false).value_or(Json::object())});
    source.rows.back().breaks_constraints =
        meets && table.Value(row, *meets) == Json(false);
  }
  for (size_t i = 0; i < objectives.size(); ++i) {
    const std::optional<size_t> column = column_of(table.columns(), i);
    if (!column) throw no_column(i);
    const std::string& name = table.columns().names()[*column];
    if (!table.columns().OfMetric(objectives[i].metric))
      source.stand_ins.push_back(name);
    for (size_t row = 0; row < table.size(); ++row) {
      const Json cell = table.Value(row, *column);
      std::optional<double> value = AsNumber(cell);
      if (!value && !MeansNoValue(cell)) {
        throw InputError(fmt::format("line {}: {} is {}; expected a number",
                                     table.LineOf(row), Quote(name),
                                     Quote(cell)));
      }
      if (value && objectives[i].mode == Mode::kMax) value = -*value;
      source.rows[row].losses.push_back(value);
    }
  }
  KeepLastSteps(table, source.rows);
  return source;
}

}  // namespace tune::internal
