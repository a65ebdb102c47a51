// Sweeps of Weights & Biases.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "import/formats.h"
#include "import/parts.h"

namespace tune::internal {
namespace {

Json WandbChoice(const Field& parameter, bool in_grid) {
  const Field values = parameter.Get("values");
  if (values.Items().empty()) values.Expected("at least one value");
  const auto probabilities = parameter.Find("probabilities");
  if (!probabilities) return ChoiceForm(values.json());
  if (in_grid) probabilities->Fail("a grid takes no probabilities");
  if (probabilities->Items().size() != values.json().size())
    probabilities->Expected("one for each of `values`");
  Json form;
  auto value = values.json().begin();
  for (const Field& probability : probabilities->Items()) {
    if (probability.NumberIn(0) > 0) {
      form["choice"].push_back(LiteralForm(*value));
      form["weights"].push_back(probability.Number());
    }
    ++value;
  }
  if (form.is_null()) probabilities->Expected("a sum of 1");
  return form;
}

// `name` is without "q_". Adds the keys that it reads to `kept`.
Json WandbReal(const Field& parameter, const std::string& name, Strings& kept) {
  if (name.ends_with("normal")) {
    kept.insert(kept.end(), {"mu", "sigma"});
    Json form = {
        {"randn",
         {NumberOr(parameter, "mu", 0), NumberOr(parameter, "sigma", 1)}}};
    if (name == "log_normal") form["log"] = true;
    return form;
  }
  if (name == "beta") {
    kept.insert(kept.end(), {"a", "b"});
    return {
        {"uniform", {0, 1}},
        {"beta", {NumberOr(parameter, "a", 1), NumberOr(parameter, "b", 1)}}};
  }
  kept.insert(kept.end(), {"min", "max"});
  Json low = WrittenNumber(parameter.Get("min"));
  Json high = WrittenNumber(parameter.Get("max"));
  if (low >= high) parameter.Get("max").Expected("a number above `min`");
  if (name == "uniform") return {{"uniform", {low, high}}};
  if (name.ends_with("_values")) return {{"loguniform", {low, high}}};
  // The bounds are exponents.
  const double sign = name.starts_with("inv") ? -1 : 1;
  low = std::exp(sign * low.get<double>());
  high = std::exp(sign * high.get<double>());
  if (sign < 0) std::swap(low, high);
  if (low == 0 || std::isinf(high.get<double>()))
    parameter.Fail("`min` and `max` are exponents here, and too large as such");
  return {{"loguniform", {low, high}}};
}

std::string WandbDistribution(const Field& parameter) {
  if (const auto given = parameter.Find("distribution")) {
    return given->OneOf(
        {"constant", "categorical", "categorical_w_probabilities",
         "int_uniform", "uniform", "q_uniform", "log_uniform",
         "log_uniform_values", "q_log_uniform", "q_log_uniform_values",
         "inv_log_uniform", "inv_log_uniform_values", "normal", "q_normal",
         "log_normal", "q_log_normal", "beta", "q_beta"});
  }
  if (parameter.json().contains("value")) return "constant";
  if (parameter.Find("values")) return "categorical";
  if (!parameter.Find("min"))
    parameter.Expected("`value`, `values`, `min` and `max`, or `distribution`");
  return WrittenNumber(parameter.Get("min")).is_number_integer() &&
                 WrittenNumber(parameter.Get("max")).is_number_integer()
             ? "int_uniform"
             : "uniform";
}

// Which kinds of value a parameter may have, as far as arguments differ by it.
struct WandbKinds {
  bool flags = false;
  bool others = false;
  bool python_differs = false;  // Python's str is not our plain placeholder.
};

WandbKinds KindsOfWandb(const Field& parameter) {
  const Json& form = parameter.json();
  Json values =
      form.value("values", Json::array({form.value("value", Json(0))}));
  if (parameter.Find("parameters")) values = Json::array({Json::object()});
  WandbKinds kinds;
  for (const Json& value : values) {
    (value.is_boolean() ? kinds.flags : kinds.others) = true;
    kinds.python_differs |= !value.is_number() && !value.is_string();
  }
  return kinds;
}

// Appends what ${`macro`} gives. False if it is no macro for the parameters.
bool AddWandbArguments(const std::string& macro, const Field& parameters,
                       Json& command) {
  static const std::map<std::string, std::string> kPrefixes = {
      {"args", "--"},
      {"args_no_equals", "--"},
      {"args_no_boolean_flags", "--"},
      {"args_no_hyphens", ""},
      {"args_append_hydra", "+"},
      {"args_override_hydra", "++"}};
  const auto prefix = kPrefixes.find(macro);
  if (prefix == kPrefixes.end()) return false;
  const auto members = parameters.Members();
  if (prefix->second == "--" && macro != "args_no_equals" &&
      std::ranges::none_of(members, [](const auto& member) {
        return KindsOfWandb(member.second).python_differs;
      })) {
    command.push_back("{tune.args}");
    return true;
  }
  for (const auto& [name, parameter] : members) {
    const WandbKinds kinds = KindsOfWandb(parameter);
    const std::string value =
        fmt::format("{{{}{}}}", name, kinds.python_differs ? ":python" : "");
    if (macro == "args_no_boolean_flags" && kinds.flags) {
      if (kinds.others)
        parameter.Fail("it cannot be both a switch and a flag with a value");
      command.push_back(fmt::format("{{{0}?--{0}}}", name));
    } else if (macro == "args_no_equals") {
      command.insert(command.end(), {"--" + name, value});
    } else {
      command.push_back(fmt::format("{}{}={}", prefix->second, name, value));
    }
  }
  return true;
}

Json WandbCommand(const Field& file, const ImportInput& input, Imported& out) {
  static const Json kUsual = {"${env}", "${interpreter}", "${program}",
                              "${args}"};
  const std::string program = TextOr(file, "program", input.program);
  Json command = Json::array();
  for (const Field& item :
       file.Find("command").value_or(Field(kUsual)).Items()) {
    const std::string word = FormatValue(item.json());
    const std::string macro = word.starts_with("${") && word.ends_with('}')
                                  ? word.substr(2, word.size() - 3)
                                  : "";
    if (macro == "env") {
      command.push_back("/usr/bin/env");
    } else if (macro == "interpreter") {
      command.push_back("python3");
    } else if (macro == "program" && program.empty()) {
      command = ProgramWords(input, out);
    } else if (macro == "program") {
      command.push_back(EscapeBraces(program));
    } else if (macro == "args_json") {
      command.push_back("{tune.config}");
    } else if (macro == "args_json_file") {
      command.push_back("{tune.trial_dir}/params.json");
    } else if (!AddWandbArguments(macro, file.Get("parameters"), command)) {
      command.push_back(EscapeBraces(word));
      if (word.find("${envvar:") == std::string::npos) continue;
      out.needed.push_back(fmt::format(
          "Put the variable's value in the argument {}: nothing expands it.",
          Quote(word)));
    }
  }
  // Unless it sets a variable, env only searches the PATH, as we do.
  if (command.size() > 1 && command[0] == "/usr/bin/env" &&
      command[1].get<std::string>().find_first_of("=-") == std::string::npos)
    command.erase(0);
  return command;
}

void ImportWandbMetrics(const Field& file, Imported& out) {
  std::vector<Field> metrics;
  if (const auto several = file.Find("metrics")) metrics = several->Items();
  if (const auto one = file.Find("metric")) metrics.push_back(*one);
  Strings names;
  Strings modes;
  for (const Field& metric : metrics) {
    names.push_back(metric.Get("name").Name());
    const auto goal = metric.Find("goal");
    modes.push_back(goal ? goal->OneOf({"minimize", "maximize"}).substr(0, 3)
                         : "min");
    Strings kept = {"name", "goal"};
    if (const auto target = metric.Find("target");
        target && metrics.size() == 1) {
      out.settings["goal"] = WrittenNumber(*target);
      kept.emplace_back("target");
    }
    DropOthers(metric, kept, out);
  }
  out.needed.push_back(
      (names.empty() ? "To see results here, add beside wandb.log: "
                     : "Beside the wandb.log that has the metric, add: ") +
      ReportingLine(names.empty() ? Strings{"loss"} : names));
  out.needed.emplace_back(
      "If the program reads wandb.config and not its arguments, pass it the "
      "parameters: wandb.init(config=tunectl.config())");
  if (names.empty()) return;
  out.settings["metric"] = names.size() == 1 ? Json(names[0]) : Json(names);
  out.settings["mode"] = modes.size() == 1 ? Json(modes[0]) : Json(modes);
}

// W&B's hyperband stops runs one by one, as asha does.
void ImportWandbStopping(const Field& rule, Imported& out) {
  rule.Get("type").OneOf({"hyperband"});
  const auto given_eta = rule.Find("eta");
  const double eta = given_eta ? given_eta->NumberIn(1.01) : 3;
  Json asha = {{"type", "asha"}, {"reduction_factor", eta}};
  Strings kept = {"type", "eta"};
  double first = 0;
  if (const auto given = rule.Find("max_iter")) {
    kept.insert(kept.end(), {"max_iter", "s"});
    const double last = given->NumberIn(eta);
    first = last;
    for (int64_t s = rule.Get("s").Integer(1); s > 0 && first >= eta; --s)
      first /= eta;
    // max_iter is no rung, and ends no run.
    asha["max_t"] = std::max(last - 1, last / eta);
    asha["stop_last_trials"] = false;
  } else {
    kept.emplace_back("min_iter");
    first = rule.Get("min_iter").NumberIn(1);
  }
  asha["grace_period"] = first;
  if (rule.json().value("strict", Json()) == true) kept.emplace_back("strict");
  DropOthers(rule, kept, out);
  out.settings["scheduler"] = asha;
  out.changed.push_back(fmt::format(
      "early_terminate: this is asha, which counts reports, so report once for "
      "each value of the metric. It judges a trial once at each rung, and its "
      "cut may differ by one place.{}",
      first == std::floor(first) && eta == std::floor(eta)
          ? ""
          : " It rounds a rung up to a whole step, where W&B rounds down."));
}

}  // namespace

bool IsWandbFile(const Json& file) {
  return file.contains("parameters") && file["parameters"].is_object();
}

Json WandbParameter(const Field& parameter, bool in_grid, Imported& out) {
  if (const auto nested = parameter.Find("parameters")) {
    Json members = Json::object();
    for (const auto& [name, member] : nested->Members())
      members[name] = WandbParameter(member, in_grid, out);
    DropOthers(parameter, {"parameters"}, out);
    return NestedForm(std::move(members));
  }
  const std::string name = WandbDistribution(parameter);
  Strings kept = {"distribution"};
  const auto q = parameter.Find("q");
  const Json step = q ? WrittenNumber(*q) : Json(1.0);
  Json form;
  if (name == "constant") {
    kept.emplace_back("value");
    if (!parameter.json().contains("value")) parameter.Get("value");
    form = LiteralForm(parameter.json()["value"]);
  } else if (name.starts_with("categorical")) {
    kept.insert(kept.end(), {"values", "probabilities"});
    form = WandbChoice(parameter, in_grid);
  } else if (name == "int_uniform") {
    kept.insert(kept.end(), {"min", "max"});
    form = StepsForm(parameter, parameter.Get("min").Integer(),
                     parameter.Get("max").Number(), 1, /*includes_high=*/true);
  } else if (in_grid) {
    if (name != "q_uniform")
      parameter.Fail("a grid takes values, int_uniform or q_uniform");
    kept.insert(kept.end(), {"min", "max", "q"});
    form = StepsForm(parameter, WrittenNumber(parameter.Get("min")),
                     parameter.Get("max").Number(), step,
                     /*includes_high=*/false);
  } else if (name.starts_with("q_")) {
    kept.emplace_back("q");
    form = WandbReal(parameter, name.substr(2), kept);
    form["round"] = step;
  } else {
    form = WandbReal(parameter, name, kept);
  }
  DropOthers(parameter, kept, out);
  return form;
}

void ImportWandb(const Field& file, const ImportInput& input, Imported& out) {
  const Field method_field = file.Get("method");
  const std::string method =
      method_field.OneOf({"grid", "random", "bayes", "custom"});
  Json& config = out.settings["config"] = Json::object();
  for (const auto& [name, parameter] : file.Get("parameters").Members()) {
    config[name] = WandbParameter(parameter, method == "grid", out);
    if (TextOr(parameter, "distribution").ends_with("log_uniform")) {
      out.changed.push_back(
          parameter.key() +
          ": min and max are exponents of e; loguniform takes their powers.");
    }
  }
  out.settings["trainable"]["command"] = WandbCommand(file, input, out);
  ImportWandbMetrics(file, out);
  std::optional<int64_t> cap;
  if (const auto given = file.Find("run_cap")) cap = given->Integer(1);
  if (method == "grid") {
    WalkAsGrid(cap, out);
  } else {
    if (method == "bayes") {
      file.Get("metric");
      out.settings["scope"] = "all";
    }
    SetSearcher(method == "bayes"    ? "gp"
                : method == "random" ? "random"
                                     : "",
                method_field, out);
    out.settings["num_samples"] = cap.value_or(-1);
  }
  if (const auto rule = file.Find("early_terminate"))
    ImportWandbStopping(*rule, out);
  DropOthers(file,
             {"method", "parameters", "program", "command", "metric", "metrics",
              "run_cap", "early_terminate"},
             out);
}

}  // namespace tune::internal
