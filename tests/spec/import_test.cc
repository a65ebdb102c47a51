#include "import/import.h"

#include <fmt/format.h>
#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "space/lookalikes.h"
#include "spec/reading.h"
#include "spec/settings_file.h"

namespace tune::internal {
namespace {

// Also checks that the YAML which it prints reads back as the same settings.
Imported ImportOf(const std::string& text) {
  Imported imported =
      Import(SettingsFile("f.yaml", text, Dialect::kPython).json(), {"t.py"});
  Json read = SettingsFile("f.yaml", WriteYaml(imported)).json();
  read.erase("name");
  EXPECT_EQ(Dump(read), Dump(imported.settings));
  return imported;
}

// A file of each tool whose one parameter, x, is written as `form`.
std::string Wandb(const std::string& form, const char* method = "random") {
  return fmt::format("method: {}\nparameters:\n  x: {{{}}}\n", method, form);
}
std::string Nni(const char* type, const char* value) {
  return fmt::format("x: {{_type: {}, _value: {}}}", type, value);
}
std::string Katib(const char* algorithm, const char* type, const char* space) {
  return fmt::format(R"(
kind: Experiment
spec:
  objective: {{type: minimize, objectiveMetricName: loss}}
  algorithm: {{algorithmName: {}}}
  parameters: [{{name: x, parameterType: {}, feasibleSpace: {{{}}}}}]
)",
                     algorithm, type, space);
}
std::string Hydra(const std::string& sweep, const char* more = "") {
  return fmt::format("hydra:\n sweeper:\n  {}\n  params:\n   x: {}", more,
                     Dump(sweep));
}
std::string Optuna(const std::string& sweep) {
  return Hydra(sweep, "n_trials: 9");
}
std::string OldOptuna(const char* form) {
  return fmt::format("hydra: {{sweeper: {{search_space: {{x: {{{}}}}}}}}}",
                     form);
}

Space SpaceOfImport(const std::string& text) {
  const Json config = ImportOf(text).settings["config"];
  return Space::Read(Field(config, "config"), {});
}

// Each source draws as its tool's documentation says, from an even u and a
// normal z. Kolmogorov and Smirnov's distance tells whether ours draws alike.
TEST(Import, AFormDrawsAsItsSourceDoes) {
  double u = 0;
  double z = 0;
  const auto even = [&](double a, double b) { return a + (b - a) * u; };
  const auto log_even = [&](double a, double b) {
    return std::exp(even(std::log(a), std::log(b)));
  };
  const auto round = [](double x, double q) {
    return Tidy(std::rint(x / q) * q);
  };
  // A whole source gives integers.
  struct Source {
    std::string file;
    std::function<double()> draw;
    bool whole = false;
  };
  const auto named = [](const char* name, const char* rest) {
    return Wandb(fmt::format("distribution: {}, {}", name, rest));
  };
  const std::vector<Source> sources = {
      {Wandb("min: 1, max: 3"), [&] { return std::floor(even(1, 4)); }, true},
      {Wandb("min: 1, max: 3e0"), [&] { return even(1, 3); }},
      {Wandb("values: [1, 2, 3], probabilities: [0.8, 0, 0.2]"),
       [&] { return u < 0.8 ? 1 : 3; }, true},
      {named("uniform", "min: 1, max: 3"), [&] { return even(1, 3); }},
      {named("q_uniform", "min: 1, max: 3"),
       [&] { return round(even(1, 3), 1); }},
      {named("q_uniform", "min: 1, max: 11, q: 4"),
       [&] { return round(even(1, 11), 4); }, true},
      {named("log_uniform", "min: -9, max: -2"),
       [&] { return std::exp(even(-9, -2)); }},
      {named("log_uniform_values", "min: 1e-5, max: 2"),
       [&] { return log_even(1e-5, 2); }},
      {named("q_log_uniform", "min: 0, max: 3, q: 5"),
       [&] { return round(std::exp(even(0, 3)), 5); }, true},
      {named("q_log_uniform_values", "min: 0.01, max: 1, q: 0.1"),
       [&] { return round(log_even(0.01, 1), 0.1); }},
      {named("inv_log_uniform", "min: 1, max: 4"),
       [&] { return std::exp(-even(1, 4)); }},
      {named("inv_log_uniform_values", "min: 1, max: 40"),
       [&] { return log_even(1, 40); }},
      {named("normal", "mu: 3"), [&] { return 3 + z; }},
      {named("q_normal", "sigma: 3, q: 2"), [&] { return round(3 * z, 2); },
       true},
      {named("log_normal", "mu: 1, sigma: 2"),
       [&] { return std::exp(1 + 2 * z); }},
      {named("q_log_normal", "q: 0.5"),
       [&] { return round(std::exp(z), 0.5); }},
      {named("beta", "a: 3"), [&] { return std::cbrt(u); }},
      {named("q_beta", "b: 2, q: 0.25"),
       [&] { return round(1 - std::sqrt(u), 0.25); }},
      {Nni("randint", "[1, 4]"), [&] { return std::floor(even(1, 4)); }, true},
      {Nni("uniform", "[1, 4]"), [&] { return even(1, 4); }},
      {Nni("loguniform", "[1, 40]"), [&] { return log_even(1, 40); }},
      {Nni("quniform", "[2, 9, 5]"),
       [&] { return std::clamp(round(even(2, 9), 5), 2.0, 9.0); }},
      {Nni("qloguniform", "[1, 100, 10]"),
       [&] { return std::max(round(log_even(1, 100), 10), 1.0); }},
      {Nni("qnormal", "[1, 2, 3]"), [&] { return round(1 + 2 * z, 3); }},
      {Nni("qlognormal", "[0, 1, 1]"), [&] { return round(std::exp(z), 1); }},
      {Katib("random", "int", "min: '1', max: '3'"),
       [&] { return round(even(1, 3), 1); }, true},
      {Katib("tpe", "double", "min: '1', max: '7', step: '3'"),
       [&] { return round(even(1, 7), 3); }},
      {Katib("multivariate-tpe", "double", "min: '1', max: '8', step: '3'"),
       [&] { return 1 + 3 * std::floor(even(0, 3)); }},
      {Katib("bayesianoptimization", "double", "min: '1', max: '90'"),
       [&] { return log_even(1, 90); }},
      {Katib("random", "int", "min: '1', max: '9', distribution: logUniform"),
       [&] { return round(log_even(1, 9), 1); }, true},
      {Katib("random", "double", "min: '0', max: '12', distribution: normal"),
       [&] { return 6 + 2 * z; }},
      {Katib("tpe", "double", "min: '1', max: '64', distribution: logNormal"),
       [&] { return 8 * std::pow(2, z); }},
      {Optuna("interval(1, 3)"), [&] { return even(1, 3); }},
      {Optuna("int(interval(1.9, 3.9))"),
       [&] { return std::floor(even(1, 4)); }, true},
      {Optuna("tag(log, interval(1, 30))"), [&] { return log_even(1, 30); }},
      {Optuna("int(tag(log, interval(1, 5)))"),
       [&] { return round(log_even(0.5, 5.5), 1); }, true},
      {Optuna("tag(log, range(1, 7, 3))"),
       [&] { return 1 + 3 * std::floor(even(0, 3)); }, true},
      {Optuna("shuffle(range(1, 7, 3))"), [&] { return u < 0.5 ? 1 : 4; },
       true},
      {OldOptuna("type: float, low: 1, high: 90, log: true, step: 9"),
       [&] { return log_even(1, 90); }},
      {OldOptuna("type: int, low: 1, high: 4, step: 3"),
       [&] { return u < 0.5 ? 1 : 4; }, true}};
  for (const Source& source : sources) {
    constexpr int kDraws = 2000;
    const Space space = SpaceOfImport(source.file).children.at(0);
    Random random(1);
    std::map<double, int> surplus;
    for (int i = 0; i < kDraws; ++i) {
      const Json ours = Sample(space, i);
      ASSERT_EQ(ours.is_number_integer(), source.whole) << source.file;
      ++surplus[ours.get<double>()];
      u = (i + 0.5) / kDraws;
      z = random.Normal();
      --surplus[source.draw()];
    }
    int distance = 0;
    int so_far = 0;
    for (const auto& [value, count] : surplus)
      distance = std::max(distance, std::abs(so_far += count));
    EXPECT_LT(distance, 0.05 * kDraws) << source.file;
  }
}

TEST(Import, AGridHasItsSourcesCells) {
  for (const auto& [file, cells] : std::map<std::string, std::string>{
           {Wandb("distribution: q_uniform, min: 1, max: 7, q: 3", "grid"),
            "[1,4]"},
           {Wandb("distribution: q_uniform, min: 1, max: 3", "grid"),
            "[1.0,2.0]"},
           {Wandb("min: 1, max: 3", "grid"), "[1,2,3]"},
           {Wandb("values: [no, 010, '1e-3', {choice: [1]}, null]", "grid"),
            R"([false,8,"1e-3",{"choice":[1]},null])"},
           {Wandb("parameters: {min: {value: 1}, max: {value: 2}}", "grid"),
            R"([{"max":2,"min":1}])"},
           {Katib("grid", "double", "min: '0.1', max: '0.7', step: '0.3'"),
            "[0.1,0.4,0.7]"},
           {Katib("grid", "discrete", "list: ['0.10', 2]"), R"(["0.10","2"])"},
           {"tuner: {name: GridSearch}\nsearchSpace:\n " +
                Nni("choice",
                    "[{_name: a}, {_name: b, n: "
                    "{_type: randint, _value: [0, 2]}}]"),
            R"([{"_name":"a"},{"_name":"b","n":0},{"_name":"b","n":1}])"},
           {Hydra("range(3)"), "[0,1,2]"},
           {Hydra("range(start=10, stop=1, step=-3)"), "[4,7,10]"},
           {Hydra("range(0, 0.9, 0.3)"), "[0.0,0.3,0.6]"},
           {Hydra("float(range(1, 3))"), "[1.0,2.0]"},
           {Hydra(R"(a b, 'c,\'d', 1_0, 01, 1e3, TRUE, null, e\,f, ${g.h})"),
            R"(["a b","c,'d",10,"01",1000.0,true,null,"e,f","${g.h}"])"},
           {Hydra("choice([1, 2], {a: [b]})"), R"([[1,2],{"a":["b"]}])"},
           {Hydra("str(sort(1, 2.0))"), R"(["1","2.0"])"},
           {Hydra("sort([1, 3, 2], reverse=true)"), "[[3,2,1]]"}}) {
    const Space space = SpaceOfImport(file);
    Json values;
    for (int64_t cell = 0; cell < GridSize(space); ++cell)
      values.push_back(Sample(space, 0, cell)["x"]);
    EXPECT_EQ(Dump(values), cells) << file;
  }
}

TEST(Import, SettingsKeepTheirMeaning) {
  struct Case {
    std::string file;
    const char* key;
    const char* value;
  };
  const std::string sweep = Wandb("values: [true, false]");
  const std::string grid = Wandb("min: 1, max: 9", "grid");
  const std::string katib = Katib("random", "int", "min: '1', max: '3'");
  const auto command = [&](const char* macro) {
    return fmt::format("{}  y: {{value: 1}}\ncommand: [r, '${{{}}}']", sweep,
                       macro);
  };
  constexpr const char* kCommand = "trainable/command";
  for (const Case& one : std::vector<Case>{
           {grid, kCommand, R"(["python3","t.py","{tune.args}"])"},
           {command("args"), kCommand, R"(["r","--x={x:python}","--y={y}"])"},
           {command("args_no_equals"), kCommand,
            R"(["r","--x","{x:python}","--y","{y}"])"},
           {command("args_no_boolean_flags"), kCommand,
            R"(["r","{x?--x}","--y={y}"])"},
           {command("args_override_hydra"), kCommand,
            R"(["r","++x={x:python}","++y={y}"])"},
           {command("args_json"), kCommand, R"(["r","{tune.config}"])"},
           {sweep + "command: ['${env}', A=1, '{b}', 2]", kCommand,
            R"(["/usr/bin/env","A=1","{{b}}","2"])"},
           {sweep, "num_samples", "-1"},
           {sweep + "metric: {name: m, target: 1}", "goal", "1"},
           {sweep + "metric: {name: m}", "scope", "null"},
           {Wandb("value: 1", "bayes") + "metric: {name: m}", "scope",
            R"("all")"},
           {grid + "run_cap: 9", "num_samples", "null"},
           {grid + "run_cap: 8", "num_samples", "8"},
           {sweep + "early_terminate: {type: hyperband, min_iter: 2}",
            "scheduler",
            R"({"grace_period":2,"reduction_factor":3,"type":"asha"})"},
           {sweep + "early_terminate: {type: hyperband, max_iter: 27, s: 2}",
            "scheduler",
            R"({"grace_period":3,"max_t":26,"reduction_factor":3,)"
            R"("stop_last_trials":false,"type":"asha"})"},
           {katib, "scope", R"("all")"},
           {katib, "max_concurrent_trials", "3"},
           {katib + R"x(  trialTemplate:
    trialParameters: [{name: n, reference: x}]
    trialSpec:
      containers:
        - command: [r, --b=$(B), $$(A), $(C)]
          env:
            - {name: A, value: "${trialParameters.n}"}
            - {name: B, value: $(A)/$(B)})x",
            kCommand, R"x(["r","--b={x}/$(B)","$(A)","$(C)"])x"},
           {katib + "  metricsCollectorSpec: {source: {filter: {metricsFormat: "
                    R"(['got ([\w)]+): (\S+)']}}})",
            "trainable/stdout_metrics/loss", R"x("got loss: (\\S+)")x"},
           {"searchSpace: {}\ntrial: {command: a | b, codeDir: src}", kCommand,
            R"(["sh","-c","cd \"$0\" && a | b","src"])"},
           {"searchSpace: {}\ntuner: {name: Anneal}", "mode", "null"},
           {Hydra("1", "direction: [minimize, maximize]"), "mode",
            R"(["min","max"])"},
           {Hydra("1", "sampler: {_target_: optuna.samplers.NSGAIISampler}"),
            "searcher", R"("nsga2")"}}) {
    const Json settings = ImportOf(one.file).settings;
    const Json* value = FindPath(settings, one.key);
    EXPECT_EQ(value ? *value : Json(), Parse(one.value)) << one.file;
  }
}

