#include <fmt/format.h>

#include <cmath>
#include <map>
#include <numeric>

#include "analysis/best.h"
#include "analysis/importance.h"
#include "analysis/queries.h"
#include "base/random.h"
#include "base/table.h"
#include "dashboard/dashboard.h"
#include "model/lineage.h"
#include "model/pareto.h"
#include "model/ranking.h"
#include "os/clock.h"

namespace tune::internal {
namespace {

// Together these keep the page under 10 MB.
constexpr size_t kTrialBytes = 5'000'000;
constexpr size_t kCurveBytes = 2'000'000;
constexpr size_t kMostTrials = 20'000;
constexpr size_t kMostCurves = 150;
constexpr size_t kMostCurveMetrics = 12;
constexpr size_t kMostCurvePoints = 256;
constexpr size_t kMostParameters = 200;
constexpr size_t kMostAttempts = 2000;
constexpr size_t kMostExploits = 3000;
constexpr size_t kLongestValue = 200;
constexpr size_t kLongestError = 4000;
// So many of the best trials outlast any thinning.
constexpr size_t kSureBest = 50;

double RoundTo(double value, int digits) {
  return std::strtod(fmt::format("{:.{}g}", value, digits).c_str(), nullptr);
}

// A number that JavaScript holds exactly, or else short text.
Json PageValue(const Json& value) {
  if (value.is_number_float() ||
      (value.is_number() && std::abs(value.get<double>()) < 0x1p53))
    return value;
  return Truncate(FormatValue(value), kLongestValue);
}

Json LeavesOf(const Json& config) {
  Json leaves = Json::object();
  for (const auto& [name, value] : Flatten(config))
    leaves[name] = PageValue(*value);
  return leaves;
}

// A traceback has its point at the end.
std::string ShortenError(const std::string& error) {
  if (error.size() <= kLongestError) return error;
  return error.substr(0, kLongestError / 4) + "\n[…]\n" +
         error.substr(error.size() - kLongestError * 3 / 4);
}

// Keeps evenly spaced points of a series, and its last.
class CurveSampler {
 public:
  void Add(int64_t step, double value) {
    last_ = {step, value};
    if (count_++ % stride_ != 0) return;
    points_.push_back(last_);
    if (points_.size() < kMostCurvePoints) return;
    for (size_t i = 0; 2 * i < points_.size(); ++i) points_[i] = points_[2 * i];
    points_.resize((points_.size() + 1) / 2);
    stride_ *= 2;
  }

  bool is_thinned() const { return stride_ > 1; }

  // Steps and values in turn.
  Json Points() {
    if (points_.back().first != last_.first) points_.push_back(last_);
    Json points = Json::array();
    for (const auto& [step, value] : points_) {
      points.push_back(step);
      points.push_back(RoundTo(value, 6));
    }
    return points;
  }

 private:
  std::vector<std::pair<int64_t, double>> points_;
  std::pair<int64_t, double> last_;
  int64_t count_ = 0;
  int64_t stride_ = 1;
};

// Reads a record into the JSON that the page shows. It lives for one call of
// DashboardData.
class DashboardBuilder {
 public:
  explicit DashboardBuilder(RecordReader& reader)
      : reader_(reader), data_(ReadStatus(reader)), study_(reader.ReadStudy()) {
    reader.ReadTrials(
        [&](TrialSummary&& trial) { trials_.push_back(std::move(trial)); });
  }

  Json Build() {
    data_["written"] = WallTime();
    data_["thinned"] = Json::object();
    data_["objectives"] = Json::array();
    for (const Objective& objective : ObjectivesOf(study_)) {
      data_["objectives"].push_back(
          {{"metric", objective.metric},
           {"mode", objective.mode == Mode::kMax ? "max" : "min"}});
    }
    AddParameters();
    NoteFront();
    const std::vector<TrialId> order = ByPriority();
    AddRows(order);
    AddCurves(order);
    AddImportance();
    AddLineage();
    return std::move(data_);
  }

 private:
  bool is_live() { return data_["state"] == "running"; }

  RankKey KeyOf(TrialId trial) const {
    return RankKey::Of(study_, trials_[trial]);
  }

