// Search spaces of NNI, and its config files in versions 1 and 2.
#include <fmt/format.h>

#include <algorithm>
#include <cstdint>
#include <map>
#include <optional>
#include <sstream>
#include <string>
#include <utility>
#include <vector>

#include "base/error.h"
#include "import/formats.h"
#include "import/parts.h"

namespace tune::internal {
namespace {

bool IsNniParameter(const Json& value) { return value.contains("_type"); }

Json NniParameters(const Field& space, Imported& out) {
  Json forms = Json::object();
  for (const auto& [name, member] : space.Members()) {
    forms[name] = IsNniParameter(member.json()) ? NniParameter(member, out)
                                                : LiteralForm(member.json());
  }
  return forms;
}

Json NniChoice(const Field& values, Imported& out) {
  const std::vector<Field> items = values.Items();
  if (items.empty()) values.Expected("at least one value");
  if (!std::ranges::all_of(items, [](const Field& item) {
        return item.json().contains("_name");
      }))
    return ChoiceForm(values.json());
  Json form;
  for (const Field& item : items)
    form["choice"].push_back(NestedForm(NniParameters(item, out)));
  return form;
}

// A key that version 1 of the config file has under another name.
std::optional<Field> FindEither(const Field& object, const char* key,
                                const char* old_key) {
  const auto found = object.Find(key);
  return found ? found : object.Find(old_key);
}

// A shell runs NNI's command, but most need none.
Json NniCommand(const std::string& line, const std::string& folder) {
  if (folder != "." && folder != "./") {
    return {"sh", "-c", EscapeBraces(R"(cd "$0" && )" + line),
            EscapeBraces(folder)};
  }
  Json words = Json::array();
  std::istringstream stream(line);
  for (std::string word; stream >> word;) words.push_back(word);
  if (words.empty() || words[0] == "cd" ||
      words[0].get<std::string>().find('=') != std::string::npos ||
      line.find_first_of("\n\"'\\$`&|;<>(){}[]*?~#") != std::string::npos)
    return {"sh", "-c", EscapeBraces(line)};
  return words;
}

void ImportNniTuner(const Field& tuner, std::optional<int64_t> most_trials,
                    Imported& out) {
  static const std::map<std::string, std::string> kTuners = {
      {"tpe", "tpe"}, {"random", "random"}, {"gp", "gp"}, {"gptuner", "gp"}};
  const Field named =
      FindEither(tuner, "name", "builtinTunerName")
          .value_or(tuner.Find("builtinAdvisorName").value_or(tuner));
  const std::string name = Lower(FormatValue(named.json()));
  if (name.starts_with("batch"))
    named.Fail(
        "this tuner cannot be kept; list its configs as points_to_evaluate");
  const Field arguments = ObjectOr(tuner, "classArgs");
  if (const auto mode = arguments.Find("optimize_mode"))
    out.settings["mode"] = mode->OneOf({"minimize", "maximize"}).substr(0, 3);
  // Each tuner has a default of its own.
  if (name == "tpe") out.settings.emplace("mode", "min");
  if (name.starts_with("gp")) out.settings.emplace("mode", "max");
  if (const auto seed = arguments.Find("seed"))
    out.settings["seed"] = seed->Integer(0);
  DropOthers(arguments, {"optimize_mode", "seed", "tpe_args"}, out);
  if (name == "gridsearch") return WalkAsGrid(most_trials, out);
  const auto ours = kTuners.find(name);
  SetSearcher(ours == kTuners.end() ? "" : ours->second, named, out);
  out.settings["num_samples"] = most_trials.value_or(-1);
  const Field tpe = ObjectOr(arguments, "tpe_args");
  if (const auto startup = tpe.Find("n_startup_jobs"))
    SetStartupTrials(*startup, out);
  DropOthers(tpe, {"n_startup_jobs"}, out);
}

void ImportNniAssessor(const Field& assessor, Imported& out) {
  const auto name = FindEither(assessor, "name", "builtinAssessorName");
  if (!name || Lower(name->Text()) != "medianstop") {
    out.dropped.push_back(assessor.key());
    return;
  }
  const Field arguments = ObjectOr(assessor, "classArgs");
  const auto mode = arguments.Find("optimize_mode");
  out.settings.emplace(
      "mode",
      mode ? mode->OneOf({"minimize", "maximize"}).substr(0, 3) : "max");
  out.settings["scheduler"] = {
      {"type", "median"},
      {"grace_period", NumberOr(arguments, "start_step", 0)},
      {"min_samples_required", 1}};
  out.changed.emplace_back(
      "assessor: median compares a trial with running trials too, and ranks by "
      "`mode`.");
}

void ImportNniConfig(const Field& file, const ImportInput& input,
                     Imported& out) {
  if (const auto path =
          FindEither(file, "searchSpaceFile", "searchSpacePath")) {
    try {
      const Json space = input.read_file(path->Name());
      out.settings["config"] = NniParameters(Field(space, path->Name()), out);
    } catch (const InputError& error) {
      path->Fail(error.what());
    }
  } else {
    out.settings["config"] = NniParameters(file.Get("searchSpace"), out);
  }
  const Field trial = ObjectOr(file, "trial");
  const std::string line =
      TextOr(file, "trialCommand", TextOr(trial, "command"));
  out.settings["trainable"]["command"] =
      line.empty() ? ProgramWords(input, out)
                   : NniCommand(line, TextOr(file, "trialCodeDirectory",
                                             TextOr(trial, "codeDir", ".")));
  const double gpus =
      NumberOr(file, "trialGpuNumber", NumberOr(trial, "gpuNum", 0));
  if (gpus > 0) out.settings["resources"] = {{"cpu", 1}, {"gpu", gpus}};
  if (const auto slots = file.Find("trialConcurrency"))
    out.settings["max_concurrent_trials"] = slots->Integer(1);
  if (const auto time =
          FindEither(file, "maxExperimentDuration", "maxExecDuration"))
    out.settings["time_budget_s"] = time->json();
  if (const auto time = file.Find("maxTrialDuration"))
    out.settings["stop"]["time_total_s"] = time->json();
  std::optional<int64_t> most_trials;
  if (const auto count = FindEither(file, "maxTrialNumber", "maxTrialNum"))
    most_trials = count->Integer(1);
  if (const auto tuner = FindEither(file, "tuner", "advisor")) {
    ImportNniTuner(*tuner, most_trials, out);
  } else {
    out.settings["num_samples"] = most_trials.value_or(-1);
  }
  if (const auto assessor = file.Find("assessor"))
    ImportNniAssessor(*assessor, out);
  DropOthers(trial, {"command", "codeDir", "gpuNum"}, out);
  DropOthers(file,
             {"searchSpace", "searchSpaceFile", "searchSpacePath", "trial",
              "trialCommand", "trialCodeDirectory", "trialGpuNumber",
              "trialConcurrency", "maxExperimentDuration", "maxExecDuration",
              "maxTrialDuration", "maxTrialNumber", "maxTrialNum", "tuner",
              "advisor", "assessor"},
             out);
}

bool IsNniConfig(const Json& file) {
  return file.contains("searchSpace") || file.contains("searchSpaceFile") ||
         file.contains("searchSpacePath");
}

}  // namespace

bool IsNniFile(const Json& file) {
  return IsNniConfig(file) ||
         std::any_of(file.begin(), file.end(), IsNniParameter);
}

Json NniParameter(const Field& parameter, Imported& out) {
  std::string type = parameter.Get("_type").OneOf(
      {"choice", "randint", "uniform", "quniform", "loguniform", "qloguniform",
       "normal", "qnormal", "lognormal", "qlognormal"});
  const Field values = parameter.Get("_value");
  DropOthers(parameter, {"_type", "_value"}, out);
  if (type == "choice") return NniChoice(values, out);
  const bool rounds = type.starts_with('q');
  if (rounds) type.erase(0, 1);
  const std::vector<Field> items = values.Items();
  if (items.size() != (rounds ? 3 : 2))
    values.Expected(rounds ? "three numbers" : "two numbers");
  if (type == "randint")
    return {{"randint", {items[0].Integer(), items[1].Integer()}}};
  const Json first = WrittenNumber(items[0]);
  const Json second = WrittenNumber(items[1]);
  const bool is_normal = type.ends_with("normal");
  Json form = is_normal ? Json{{"randn", {first, second}}}
                        : RangeForm(type.c_str(), first, second);
  if (type == "lognormal") form["log"] = true;
  if (rounds && form.is_object()) {
    form["round"] = items[2].NumberAbove(0);
    if (!is_normal) form["clip"] = true;
  }
  return form;
}

void ImportNni(const Field& file, const ImportInput& input, Imported& out) {
  if (IsNniConfig(file.json())) {
    ImportNniConfig(file, input, out);
  } else {
    out.settings["config"] = NniParameters(file, out);
    out.settings["trainable"]["command"] = ProgramWords(input, out);
    out.needed.emplace_back(
        "Set num_samples, or import the config.yml that names this space.");
  }
  out.needed.emplace_back(
      "In place of nni.get_next_parameter(), call tunectl.config().");
  out.needed.push_back(
      "Beside nni.report_intermediate_result and nni.report_final_result, "
      "add: " +
      ReportingLine({"default"}));
  if (out.settings.contains("mode")) {
    out.settings["metric"] = "default";
  } else {
    out.needed.emplace_back(
        "The file does not say what is better. To rank trials, add `metric: "
        "default`, and `mode: max` or `mode: min`.");
  }
}

}  // namespace tune::internal