TEST(Import, WhatCannotBeKeptIsNamed) {
  for (const auto& [file, message] : std::map<std::string, std::string>{
           {Wandb("distribution: gamma"), "parameters/x/distribution: got"},
           {Wandb("min: 2, max: 2.0"), "a number above `min`"},
           {Wandb("min: 0, max: 0.5", "grid"), "a grid takes values"},
           {Nni("mutable_layer", "[]"), "x/_type: got"},
           {Katib("grid", "double", "min: '0', max: '1'"), "needs a `step`"},
           {Hydra("glob(*)"), "needs Hydra's config folder"},
           {Hydra("interval(0, 1)"), "takes no interval"},
           {Hydra("range(1, 5, 0)"), "a step above 0"},
           {Hydra("choice(a, b"), "lacks a )"},
           {Hydra(std::string(999, '[')), "nests too deep"},
           {Hydra("1", "custom_search_space: a.b"), "in Python cannot be kept"},
           {Hydra("1", "_target_: a.AxSweeper"), R"(are read, not "ax")"},
           {"a: 1", "expected a W&B sweep"}}) {
    EXPECT_THAT(RefusalOf([&file = file] { ImportOf(file); }),
                testing::HasSubstr(message));
  }
  EXPECT_THAT(ImportOf(Wandb("min: 1, max: 3, q: 2") + "entity: me").dropped,
              testing::ElementsAre("parameters/x/q", "entity"));
}

