// Puts config values into arguments and environment values, with no shell.
#ifndef TUNE_SPACE_PLACEHOLDERS_H_
#define TUNE_SPACE_PLACEHOLDERS_H_

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "base/text.h"

namespace tune::internal {

// What the placeholders of one attempt stand for.
struct Substitutions {
  const Json* config = nullptr;
  int64_t trial_id = 0;
  uint32_t seed = 0;
  std::string trial_dir;
  std::optional<std::string> checkpoint;
  // Without one, {tune.budget} stays as it is written.
  std::optional<int64_t> budget = {};
  int repeat = 0;
};

// The config paths that `text` names. Throws InputError for a stray brace, an
// unknown {tune.*}, or a list of arguments where `may_be_list` is false. A name
// such as "x:python" that `is_parameter` accepts is a path as it stands.
Strings PlaceholderPaths(
    std::string_view text, bool may_be_list,
    const std::function<bool(const std::string&)>& is_parameter = nullptr);

// Whether `text`, which is valid, has a placeholder of this name.
bool HasPlaceholder(std::string_view text, std::string_view name);

// Nothing if `text` names an inactive key, or is only a flag that is off.
std::optional<std::string> ExpandText(std::string_view text,
                                      const Substitutions& values);

// Expands each argument, some into several. A flag is dropped with its value.
Strings ExpandCommand(const Strings& command, const Substitutions& values);

}  // namespace tune::internal

#endif  // TUNE_SPACE_PLACEHOLDERS_H_
