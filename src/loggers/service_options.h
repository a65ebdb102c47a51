// What the loggers of outside services read alike.
#ifndef TUNE_LOGGERS_SERVICE_OPTIONS_H_
#define TUNE_LOGGERS_SERVICE_OPTIONS_H_

#include <cstdlib>
#include <string>

#include "base/field.h"

namespace tune::internal {

// The option, or else the environment variable, or else `fallback`.
inline std::string OptionOrVariable(const Field& options, const char* key,
                                    const char* variable,
                                    const std::string& fallback = "") {
  if (const auto given = options.Find(key)) return given->Name();
  const char* value = std::getenv(variable);
  return value == nullptr || *value == '\0' ? fallback : value;
}

}  // namespace tune::internal

#endif  // TUNE_LOGGERS_SERVICE_OPTIONS_H_