// The advice is empty where the form's meaning is not certain.
TEST(Lookalikes, GetAdviceWithTheSameDistribution) {
  for (
      const auto& [form, advice] : std::map<std::string, std::string>{
          {R"({"value": 3})", "3"},
          {R"x("int(interval(1,4))")x", R"({"qrandint":[1,4,1]})"},
          {R"x("tune.choice(['a', 'b'])")x", R"({"choice":["a","b"]})"},
          {R"x("tune.qrandn(0, 1, 2)")x", R"({"randn":[0,1],"round":2.0})"},
          {R"({"lognormal": [0, 1]})", R"({"log":true,"randn":[0,1]})"},
          {R"({"type": "log", "minval": -5, "maxval": -1})",
           R"({"loguniform":[1e-05,0.1]})"},
          {R"({"distribution": "q_uniform", "min": 0, "max": 1, "q": 0.25})",
           R"({"round":0.25,"uniform":[0,1]})"},
          {R"({"parameterType": "int", "feasibleSpace": {"min": "1", "max": "4"}})",
           R"({"qrandint":[1,4,1]})"},
          {R"({"uniform": [1, 9], "step": 4})",
           R"({"from_low":true,"quniform":[1.0,9.0,4.0]})"},
          {R"({"min": 0, "max": 1, "scale": "cubic"})", ""},
          {R"x("range(1,5)")x", ""},
          {R"x("hp.loguniform('x', -5, 0)")x", ""},
          {R"({"MinValue": "1", "MaxValue": "2"})", ""}}) {
    std::string said;
    said += RefusalOf([&, &form = form] {
      said = SpecWith(R"({"config": {"x": {"choice": [)" + form + "]}}}")
                 .warnings.at(0);
    });
    EXPECT_THAT(said, testing::StartsWith("config/x/choice/0: "));
    EXPECT_THAT(
        said, testing::HasSubstr("; write " + (advice.empty() ? "a distribution"
                                                              : advice + ",")));
  }
}

TEST(Lookalikes, ARangeThatIsIndentedTooLittleGetsAWarning) {
  const SettingsFile file("e.yaml", "lr:\nuniform: [0, 1]\n");
  EXPECT_THAT(WarnAboutLookalikes(Field(file.json())),
              testing::ElementsAre(
                  testing::HasSubstr("under the name of its parameter")));
}

TEST(Lookalikes, OrdinaryConstantsGetNoWarning) {
  const Json config = Parse(R"x({"value": 3, "a": {"beta": [0.9, 0.999]},
      "b": "relu(x)", "c": {"const": "interval(0,1)"}, "d": {"value": 1, "unit": "s"},
      "e": {"value": {"uniform": [0, 1]}}, "f": {"distribution": "normal"}})x");
  EXPECT_THAT(WarnAboutLookalikes(Field(config)), testing::IsEmpty());
}

}  // namespace
}  // namespace tune::internal
