// Writes config values in the syntax of other programs.
#ifndef TUNE_SPACE_VALUE_TEXT_H_
#define TUNE_SPACE_VALUE_TEXT_H_

#include <string>

#include "json/json.h"

namespace tune::internal {

// What Hydra's parser of overrides reads back as `value`.
std::string HydraText(const Json& value);

// What Python's `str` gives for `value`.
std::string PythonText(const Json& value);

}  // namespace tune::internal

#endif  // TUNE_SPACE_VALUE_TEXT_H_
