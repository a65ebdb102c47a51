#ifndef TUNE_SPEC_PYTHON_LITERAL_H_
#define TUNE_SPEC_PYTHON_LITERAL_H_

#include <optional>
#include <string>

#include "json/json.h"

namespace tune::internal {

// A list, a tuple or a dict as Python prints it, such as {'a': (1, None)}, or
// as JSON. Nothing for any other text.
std::optional<Json> ParsePythonLiteral(const std::string& text);

}  // namespace tune::internal

#endif  // TUNE_SPEC_PYTHON_LITERAL_H_
