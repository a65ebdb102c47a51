#include "space/stored.h"

#include <cstdint>

#include "base/error.h"

namespace tune::internal {
namespace {

void AddStandInFunctions(const Json& config, SampleFunctions& functions) {
  if (!config.is_structured()) return;
  if (config.contains("$function") && config["$function"].is_string()) {
    functions[config["$function"]] = [](const Json&, uint64_t) {
      return Json();
    };
  }
  for (const Json& part : config) AddStandInFunctions(part, functions);
}

}  // namespace

std::optional<Space> StoredSpace(const Json& settings) try {
  const Json config = settings.value("config", Json::object());
  SampleFunctions functions;
  AddStandInFunctions(config, functions);
  return Space::Read(Field(config, "config"), functions);
} catch (const InputError&) {
  return std::nullopt;
}

}  // namespace tune::internal
