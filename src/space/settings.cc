#include "space/settings.h"

#include <fmt/format.h>

namespace tune::internal {
namespace {

constexpr const char* kConfigSchema = R"({
  "type": "object",
  "additionalProperties": {
    "description": "A constant, a distribution, or an object of further parameters.",
    "additionalProperties": {"$ref": "#/properties/config/additionalProperties"},
    "properties": {
      "uniform": {"description": "[low, high], high excluded.",
        "type": "array", "minItems": 2, "maxItems": 2},
      "loguniform": {"description": "[low, high], high excluded.",
        "type": "array", "minItems": 2, "maxItems": 2},
      "randint": {"description": "[low, high], high excluded.",
        "type": "array", "minItems": 2, "maxItems": 2},
      "lograndint": {"description": "[low, high], high excluded.",
        "type": "array", "minItems": 2, "maxItems": 2},
      "quniform": {"description": "[low, high, step]: the multiples of step, ends included.",
        "type": "array", "minItems": 3, "maxItems": 3},
      "qloguniform": {"description": "[low, high, step]: the multiples of step, ends included.",
        "type": "array", "minItems": 3, "maxItems": 3},
      "qrandint": {"description": "[low, high, step]: the multiples of step, ends included.",
        "type": "array", "minItems": 3, "maxItems": 3},
      "qlograndint": {"description": "[low, high, step]: the multiples of step, ends included.",
        "type": "array", "minItems": 3, "maxItems": 3},
      "randn": {"description": "[mean, deviation].",
        "type": "array", "minItems": 2, "maxItems": 2},
      "exponential": {"description": "The scale."},
      "choice": {"description": "One of these.",
        "type": "array", "minItems": 1,
        "items": {"$ref": "#/properties/config/additionalProperties"}},
      "ordinal": {"description": "One of these, where neighbours are alike.",
        "type": "array", "minItems": 1,
        "items": {"$ref": "#/properties/config/additionalProperties"}},
      "grid_search": {"description": "Each of these, or each value of a stepped range.",
        "type": ["array", "object"], "minItems": 1,
        "items": {"$ref": "#/properties/config/additionalProperties"}},
      "weights": {"description": "Beside choice or ordinal: the odds of each item."},
      "round": {"description": "Beside uniform, loguniform or randn: round each draw to a multiple of this."},
      "clip": {"description": "Beside round: true moves a rounded value back into [low, high]."},
      "beta": {"description": "Beside uniform: [a, b] of a beta distribution over the range."},
      "log": {"description": "Beside randn: true makes the value's natural logarithm normal."},
      "from_low": {"description": "Beside quniform or qrandint: true counts the steps from low, not from 0."},
      "expr": {"description": "A formula over other parameters.", "type": "string"},
      "const": {"description": "Any value, taken literally."}
    }
  }
})";

}  // namespace

SettingList SpaceSettings() {
  return {{.name = "config",
           .type = takes::Custom(kConfigSchema),
           .help = "The search space.",
           .on_rerun = OnRerun::kFixed,
           .amendable = true},
          // They decide which cell of a grid a trial's number stands for.
          {.name = "constraints",
           .type = takes::Name().List(),
           .help = "Formulas that every config meets, such as \"{batch} * "
                   "{length} <= 4096\".",
           .on_rerun = OnRerun::kFixedForGrids,
           .amendable = true}};
}

void RequireParameter(const Field& field, const std::string& path,
                      const Space& space) {
  if (MayHave(space, path)) return;
  Strings known;
  for (const ParameterInfo& parameter : DescribeParameters(space))
    known.push_back(parameter.path);
  field.Fail(fmt::format("`config` has no {}{}; it has: {}", Quote(path),
                         DidYouMean(path, known),
                         known.empty() ? "nothing" : Join(known)));
}

}  // namespace tune::internal
