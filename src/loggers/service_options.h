// What the loggers of outside services read alike.
#ifndef TUNE_LOGGERS_SERVICE_OPTIONS_H_
#define TUNE_LOGGERS_SERVICE_OPTIONS_H_

#include <cstdlib>
#include <string>

namespace tune::internal {

// The environment variable's value, or `fallback` if it is unset or empty.
inline std::string VariableOr(const char* variable,
                              const std::string& fallback = "") {
  const char* value = std::getenv(variable);
  return value == nullptr || *value == '\0' ? fallback : value;
}

}  // namespace tune::internal

#endif  // TUNE_LOGGERS_SERVICE_OPTIONS_H_
