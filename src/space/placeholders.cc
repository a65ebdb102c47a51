#include "space/placeholders.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>

#include "base/error.h"

namespace tune::internal {
namespace {

constexpr std::string_view kArgs = "{tune.args}";
constexpr std::string_view kOverrides = "{tune.overrides}";

// Literal text, then a placeholder unless `name` is empty.
struct Piece {
  std::string literal;
  std::string name;
  std::optional<std::string> flag;
};

// Just past the brace that closes the one at `open`.
size_t EndOfBraces(std::string_view text, size_t open) {
  int depth = 0;
  for (size_t i = open; i < text.size(); ++i) {
    if (text[i] == '{') ++depth;
    if (text[i] == '}' && --depth == 0) return i + 1;
  }
  return text.size();
}

std::vector<Piece> Split(std::string_view text) {
  std::vector<Piece> pieces(1);
  for (size_t i = 0; i < text.size();) {
    const std::string_view rest = text.substr(i);
    if (rest.starts_with("${")) {
      const size_t size = EndOfBraces(rest, 1);
      pieces.back().literal += rest.substr(0, size);
      i += size;
    } else if (rest.starts_with("{{") || rest.starts_with("}}")) {
      pieces.back().literal += rest[0];
      i += 2;
    } else if (rest[0] == '{' || rest[0] == '}') {
      const size_t close = rest.find('}');
      const size_t name_end = rest.find_first_of("?}");
      if (rest[0] == '}' || close == std::string_view::npos || name_end <= 1) {
        throw InputError(
            Quote(text) +
            " has a stray brace; write {{ or }} for a brace itself");
      }
      pieces.back().name = rest.substr(1, name_end - 1);
      if (name_end < close)
        pieces.back().flag = rest.substr(name_end + 1, close - name_end - 1);
      pieces.emplace_back();
      i += close + 1;
    } else {
      pieces.back().literal += text[i++];
    }
  }
  return pieces;
}

std::optional<Json> Lookup(const std::string& name,
                           const Substitutions& values) {
  if (name == "tune.trial_dir") return values.trial_dir;
  if (name == "tune.trial_id") return values.trial_id;
  if (name == "tune.trial_id_padded")
    return fmt::format("{:05}", values.trial_id);
  if (name == "tune.seed") return values.seed;
  if (name == "tune.checkpoint" && values.checkpoint) return *values.checkpoint;
  if (const Json* value = FindPath(*values.config, name)) return *value;
  return std::nullopt;
}

bool IsOn(const Json& value) {
  if (value.is_string()) return !value.get_ref<const std::string&>().empty();
  return AsNumber(value).value_or(value.empty() ? 0 : 1) != 0;
}

// Hydra reads commas, brackets and the like as syntax, and "1" as a number,
// unless they are quoted.
std::string HydraValue(const Json& value) {
  std::string text = FormatValue(value);
  if (!value.is_string()) return text;
  const bool plain = std::ranges::all_of(text, [](unsigned char c) {
    return std::isalnum(c) != 0 ||
           std::string_view("_-./").find(static_cast<char>(c)) !=
               std::string_view::npos;
  });
  const std::string lower = Lower(text);
  if (plain && !text.empty() && !ParseNumber(text) && lower != "true" &&
      lower != "false" && lower != "null") {
    return text;
  }
  // Backslashes are special only before a quote, the closing one included.
  std::string quoted = "'";
  size_t backslashes = 0;
  for (const char c : text) {
    if (c == '\'') quoted.append(backslashes + 1, '\\');
    backslashes = c == '\\' ? backslashes + 1 : 0;
    quoted += c;
  }
  return quoted.append(backslashes, '\\') + "'";
}

// Nested keys are joined by dots, as Hydra and most argument parsers expect.
void AppendParameters(const Json& object, const std::string& prefix, bool hydra,
                      Strings& arguments) {
  for (auto member = object.begin(); member != object.end(); ++member) {
    if (member->is_object() && !member->empty()) {
      AppendParameters(*member, prefix + member.key() + ".", hydra, arguments);
    } else {
      arguments.push_back(prefix + member.key() + "=" +
                          (hydra ? HydraValue(*member) : FormatValue(*member)));
    }
  }
}

}  // namespace

Strings PlaceholderPaths(std::string_view text, bool may_be_list) {
  if (may_be_list && (text == kArgs || text == kOverrides)) return {};
  const Strings own = {"tune.trial_dir", "tune.trial_id",
                       "tune.trial_id_padded", "tune.seed", "tune.checkpoint"};
  Strings paths;
  for (const Piece& piece : Split(text)) {
    const std::string& name = piece.name;
    if (name.empty() || std::ranges::find(own, name) != own.end()) continue;
    if (name == "tune.args" || name == "tune.overrides") {
      throw InputError(
          "{" + name +
          "} gives several arguments, so it must be a whole argument");
    }
    if (name.starts_with("tune.")) {
      throw InputError("unknown placeholder {" + name + "}" +
                       DidYouMean(name, own) + "; there are " + Join(own) +
                       ", tune.args and tune.overrides");
    }
    paths.push_back(name);
  }
  return paths;
}

std::optional<std::string> ExpandText(std::string_view text,
                                      const Substitutions& values) {
  std::string expanded;
  bool flag_is_off = false;
  for (const Piece& piece : Split(text)) {
    expanded += piece.literal;
    if (piece.name.empty()) continue;
    const std::optional<Json> value = Lookup(piece.name, values);
    if (!piece.flag) {
      if (!value) return std::nullopt;
      expanded += FormatValue(*value);
    } else if (value && IsOn(*value)) {
      expanded += *piece.flag;
    } else {
      flag_is_off = true;
    }
  }
  if (flag_is_off && expanded.empty()) return std::nullopt;
  return expanded;
}

Strings ExpandCommand(const Strings& command, const Substitutions& values) {
  Strings arguments;
  for (const std::string& text : command) {
    if (text == kArgs || text == kOverrides) {
      AppendParameters(*values.config, text == kArgs ? "--" : "",
                       text == kOverrides, arguments);
    } else if (auto argument = ExpandText(text, values)) {
      arguments.push_back(std::move(*argument));
    }
  }
  return arguments;
}

}  // namespace tune::internal