  void AddParameters() {
    struct Seen {
      const Json* value = nullptr;
      size_t times = 0;
    };
    std::map<std::string, Seen> all;
    for (const TrialSummary& trial : trials_) {
      for (const auto& [name, value] : Flatten(*trial.config)) {
        Seen& seen = all.try_emplace(name, Seen{value}).first->second;
        if (*seen.value == *value) ++seen.times;
      }
    }
    Json constants = Json::object();
    for (const auto& [name, seen] : all) {
      const bool varies = seen.times < trials_.size();
      if ((varies ? parameters_.size() : constants.size()) == kMostParameters) {
        data_["thinned"]["parameters"] = kMostParameters;
      } else if (varies) {
        parameters_.push_back(name);
      } else {
        constants[name] = PageValue(*seen.value);
      }
    }
    data_["parameters"] = parameters_;
    data_["constants"] = std::move(constants);
  }

  Json ValuesOf(const Json& config) const {
    Json values = Json::array();
    for (const std::string& name : parameters_) {
      const Json* value = FindPath(config, name);
      values.push_back(value == nullptr ? Json() : PageValue(*value));
    }
    return values;
  }

  void NoteFront() try {
    if (study_.further_objectives.empty()) return;
    for (const Best& best : FindFront(reader_, Ranking::Scope::kLast))
      front_[best.id] = best.result["sequence"];
  } catch (const NotFoundError&) {
    // No result has every objective yet.
  }

  Json ObjectiveValues(const TrialSummary& trial) {
    if (study_.further_objectives.empty())
      return Json::array({*ValueOf(trial)});
    const auto on_front = front_.find(trial.id);
    const auto result = reader_.ResultUpTo(
        trial.id,
        on_front == front_.end() ? trial.objective_sequence : on_front->second);
    Json values = Json::array();
    for (const Objective& objective : ObjectivesOf(study_))
      values.push_back(result ? result->Number(objective.metric).value_or(NAN)
                              : NAN);
    return values;
  }

  // The best, then the front and those that beat all before them, and then the
  // rest in a random order that stays the same from page to page.
  std::vector<TrialId> ByPriority() const {
    std::vector<TrialId> order(trials_.size());
    std::iota(order.begin(), order.end(), 0);
    std::vector<std::pair<int, uint64_t>> priorities;
    RankKey record{.unscored = true};
    for (const TrialId trial : order) {
      const bool stands_out = front_.contains(trial) || KeyOf(trial) < record;
      record = std::min(record, KeyOf(trial));
      priorities.emplace_back(stands_out ? 1 : 2, Random(trial).Below(1 << 30));
    }
    std::ranges::sort(order, {}, [&](TrialId trial) { return KeyOf(trial); });
    for (size_t rank = 0; rank < std::min(kSureBest, order.size()); ++rank)
      priorities[order[rank]] = {0, rank};
    std::ranges::sort(order, {},
                      [&](TrialId trial) { return priorities[trial]; });
    return order;
  }

  Json AttemptsOf(const TrialSummary& trial, double origin) {
    const auto since = [&](double time) {
      return std::round((time - origin) * 1e3) / 1e3;
    };
    std::vector<AttemptRow> attempts = reader_.ReadAttempts(trial.id);
    if (attempts.size() > kMostAttempts) {
      attempts.erase(attempts.begin(), attempts.end() - kMostAttempts);
      data_["thinned"]["attempts"] = kMostAttempts;
    }
    Json spans = Json::array();
    for (AttemptRow& attempt : attempts) {
      if (!attempt.ended && is_live()) attempt.ended = data_["written"];
      if (!attempt.ended) {
        const auto last = reader_.ResultUpTo(trial.id);
        attempt.ended = last ? last->timestamp : 0;
      }
      spans.push_back({attempt.node, since(attempt.started),
                       since(std::max(attempt.started, *attempt.ended)),
                       attempt.error.empty() ? 0 : 1});
    }
    return spans;
  }

  void AddRows(const std::vector<TrialId>& order) {
    const double origin = !trials_.empty() && trials_[0].attempts > 0
                              ? reader_.ReadAttempt(0, 1).started
                              : data_["written"].get<double>();
    Json rows = Json::array();
    size_t bytes = 0;
    for (const TrialId id : order) {
      const TrialSummary& trial = trials_[id];
      const bool orphaned = trial.status == TrialStatus::kRunning && !is_live();
      Json row = {{"id", id},
                  {"status",
                   StatusName(orphaned ? TrialStatus::kPending : trial.status)},
                  {"iterations", trial.iterations},
                  {"config", ValuesOf(*trial.config)},
                  {"attempts", AttemptsOf(trial, origin)}};
      if (trial.objective) row["values"] = ObjectiveValues(trial);
      if (trial.end) row["ended_by"] = EndedByName(EndedByOf(*trial.end));
      if (!MayWin(trial.end) || KeyOf(id).fallback || KeyOf(id).breaks)
        row["may_win"] = false;
      if (KeyOf(id).breaks) row["breaks"] = true;
      if (trial.repeat) row["repeat"] = trial.repeat->index;
      if (front_.contains(id)) row["front"] = true;
      if (!trial.error.empty()) row["error"] = ShortenError(trial.error);
      bytes += DumpForPage(row).size();
      if (bytes > kTrialBytes || rows.size() == kMostTrials) {
        data_["thinned"]["trials"] = rows.size();
        break;
      }
      rows.push_back(std::move(row));
    }
    data_["rows"] = std::move(rows);
  }

