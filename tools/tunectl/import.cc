// import.
#include "import/import.h"

#include <fmt/format.h>

#include <optional>
#include <string>

#include "spec/settings_file.h"
#include "spec/spec.h"
#include "tunectl/common.h"

namespace tune::internal {
namespace {

// The file may hold values that its tool refuses too, such as a log range from
// 0. They are found as in any experiment, and so by our keys.
void RequireLoadable(const Path& file, Json settings) try {
  settings["name"] = "imported";
  ReadSpec({.settings = settings, .base_dir = file.parent_path()},
           [](const Path& /*dir*/) { return std::nullopt; });
} catch (const InputError& error) {
  throw InputError(
      fmt::format("{}: it cannot be kept: {}", file.string(), error.what()));
}

void NoteEach(const char* lead, const Strings& sentences) {
  for (const std::string& sentence : sentences) Note(lead + sentence);
}

}  // namespace

int ImportCommand(const Arguments& arguments) {
  const Path path = arguments.files.at(0);
  const SettingsFile file = SettingsFile::Read(path, Dialect::kPython);
  const auto read_beside = [&](const std::string& name) {
    return SettingsFile::Read(path.parent_path() / name, Dialect::kPython)
        .json();
  };
  Imported imported;
  try {
    imported = Import(file.json(), {arguments.program, read_beside});
  } catch (const InputError& error) {
    throw file.Locate(error);
  }
  RequireLoadable(path, imported.settings);
  NoteEach("still needed: ", imported.needed);
  if (arguments.format == "json") {
    NoteEach("changed: ", imported.changed);
    NoteEach("dropped: ", imported.dropped);
    Print(Dump(imported.settings, 2) + '\n');
  } else {
    PrintUsersText(WriteYaml(imported));
  }
  return 0;
}

}  // namespace tune::internal
