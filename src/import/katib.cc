// Experiments of Kubeflow's Katib.
#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "import/formats.h"
#include "import/parts.h"

namespace tune::internal {
namespace {

// The items of a list that may be absent.
std::vector<Field> ItemsOr(const Field& object, std::string_view key) {
  const auto list = object.Find(key);
  return list ? list->Items() : std::vector<Field>();
}

// The range of an `int` or a `double`.
struct KatibRange {
  Json low;
  Json high;
  Json step;  // Null if there is none.
  std::string distribution;
};

// As hyperopt draws: from a continuous law, rounded to a multiple of the step.
Json KatibByHyperopt(const Field& space, const KatibRange& range) {
  const bool log = range.distribution.starts_with("log");
  Json form = RangeForm(log ? "loguniform" : "uniform", range.low, range.high);
  if (!form.is_object()) return range.low;
  if (Lower(range.distribution).ends_with("normal")) {
    if (log) space.Get("min").NumberAbove(0);
    const auto low = range.low.get<double>();
    const auto high = range.high.get<double>();
    const double from = log ? std::log(low) : low;
    const double to = log ? std::log(high) : high;
    form = {{"randn", {Tidy((from + to) / 2), Tidy((to - from) / 6)}}};
    if (log) form["log"] = true;
  }
  if (!range.step.is_null()) form["round"] = range.step;
  return form;
}

// As Optuna draws: steps count from the low end, and a log scale has none.
Json KatibByOptuna(const Field& space, const KatibRange& range) {
  if (range.distribution == "logUniform") {
    if (!range.low.is_number_integer())
      return RangeForm("loguniform", range.low, range.high);
    return {{"qlograndint", {std::max(range.low, Json(1)), range.high, 1}}};
  }
  if (range.distribution != "uniform")
    space.Get("distribution").Fail("only `random` and `tpe` take this one");
  if (range.step.is_null()) return RangeForm("uniform", range.low, range.high);
  return StepsForm(space, range.low, range.high.get<double>(), range.step,
                   /*includes_high=*/true);
}

// The container of this name, anywhere in a workload; without a name, the
// first.
std::optional<Field> FindContainer(const Field& node, const std::string& name) {
  if (!node.json().is_object()) return std::nullopt;
  for (const Field& container : ItemsOr(node, "containers")) {
    if (name.empty() || TextOr(container, "name") == name) return container;
  }
  for (const auto& [key, member] : node.Members()) {
    if (auto container = FindContainer(member, name)) return container;
  }
  return std::nullopt;
}

// `text` with our placeholder for each ${trialParameters.NAME}.
std::string KatibWord(const Field& text, const Field& trial_template) {
  constexpr std::string_view kOpening = "${trialParameters.";
  std::string rest = FormatValue(text.json());
  std::string word;
  for (size_t at = 0; (at = rest.find(kOpening)) != std::string::npos;) {
    word += EscapeBraces(rest.substr(0, at));
    rest.erase(0, at + kOpening.size());
    const std::string name = rest.substr(0, rest.find('}'));
    rest.erase(0, name.size() + 1);
    std::string reference;
    for (const Field& entry : ItemsOr(trial_template, "trialParameters")) {
      if (TextOr(entry, "name") == name) reference = TextOr(entry, "reference");
    }
    if (reference == "${trialSpec.Name}") reference = "tune.trial_id";
    if (reference.empty() || reference.starts_with('$'))
      text.Fail(Quote(name) + " stands for no parameter of the search");
    word += '{' + reference + '}';
  }
  return word + EscapeBraces(rest);
}

// As Kubernetes does, gives `word` the value of each $(NAME) that is among
// `variables`, and a dollar sign for each $$.
std::string ExpandVariables(const std::string& word, const Json& variables) {
  static const RE2 kPart(R"((?s)(\$\$|\$\(([^)$]+)\)|[^$]+|\$))");
  re2::StringPiece rest(word);
  std::string expanded;
  for (std::string part, name; RE2::Consume(&rest, kPart, &part, &name);)
    expanded += part == "$$" ? "$" : variables.value(name, part);
  return expanded;
}

void ImportKatibTrial(const Field& trial_template, const ImportInput& input,
                      Imported& out) {
  const Field workload = ObjectOr(trial_template, "trialSpec");
  const auto container =
      FindContainer(workload, TextOr(trial_template, "primaryContainerName"));
  Json& command = out.settings["trainable"]["command"] = Json::array();
  if (!container || !container->Find("command"))
    command = ProgramWords(input, out);
  DropOthers(trial_template,
             {"trialSpec", "primaryContainerName", "trialParameters"}, out);
  if (!container) {
    command.push_back("{tune.args}");
    out.needed.emplace_back(
        "The file has no trialSpec, so check that the program takes each "
        "parameter as --name=value.");
    return;
  }
  Json variables = Json::object();
  const auto word_of = [&](const Field& text) {
    return ExpandVariables(KatibWord(text, trial_template), variables);
  };
  for (const Field& variable : ItemsOr(*container, "env")) {
    const std::string name = variable.Get("name").Name();
    if (const auto value = variable.Find("value")) {
      variables[name] = word_of(*value);
    } else if (variable.Find("valueFrom")) {
      out.needed.push_back(fmt::format(
          "The cluster gave {0} its value. Put it in `env`, and in place of "
          "any $({0}).",
          name));
    }
    DropOthers(variable, {"name", "value"}, out);
  }
  for (const char* key : {"command", "args"}) {
    for (const Field& item : ItemsOr(*container, key))
      command.push_back(word_of(item));
  }
  if (!variables.empty()) out.settings["env"] = variables;
  const Field limits = ObjectOr(ObjectOr(*container, "resources"), "limits");
  if (const auto gpus = limits.Find("nvidia.com/gpu"))
    out.settings["resources"] = {{"cpu", 1}, {"gpu", WrittenNumber(*gpus)}};
  DropOthers(limits, {"nvidia.com/gpu"}, out);
  DropOthers(*container, {"name", "command", "args", "env", "resources"}, out);
  out.needed.push_back(fmt::format(
      "The command runs as one process outside the {} and its image, so check "
      "its paths.",
      TextOr(workload, "kind", "Job")));
}

// `format` has a group for a metric's name and one for its value. Returns it
// with `name` in place of the first.
std::string PatternForMetric(const Field& format, const std::string& name) {
  // What comes before the first group, that group, and the rest.
  static const RE2 kParts(
      R"(((?:\\.|[^\\(]|\(\?)*)\((?:\\.|\[(?:\\.|[^]\\])*\]|[^\\()[])*\)(.*))");
  std::string before;
  std::string after;
  if (!RE2::FullMatch(format.Text(), kParts, &before, &after))
    format.Expected("a pattern whose first group holds no other");
  return (before.empty() ? R"((?:^|[^\w|-]))" : before) + RE2::QuoteMeta(name) +
         after;
}

void ImportKatibObjective(const Field& spec, Imported& out) {
  static const Json kUsualFormat =
      R"((NAME)\s*=\s*([-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?))";
  const Field objective = spec.Get("objective");
  Strings metrics = {objective.Get("objectiveMetricName").Name()};
  const std::string mode =
      objective.Get("type").OneOf({"minimize", "maximize"}).substr(0, 3);
  out.settings.update(
      {{"metric", metrics[0]}, {"mode", mode}, {"scope", "all"}});
  if (const auto goal = objective.Find("goal"))
    out.settings["goal"] = WrittenNumber(*goal);
  for (const Field& strategy : ItemsOr(objective, "metricStrategies")) {
    if (TextOr(strategy, "name") != metrics[0]) {
      out.dropped.push_back(strategy.key());
    } else if (strategy.Get("value").OneOf({mode, "latest"}) == "latest") {
      out.settings.erase("scope");
    }
  }
  for (const Field& name : ItemsOr(objective, "additionalMetricNames"))
    metrics.push_back(name.Name());

  const Field collection = ObjectOr(spec, "metricsCollectorSpec");
  const std::string kind =
      TextOr(ObjectOr(collection, "collector"), "kind", "StdOut");
  if (kind != "StdOut") {
    out.needed.push_back(fmt::format(
        "The metrics collector {} is not kept. In the program, add: {}",
        Quote(kind), ReportingLine(metrics)));
    return;
  }
  const std::vector<Field> formats = ItemsOr(
      ObjectOr(ObjectOr(collection, "source"), "filter"), "metricsFormat");
  if (formats.size() > 1)
    formats[1].Fail("a metric has one pattern here, so keep one format");
  for (const std::string& metric : metrics) {
    out.settings["trainable"]["stdout_metrics"][metric] = PatternForMetric(
        formats.empty() ? Field(kUsualFormat) : formats[0], metric);
  }
}

void ImportKatibAlgorithm(const Field& spec, Imported& out) {
  static const std::map<std::string, std::string> kAlgorithms = {
      {"random", "random"},        {"tpe", "tpe"},
      {"multivariate-tpe", "tpe"}, {"bayesianoptimization", "gp"},
      {"cmaes", "cmaes"},          {"sobol", "sobol"}};
  const Field algorithm = spec.Get("algorithm");
  const Field name = algorithm.Get("algorithmName");
  std::optional<int64_t> most_trials;
  if (const auto count = spec.Find("maxTrialCount"))
    most_trials = count->Integer(1);
  if (name.Name() == "grid") {
    WalkAsGrid(most_trials, out);
  } else {
    const auto ours = kAlgorithms.find(name.Name());
    SetSearcher(ours == kAlgorithms.end() ? "" : ours->second, name, out);
    out.settings["num_samples"] = most_trials.value_or(-1);
  }
  for (const Field& setting : ItemsOr(algorithm, "algorithmSettings")) {
    const std::string key = TextOr(setting, "name");
    if (key == "random_state" || key == "seed") {
      out.settings["seed"] = setting.Get("value").Integer(0);
    } else if (name.Name() != "grid" &&
               (key == "n_startup_trials" || key == "n_initial_points")) {
      SetStartupTrials(setting.Get("value"), out);
    } else {
      out.dropped.push_back(fmt::format("{} ({})", setting.key(), key));
    }
  }
}

void ImportKatibStopping(const Field& rule, Imported& out) {
  rule.Get("algorithmName").OneOf({"medianstop"});
  Json median = {
      {"type", "median"}, {"grace_period", 4}, {"min_samples_required", 3}};
  for (const Field& setting : ItemsOr(rule, "algorithmSettings")) {
    const bool is_start =
        setting.Get("name").OneOf({"start_step", "min_trials_required"}) ==
        "start_step";
    median[is_start ? "grace_period" : "min_samples_required"] =
        setting.Get("value").Integer(1);
  }
  out.settings["scheduler"] = median;
  out.changed.push_back(
      rule.key() +
      ": Katib's bar is the mean of finished trials' first steps. Ours is the "
      "median of all other trials' averages from grace_period on.");
}

}  // namespace

bool IsKatibFile(const Json& file) {
  return file.value("kind", Json()) == "Experiment" && file.contains("spec");
}

Json KatibParameter(const Field& parameter, const std::string& algorithm,
                    Imported& out) {
  const std::string type =
      parameter.Get("parameterType")
          .OneOf({"int", "double", "discrete", "categorical"});
  const Field space = parameter.Get("feasibleSpace");
  if (type != "int" && type != "double") {
    Json items = Json::array();
    for (const Field& item : space.Get("list").Items())
      items.push_back(FormatValue(item.json()));
    return ChoiceForm(items);
  }
  const auto number = [&](const Field& field) {
    return type == "int" ? Json(field.Integer()) : Json(field.Number());
  };
  KatibRange range{number(space.Get("min")), number(space.Get("max")),
                   type == "int" ? Json(1) : Json(), "uniform"};
  if (!TextOr(space, "step").empty()) range.step = number(space.Get("step"));
  if (const auto given = space.Find("distribution")) {
    range.distribution =
        given->OneOf({"uniform", "logUniform", "normal", "logNormal"});
  }
  if (algorithm == "random" || algorithm == "tpe")
    return KatibByHyperopt(space, range);
  if (algorithm == "bayesianoptimization") {
    DropOthers(space, {"min", "max"}, out);
    range.distribution = type == "int" ? "uniform" : "logUniform";
    range.step = 1;
  } else if (algorithm == "grid") {
    DropOthers(space, {"min", "max", "step"}, out);
    range.distribution = "uniform";
    if (range.step.is_null()) space.Fail("a grid needs a `step`");
  } else if (algorithm != "multivariate-tpe" && space.json().size() > 2) {
    out.changed.push_back(
        space.key() +
        ": its meaning depends on the algorithm, and is known only for some. "
        "It is read as under multivariate-tpe, so check it.");
  }
  return KatibByOptuna(space, range);
}

void ImportKatib(const Field& file, const ImportInput& input, Imported& out) {
  const Field spec = file.Get("spec");
  if (const auto search = spec.Find("nasConfig"))
    search->Fail("a neural architecture search cannot be kept");
  const std::string algorithm =
      spec.Get("algorithm").Get("algorithmName").Name();
  Json& config = out.settings["config"] = Json::object();
  for (const Field& parameter : spec.Get("parameters").Items()) {
    config[parameter.Get("name").Name()] =
        KatibParameter(parameter, algorithm, out);
  }
  ImportKatibTrial(ObjectOr(spec, "trialTemplate"), input, out);
  ImportKatibObjective(spec, out);
  ImportKatibAlgorithm(spec, out);
  if (const auto rule = spec.Find("earlyStopping"))
    ImportKatibStopping(*rule, out);
  const auto slots = spec.Find("parallelTrialCount");
  out.settings["max_concurrent_trials"] = slots ? slots->Integer(1) : 3;
  if (const auto count = spec.Find("maxFailedTrialCount")) {
    out.settings["failure"]["max_failed_trials"] =
        std::max<int64_t>(count->Integer(0), 1);
  }
  DropOthers(spec,
             {"objective", "algorithm", "parameters", "trialTemplate",
              "metricsCollectorSpec", "earlyStopping", "maxTrialCount",
              "parallelTrialCount", "maxFailedTrialCount"},
             out);
  DropOthers(file, {"apiVersion", "kind", "spec"}, out);
}

}  // namespace tune::internal
