#include "analysis/trial_query.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <numeric>
#include <set>
#include <string_view>
#include <tuple>

#include "analysis/queries.h"
#include "model/pareto.h"
#include "model/ranking.h"
#include "model/result.h"
#include "record/owner.h"
#include "space/formula.h"

namespace tune::internal {
namespace {

constexpr std::array kParts = {"last_result", "config", "trial"};

struct SortOrder {
  std::string key;
  bool descending = false;
};

SortOrder ReadOrder(const std::string& sort, const Study& study) {
  const std::string before_suffix = sort.substr(0, sort.rfind(':'));
  if (Lower(sort).ends_with(":asc")) return {before_suffix, false};
  if (Lower(sort).ends_with(":desc")) return {before_suffix, true};
  return {sort,
          std::ranges::any_of(ObjectivesOf(study), [&](const Objective& one) {
            return one.mode == Mode::kMax &&
                   (sort == one.metric || sort == "last_result/" + one.metric);
          })};
}

// Null for what sorts last in either direction: a missing value, or NaN.
Json SortValue(const Json* value) {
  if (value == nullptr) return nullptr;
  const auto number = AsNumber(*value);
  if (!number) return *value;
  return std::isnan(*number) ? Json() : Json(*number);
}

// A trial that lacks a value which the formula names does not meet it.
bool Meets(const Formula& formula, const TrialFields& fields) {
  Json operands = Json::object();
  for (const std::string& path : formula.paths()) {
    if (const Json* value = fields.Find(path)) operands[path] = *value;
  }
  const auto value = formula.Evaluate(operands);
  return value && *value != 0 && !std::isnan(*value);
}

std::vector<TrialId> RankedTrials(RecordReader& reader, const Study& study) {
  std::vector<RankKey> keys;
  reader.ReadTrials(
      [&](TrialSummary&& trial) { keys.push_back(RankKey::Of(study, trial)); });
  // Every config has one place before any has a second.
  std::ranges::sort(keys, {}, [](const RankKey& key) {
    return std::tuple(key.is_further_repeat, key);
  });
  std::vector<TrialId> ids;
  ids.reserve(keys.size());
  for (const RankKey& key : keys) ids.push_back(key.trial);
  return ids;
}

}  // namespace

TrialFields::TrialFields(const Trial& trial, const TrialSummary& summary,
                         const Study& study)
    : metric_(study.metric) {
  json_["trial"] = ToJson(trial);
  for (const char* part : {"config", "last_result"}) {
    json_[part] = std::move(json_["trial"][part]);
    json_["trial"].erase(part);
  }
  if (json_["last_result"].is_object()) json_["last_result"].erase("config");
  if (summary.objective) score_ = *summary.objective;
  if (!trial.best_result.is_object()) return;
  json_["best_result"] = trial.best_result;
  json_["best_result"].erase("config");
}

const Json* TrialFields::Reported(const std::string& key) const {
  // Times and counts tell of the whole trial.
  if (json_.contains("best_result") && !IsResultField(key)) {
    if (const Json* value = FindPath(json_.at("best_result"), key))
      return value;
  }
  return FindPath(json_.at("last_result"), key);
}

const Json* TrialFields::Find(const std::string& key) const {
  if (key == metric_ && !score_.is_null()) return &score_;
  const Json* found = nullptr;
  const char* found_in = nullptr;
  for (const char* part : kParts) {
    const Json* value = std::string_view(part) == "last_result"
                            ? Reported(key)
                            : FindPath(json_.at(part), key);
    if (value == nullptr) continue;
    if (found != nullptr && *found != *value) {
      throw InputError(fmt::format("{0} could be {1}/{0} or {2}/{0}: say which",
                                   key, found_in, part));
    }
    found = value;
    found_in = part;
  }
  return found != nullptr ? found : FindPath(json_, key);
}

Strings TrialFields::Keys() const {
  Strings keys;
  for (const char* part : kParts) {
    for (const auto& [key, value] : Flatten(json_.at(part)))
      keys.push_back(key);
  }
  return keys;
}

void ForEachOf(RecordReader& reader, const std::vector<TrialId>& ids,
               const std::function<void(Trial&&, const TrialFields&)>& take) {
  const bool head_lives = Owner::Of(reader.dir()).has_value();
  const Study study = reader.ReadStudy();
  ResultRows rows(reader);
  for (const TrialId id : ids) {
    const TrialSummary summary = *reader.FindTrial(id);
    Trial trial = DescribeTrial(reader, rows, summary, head_lives);
    const TrialFields fields(trial, summary, study);
    take(std::move(trial), fields);
  }
}

std::vector<TrialId> SelectTrials(RecordReader& reader, const TrialQuery& query,
                                  const Strings& columns) {
  const Study study = reader.ReadStudy();
  if (query.top && *query.top < 0)
    throw InputError("top: expected a number of trials");
  std::vector<TrialId> ids(reader.CountTrials());
  std::iota(ids.begin(), ids.end(), 0);
  if (query.top && query.sort.empty()) {
    if (study.metric.empty())
      throw InputError(
          "top: the experiment has no metric, so say what to sort by");
    ids = RankedTrials(reader, study);
  }
  std::optional<Formula> where;
  if (!query.where.empty()) where.emplace(Field(Json(query.where), "where"));
  const SortOrder order = ReadOrder(query.sort, study);
  std::set<std::string> unseen(columns.begin(), columns.end());
  if (where) unseen.insert(where->paths().begin(), where->paths().end());
  if (!order.key.empty()) unseen.insert(order.key);

  if (!unseen.empty() && !ids.empty()) {
    std::set<std::string> known = {study.metric};
    std::vector<std::pair<Json, TrialId>> kept;
    ForEachOf(reader, ids, [&](Trial&& trial, const TrialFields& fields) {
      std::erase_if(unseen, [&](const std::string& key) {
        return fields.Find(key) != nullptr;
      });
      if (!unseen.empty())
        std::ranges::move(fields.Keys(), std::inserter(known, known.end()));
      if (where && !Meets(*where, fields)) return;
      kept.emplace_back(
          order.key.empty() ? Json() : SortValue(fields.Find(order.key)),
          trial.id);
    });
    // A young run has yet to report its metric.
    unseen.erase(study.metric);
    if (!unseen.empty()) {
      throw InputError(
          "no trial has a value for " + Quote(*unseen.begin()) +
          DidYouMean(*unseen.begin(), {known.begin(), known.end()}));
    }
    std::ranges::stable_sort(kept, [&](const auto& one, const auto& other) {
      if (one.first.is_null() || other.first.is_null())
        return !one.first.is_null();
      return order.descending ? other.first < one.first
                              : one.first < other.first;
    });
    ids.clear();
    for (const auto& [value, id] : kept) ids.push_back(id);
  }
  if (query.top && *query.top < std::ssize(ids)) ids.resize(*query.top);
  return ids;
}

Strings VaryingParameters(RecordReader& reader) {
  // For each path: its first value, and in how many trials it has that.
  std::map<std::string, std::pair<Json, int64_t>> seen;
  int64_t trials = 0;
  reader.ReadTrials([&](TrialSummary&& trial) {
    ++trials;
    for (const auto& [path, value] : Flatten(*trial.config)) {
      auto& [first, count] = seen.try_emplace(path, *value, 0).first->second;
      if (first == *value) ++count;
    }
  });
  const Json origin = reader.Note("origin");
  const Strings declared =
      origin.is_object() ? origin.at("parameters").get<Strings>() : Strings();
  std::vector<std::pair<ptrdiff_t, std::string>> varying;
  for (const auto& entry : seen) {
    const std::string& path = entry.first;
    auto place = std::ranges::find(declared, path);
    const bool is_declared = place != declared.end();
    // A value within an option of a choice goes with the choice.
    if (!is_declared) {
      place = std::ranges::find_if(declared, [&](const std::string& outer) {
        return path.starts_with(outer + "/");
      });
    }
    if (is_declared || entry.second.second < trials ||
        (origin.is_null() && trials == 1))
      varying.emplace_back(place - declared.begin(), path);
  }
  std::ranges::sort(varying);
  Strings paths;
  paths.reserve(varying.size());
  for (auto& [place, path] : varying) paths.push_back(std::move(path));
  return paths;
}

}  // namespace tune::internal
