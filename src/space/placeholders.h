// Puts config values into arguments and environment values, with no shell.
#ifndef TUNE_SPACE_PLACEHOLDERS_H_
#define TUNE_SPACE_PLACEHOLDERS_H_

#include <cstdint>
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
};

// The config paths that `text` names. Throws InputError for a stray brace, an
// unknown {tune.*}, or a list of arguments where `may_be_list` is false.
Strings PlaceholderPaths(std::string_view text, bool may_be_list);

// Nothing if `text` names an inactive key, or is only a flag that is off.
std::optional<std::string> ExpandText(std::string_view text,
                                      const Substitutions& values);

// Expands each argument, {tune.args} and {tune.overrides} into several.
Strings ExpandCommand(const Strings& command, const Substitutions& values);

}  // namespace tune::internal

#endif  // TUNE_SPACE_PLACEHOLDERS_H_
