// Turns another tuner's file into our settings.
#ifndef TUNE_IMPORT_IMPORT_H_
#define TUNE_IMPORT_IMPORT_H_

#include <functional>
#include <optional>
#include <string>

#include "base/field.h"
#include "base/text.h"

namespace tune::internal {

// What an import takes besides the file.
struct ImportInput {
  // The Python script to run, for a file that names none. May be empty.
  std::string program;
  // Parses a file that the imported one names, relative to it.
  std::function<Json(const std::string& path)> read_file;
};

// Our settings for a file, with sentences on how they differ from it.
struct Imported {
  std::string source;  // Such as "a W&B sweep".
  Json settings = Json::object();
  Strings needed;  // What the user has to do before a run.
  Strings changed;
  Strings dropped;  // Keys of the file.
};

// Such as "a W&B sweep"; nothing if `file` is of no format that Import reads.
// No experiment of ours is.
std::optional<std::string> ForeignFormatOf(const Json& file);

// Throws InputError for a form that cannot be kept, with its key in `file`.
Imported Import(const Json& file, const ImportInput& input);

// The settings as YAML, under the sentences as comments.
std::string WriteYaml(const Imported& imported);

}  // namespace tune::internal

#endif  // TUNE_IMPORT_IMPORT_H_