  void AddCurves(const std::vector<TrialId>& order) {
    Json curves = Json::object();
    if (!study_.metric.empty()) curves[study_.metric] = Json::object();
    size_t bytes = 0;
    for (size_t i = 0; i < data_["rows"].size(); ++i) {
      if (i == kMostCurves || bytes > kCurveBytes) {
        data_["thinned"]["curves"] = i;
        break;
      }
      std::map<std::string, CurveSampler> samplers;
      reader_.ReadHistory(order[i], [&](const Result& result) {
        const Json metrics = result.metrics();
        for (const auto& [name, value] : Flatten(metrics)) {
          if (value->is_number() && name != study_.metric)
            samplers[name].Add(result.sequence, *value);
        }
        if (result.objective)
          samplers[study_.metric].Add(result.sequence, *result.objective);
      });
      for (auto& [name, sampler] : samplers) {
        if (!curves.contains(name) && curves.size() == kMostCurveMetrics) {
          data_["thinned"]["metrics"] = kMostCurveMetrics;
          continue;
        }
        if (sampler.is_thinned()) data_["thinned"]["points"] = kMostCurvePoints;
        Json& curve = curves[name][std::to_string(order[i])];
        curve = sampler.Points();
        bytes += Dump(curve).size();
      }
    }
    data_["curves"] = std::move(curves);
  }

  void AddImportance() try {
    data_["importance"] = Json::array();
    for (const Importance& weight : FindImportance(reader_)) {
      if (data_["importance"].size() == kMostParameters) break;
      data_["importance"].push_back(
          {{"parameter", weight.parameter}, {"share", weight.share}});
    }
  } catch (const NotFoundError&) {
    data_["importance_needs"] = kFewestForImportance;
  }

  void AddLineage() {
    using Entries = RecordReader::Entries;
    const auto restarted = [](const TrialSummary& trial) {
      return trial.attempts > 1;
    };
    if (std::ranges::none_of(trials_, restarted)) return;
    Lineage lineage;
    reader_.ReadEntries(
        0, reader_.LastId(), Entries::kAll,
        [&](int64_t /*id*/, Entry&& entry) { lineage.Add(entry); });
    if (lineage.exploits().empty()) return;
    data_["exploits"] = ExploitRows(lineage.exploits(), false);
    data_["ancestry"] = Json::array();
    if (data_["best"].is_object()) {
      data_["ancestry"] =
          ExploitRows(lineage.AncestryOf(data_["best"]["id"]), true);
    }
  }

  // The latest, as many as fit.
  Json ExploitRows(const std::vector<Exploit>& exploits, bool with_configs) {
    constexpr size_t kExploitBytes = 500'000;
    Json::array_t rows;
    size_t bytes = 0;
    for (auto one = exploits.rbegin(); one != exploits.rend(); ++one) {
      if (rows.size() == kMostExploits || bytes > kExploitBytes) {
        data_["thinned"]["exploits"] = rows.size();
        break;
      }
      Json row = {{"trial", one->trial},
                  {"donor", one->donor},
                  {"iteration", one->donor_iteration}};
      if (with_configs) {
        row["before"] = LeavesOf(*one->donor_config);
        row["after"] = LeavesOf(*one->config);
      }
      bytes += DumpForPage(row).size();
      rows.push_back(std::move(row));
    }
    std::ranges::reverse(rows);
    return rows;
  }

  RecordReader& reader_;
  Json data_;
  const Study study_;
  std::vector<TrialSummary> trials_;  // By id.
  Strings parameters_;                // Those that vary.
  std::map<TrialId, int64_t> front_;  // With the result that is on it.
};

}  // namespace

Json DashboardData(RecordReader& reader) {
  const auto frozen = reader.Freeze();
  return DashboardBuilder(reader).Build();
}

}  // namespace tune::internal
