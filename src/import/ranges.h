// Recognises one range that is written as another tool would, wherever it is.
#ifndef TUNE_IMPORT_RANGES_H_
#define TUNE_IMPORT_RANGES_H_

#include <optional>

#include "json/json.h"

namespace tune::internal {

// Another tool's way to write a parameter.
struct ForeignRange {
  // Our form with the same distribution. Nothing if that is not certain.
  std::optional<Json> ours;
};

// Nothing if `form` is like no tool's. It does not look inside other objects.
std::optional<ForeignRange> RecogniseRange(const Json& form);

}  // namespace tune::internal

#endif  // TUNE_IMPORT_RANGES_H_
