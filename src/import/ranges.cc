#include "import/ranges.h"

#include <re2/re2.h>

#include <algorithm>
#include <cmath>
#include <string>
#include <utility>

#include "base/error.h"
#include "import/formats.h"
#include "import/parts.h"

namespace tune::internal {
namespace {

// What `translate` gives, unless it refuses the form, or drops or changes some
// of it.
template <typename F>
ForeignRange Translated(const Json& form, F translate) try {
  Imported remarks;
  Json ours = translate(Field(form), remarks);
  if (!remarks.dropped.empty() || !remarks.changed.empty()) return {};
  return {std::move(ours)};
} catch (const InputError&) {
  return {};
}

// {"qnormal": [0, 1, 0.5]} and tune.qrandn(0, 1, 0.5) mean what NNI's do.
ForeignRange NormalRange(const std::string& name, const Json& arguments) {
  return Translated(
      {{"_type", name == "qrandn" ? "qnormal" : name}, {"_value", arguments}},
      NniParameter);
}

// A call, such as "interval(0,1)" or "tune.uniform(0, 1)".
std::optional<ForeignRange> RecogniseCall(const Json& form) {
  static const RE2 kCall(
      R"((?s)\s*(?:(?:int|float|str|bool)\()?((?:ray\.)?tune\.|hp\.|trial\.suggest_|)(\w+) ?\((.*)\)\s*)");
  static const RE2 kHydra("choice|interval|tag");
  static const RE2 kOthers(
      "range|glob|sort|shuffle|choices|q?(log_?)?(uniform|randint|normal)");
  static const RE2 kAsOurs("(log)?(uniform|randint)|randn|choice|grid_search");
  std::string module;
  std::string name;
  std::string arguments;
  if (!RE2::FullMatch(form.get<std::string>(), kCall, &module, &name,
                      &arguments))
    return std::nullopt;
  if (module.empty() && RE2::FullMatch(name, kHydra)) {
    return Translated(form, [](const Field& field, Imported& /*remarks*/) {
      return HydraParameter(field, /*for_optuna=*/true);
    });
  }
  if (module.empty() && !RE2::FullMatch(name, kOthers)) return std::nullopt;
  std::ranges::replace(arguments, '\'', '"');
  if (!module.ends_with("tune.") || NestsTooDeep(arguments))
    return ForeignRange{};
  Json list = Json::parse('[' + arguments + ']', nullptr, false);
  if (list.size() == 1 && list.is_array()) list = Json(list[0]);
  if (!list.is_array()) return ForeignRange{};
  if (name == "qrandn") return NormalRange(name, list);
  if (!RE2::FullMatch(name, kAsOurs)) return ForeignRange{};
  return ForeignRange{Json{{name, list}}};
}

// Optuna's form, with its ends under any two keys and its type left to them.
ForeignRange OptunaLike(Json form, const char* low, const char* high) {
  for (const auto& [theirs, key] : {std::pair(low, "low"), {high, "high"}}) {
    Json end = form[theirs];
    form.erase(theirs);
    form[key] = std::move(end);
  }
  form.emplace("type", form["low"].is_number_integer() &&
                               form["high"].is_number_integer()
                           ? "int"
                           : "float");
  return Translated(form, OptunaParameter);
}

// {"type": "log", "base": 10, "minval": -5, "maxval": -1}
Json DeterminedParameter(const Field& parameter, Imported& remarks) {
  const std::string type =
      parameter.Get("type").OneOf({"int", "double", "log", "categorical"});
  DropOthers(parameter, {"type", "minval", "maxval", "base", "vals"}, remarks);
  if (type == "categorical") return ChoiceForm(parameter.Get("vals").json());
  const double low = parameter.Get("minval").Number();
  const double high = parameter.Get("maxval").Number();
  if (type == "double") return RangeForm("uniform", low, high);
  if (type == "int")
    return StepsForm(parameter, parameter.Get("minval").Integer(), high, 1,
                     true);
  const double base = NumberOr(parameter, "base", 10);
  return RangeForm("loguniform", Tidy(std::pow(base, low)),
                   Tidy(std::pow(base, high)));
}

std::optional<ForeignRange> RecogniseObject(Json form) {
  const auto has = [&](const char* key) {
    return form.contains(key) && !form[key].is_object();
  };
  const auto has_list = [&](const char* key) {
    return has(key) && form[key].is_array();
  };
  if (form.contains("_type")) return Translated(form, NniParameter);
  if (form.contains("feasibleSpace")) {
    return Translated(form, [](const Field& field, Imported& remarks) {
      return KatibParameter(field, /*algorithm=*/"", remarks);
    });
  }
  if (has_list("uniform") && form["uniform"].size() == 2 &&
      (has("log") || has("step"))) {
    form.update({{"type", "float"},
                 {"low", form["uniform"][0]},
                 {"high", form["uniform"][1]}});
    form.erase("uniform");
  }
  if (has("low") && has("high")) return OptunaLike(form, "low", "high");
  if (has("min") && has("max") && (has("log") || has("step") || has("type")))
    return OptunaLike(form, "min", "max");
  if (has("type") && has_list("choices"))
    return Translated(form, OptunaParameter);
  if ((has("minval") && has("maxval")) || (has("type") && has_list("vals")))
    return Translated(form, DeterminedParameter);
  auto wandb = Translated(form, [](const Field& field, Imported& remarks) {
    return field.Find("parameters") ? Json()
                                    : WandbParameter(field, false, remarks);
  });
  // {"distribution": "normal"} alone is more likely a setting of the program.
  if ((has("min") && has("max")) || has_list("values") ||
      (wandb.ours && !form.contains("parameters") &&
       (form.size() > 1 || !has("distribution"))))
    return wandb;
  for (const char* name :
       {"normal", "qnormal", "qrandn", "lognormal", "qlognormal"}) {
    if (form.size() == 1 && has_list(name))
      return NormalRange(name, form[name]);
  }
  // Those of Ax, Azure, Vertex AI, SageMaker, Ludwig and others.
  if ((has("min_value") && has("max_value")) ||
      (has("minValue") && has("maxValue")) ||
      (has("MinValue") && has("MaxValue")) || (has("lower") && has("upper")) ||
      (has("type") && (has_list("bounds") || has_list("range"))) ||
      (has("space") && has_list("categories")) ||
      (form.size() == 1 && (has_list("range") || has_list("interval"))))
    return ForeignRange{};
  return std::nullopt;
}

}  // namespace

std::optional<ForeignRange> RecogniseRange(const Json& form) {
  if (form.is_string()) return RecogniseCall(form);
  return form.is_object() ? RecogniseObject(form) : std::nullopt;
}

}  // namespace tune::internal
