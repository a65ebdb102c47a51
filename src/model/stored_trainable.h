// Which code an experiment's stored settings run.
#ifndef TUNE_MODEL_STORED_TRAINABLE_H_
#define TUNE_MODEL_STORED_TRAINABLE_H_

#include <string>

#include "json/json.h"

namespace tune::internal {

// The name among `files` under which tunectl.tune sends its function.
inline constexpr char kPythonFunctionName[] = "tunectl.function";

// That file's path, or "" if the trainable is no Python function.
inline std::string PythonFunctionFile(const Json& settings) {
  const Json files = settings.value("files", Json());
  return files.is_object() ? files.value(kPythonFunctionName, "") : "";
}

// The same text for the same command, plugin and name. Python functions differ
// only in the content of their file.
inline std::string DescribeTrainable(const Json& settings) {
  if (!PythonFunctionFile(settings).empty()) return "a Python function";
  const Json trainable = settings.value("trainable", Json());
  Json identity = Json::object();
  for (const char* key : {"command", "plugin", "name"}) {
    if (trainable.contains(key)) identity[key] = trainable[key];
  }
  return Dump(identity);
}

}  // namespace tune::internal

#endif  // TUNE_MODEL_STORED_TRAINABLE_H_
