#include "spec/stored_space.h"

#include <cstdint>
#include <string>

#include "base/field.h"

namespace tune::internal {
namespace {

void AddStandInFunctions(const Json& form, SampleFunctions& functions) {
  if (!form.is_structured()) return;
  if (const auto name = form.find("$function");
      name != form.end() && name->is_string()) {
    functions[name->get<std::string>()] = [](const Json&, uint64_t) {
      return Json();
    };
  }
  for (const Json& part : form) AddStandInFunctions(part, functions);
}

}  // namespace

Space StoredSpace(RecordReader& reader) {
  const Json settings = reader.Note("settings");
  const Json origin = reader.Note("origin");
  const Json& config =
      origin.contains("config") ? origin.at("config") : settings.at("config");
  SampleFunctions functions;
  AddStandInFunctions(config, functions);
  Space space = Space::Read(Field(config, "config"), functions);
  if (const auto list = Field(settings).Find("constraints"))
    space.ReadConstraints(*list);
  return space;
}

}  // namespace tune::internal
