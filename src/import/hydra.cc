// Configs of Hydra's basic sweeper and of its Optuna sweeper.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "import/formats.h"
#include "import/hydra_sweep.h"
#include "import/parts.h"

namespace tune::internal {
namespace {

Json HydraRange(const Field& parameter, Json range, bool includes_stop) {
  if (std::any_of(range.begin(), range.end(), [](const Json& number) {
        return number.is_number_float();
      })) {
    for (Json& number : range) number = number.get<double>();
  }
  const auto stop = range[1].get<double>();
  if (range[2] >= 0 || includes_stop)
    return StepsForm(parameter, range[0], stop, range[2], includes_stop);
  // It counts down, so its lowest value is the last of its mirror image.
  const auto negated = [](const Json& number) {
    const double value = 0 - number.get<double>();
    return number.is_number_float() || !(std::abs(value) < 0x1p53)
               ? Json(value)
               : Json(static_cast<int64_t>(value));
  };
  const Json step = negated(range[2]);
  const Json mirror =
      StepsForm(parameter, negated(range[0]), -stop, step, false);
  const Json& last =
      mirror[step.is_number_float() ? "quniform" : "qrandint"][1];
  return StepsForm(parameter, negated(last), range[0].get<double>(), step,
                   true);
}

// Optuna's draws between two ends, which are both included.
Json OptunaRange(const Field& parameter, const Json& low, const Json& high,
                 bool log) {
  if (!low.is_number_integer())
    return RangeForm(log ? "loguniform" : "uniform", low, high);
  if (log) return {{"qlograndint", {low, high, 1}}};
  return StepsForm(parameter, low, high.get<double>(), 1, true);
}

// The option that the `defaults` list picks for a group, or else the class that
// `_target_` names: in lower case, and without "sampler" or "sweeper".
std::string HydraPlugin(const Field& file, const Field& object,
                        const std::string& group) {
  std::string name;
  for (const Json& entry : file.json().value("defaults", Json::array())) {
    if (!entry.is_object() || entry.size() != 1) continue;
    if (entry.begin().key().ends_with(group)) name = FormatValue(entry.front());
  }
  name = Lower(TextOr(object, "_target_", name));
  name.erase(0, name.rfind('.') + 1);
  return name.substr(0, name.find(group));
}

void ImportOptunaSampler(const Field& file, const Field& sweeper,
                         Imported& out) {
  static const std::map<std::string, std::string> kSamplers = {
      {"", "tpe"},        {"tpe", "tpe"},      {"motpe", "tpe"},
      {"cmaes", "cmaes"}, {"nsgaii", "nsga2"}, {"random", "random"},
      {"qmc", "sobol"},   {"gp", "gp"}};
  const Field sampler = ObjectOr(sweeper, "sampler");
  const Json name = HydraPlugin(file, sampler, "sampler");
  const auto count = sweeper.Find("n_trials");
  const int64_t trials = count ? count->Integer(1) : 20;
  if (const auto seed = sampler.Find("seed"))
    out.settings["seed"] = seed->Integer(0);
  DropOthers(sampler, {"_target_", "seed", "n_startup_trials"}, out);
  if (name == "grid") {
    out.changed.emplace_back(
        "A range includes its end, which some versions of the grid sampler "
        "leave out.");
    return WalkAsGrid(trials, out);
  }
  const auto ours = kSamplers.find(name);
  SetSearcher(ours == kSamplers.end() ? "" : ours->second,
              Field(name, "sampler"), out);
  out.settings["num_samples"] = trials;
  if (const auto startup = sampler.Find("n_startup_trials"))
    SetStartupTrials(*startup, out);
}

void ImportOptunaStudy(const Field& sweeper, Imported& out) {
  static const Json kUsual = "minimize";
  const Field direction = sweeper.Find("direction").value_or(Field(kUsual));
  const bool several = direction.json().is_array();
  Strings metrics;
  Strings modes;
  for (const Field& one :
       several ? direction.Items() : std::vector{direction}) {
    metrics.push_back(several ? fmt::format("value_{}", metrics.size())
                              : "value");
    modes.push_back(one.OneOf({"minimize", "maximize"}).substr(0, 3));
  }
  out.settings["metric"] = several ? Json(metrics) : Json(metrics[0]);
  out.settings["mode"] = several ? Json(modes) : Json(modes[0]);
  out.needed.push_back(
      "Before the main function returns its value, report that: " +
      ReportingLine(metrics));
  const auto slots = sweeper.Find("n_jobs");
  out.settings["max_concurrent_trials"] = slots ? slots->Integer(1) : 2;
  Strings kept = {"_target_", "params",   "search_space", "sampler",
                  "n_jobs",   "n_trials", "direction"};
  if (NumberOr(sweeper, "max_failure_rate", 0) == 0) {
    out.settings["failure"]["fail_fast"] = true;
    kept.emplace_back("max_failure_rate");
  }
  DropOthers(sweeper, kept, out);
}

// A file of the group hydra/sweeper has the sweeper's keys at its top.
bool IsSweeperItself(const Json& file) {
  return FormatValue(file.value("_target_", Json())).ends_with("Sweeper");
}

}  // namespace

bool IsHydraFile(const Json& file) {
  return FindPath(file, "hydra/sweeper") != nullptr || IsSweeperItself(file);
}

Json HydraParameter(const Field& parameter, bool for_optuna) {
  if (parameter.json().is_object())
    parameter.Expected("a sweep or a value; write a nested key with dots");
  if (!parameter.json().is_string()) return LiteralForm(parameter.json());
  const HydraSweep sweep = ParseHydraSweep(parameter);
  if (sweep.kind == HydraSweep::Kind::kValue) return LiteralForm(sweep.json);
  if (sweep.kind == HydraSweep::Kind::kChoice) return ChoiceForm(sweep.json);
  if (sweep.kind == HydraSweep::Kind::kRange)
    return HydraRange(parameter, sweep.json, for_optuna && !sweep.shuffled);
  if (!for_optuna) {
    parameter.Fail(
        "the basic sweeper takes no interval; for Optuna's, give `n_trials`");
  }
  return OptunaRange(parameter, sweep.json[0], sweep.json[1], sweep.log);
}

Json OptunaParameter(const Field& parameter, Imported& out) {
  const std::string type =
      parameter.Get("type").OneOf({"categorical", "int", "float"});
  if (type == "categorical") {
    DropOthers(parameter, {"type", "choices"}, out);
    Json form = {{"choice", Json::array()}};
    // Each reaches the program through Hydra's parser.
    for (const Field& item : parameter.Get("choices").Items())
      form["choice"].push_back(HydraParameter(item, /*for_optuna=*/true));
    return form;
  }
  const auto number = [&](const char* key) {
    const Field given = parameter.Get(key);
    return type == "int" ? Json(given.Integer()) : Json(given.Number());
  };
  const auto log = parameter.Find("log");
  const bool is_log = log && log->Bool();
  DropOthers(parameter, {"type", "low", "high", "log", is_log ? "" : "step"},
             out);
  const bool has_step = !is_log && parameter.Find("step");
  if (!has_step && type == "float") {
    return RangeForm(is_log ? "loguniform" : "uniform",
                     WrittenNumber(parameter.Get("low")),
                     WrittenNumber(parameter.Get("high")));
  }
  if (!has_step)
    return OptunaRange(parameter, number("low"), number("high"), is_log);
  return StepsForm(parameter, number("low"), number("high").get<double>(),
                   number("step"), /*includes_high=*/true);
}

void ImportHydra(const Field& file, const ImportInput& input, Imported& out) {
  const Field hydra = ObjectOr(file, "hydra");
  const Field sweeper =
      IsSweeperItself(file.json()) ? file : hydra.Get("sweeper");
  const std::string plugin = HydraPlugin(file, sweeper, "sweeper");
  if (!plugin.empty() && plugin != "basic" && !plugin.starts_with("optuna"))
    sweeper.Fail("only the basic and Optuna sweepers are read, not " +
                 Quote(plugin));
  if (const auto code = sweeper.Find("custom_search_space"))
    code->Fail("a search space in Python cannot be kept; write it as `params`");
  const bool is_optuna = plugin.starts_with("optuna") ||
                         sweeper.Find("n_trials") ||
                         sweeper.Find("direction") || sweeper.Find("sampler") ||
                         sweeper.Find("search_space");
  const bool is_old = !sweeper.Find("params") && sweeper.Find("search_space");
  Json& config = out.settings["config"] = Json::object();
  for (const auto& [key, parameter] :
       sweeper.Get(is_old ? "search_space" : "params").Members()) {
    config[key] = is_old ? OptunaParameter(parameter, out)
                         : HydraParameter(parameter, is_optuna);
  }
  Json& command = out.settings["trainable"]["command"] =
      ProgramWords(input, out);
  command.push_back("{tune.overrides}");
  command.push_back("hydra.run.dir=${oc.env:TUNE_TRIAL_DIR}/hydra");
  // Or else each trial would start the whole sweep.
  if (hydra.Find("mode")) command.push_back("hydra.mode=RUN");
  if (is_optuna) {
    ImportOptunaStudy(sweeper, out);
    ImportOptunaSampler(file, sweeper, out);
  } else {
    WalkAsGrid(std::nullopt, out);
    DropOthers(sweeper, {"_target_", "params"}, out);
  }
  if (hydra.Find("launcher")) out.dropped.emplace_back("hydra/launcher");
  out.needed.emplace_back(
      "Add to the command any other overrides that you gave beside --multirun, "
      "such as the one that selects this file.");
}

}  // namespace tune::internal
