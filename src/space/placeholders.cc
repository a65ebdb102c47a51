#include "space/placeholders.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <utility>
#include <vector>

#include "base/error.h"
#include "space/value_text.h"

namespace tune::internal {
namespace {

// The placeholders that give arguments for all parameters.
constexpr std::string_view kArgs = "tune.args";
constexpr std::string_view kArgparse = "tune.argparse";
constexpr std::string_view kOverrides = "tune.overrides";
constexpr std::array kArgumentLists = {kArgs, kArgparse, kOverrides};

// Literal text, then a placeholder unless `name` is empty.
struct Piece {
  // As in {x}, {!x?...}, {x:python} and {x...}.
  enum class Form { kPlain, kNegated, kPython, kSpread };

  std::string literal;
  std::string name;
  std::optional<std::string> flag;
  Form form = Form::kPlain;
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

// Split, with each form's mark taken off the name. A parameter may have such a
// mark in its own name.
std::vector<Piece> SplitForms(
    std::string_view text,
    const std::function<bool(const std::string&)>& is_parameter) {
  std::vector<Piece> pieces = Split(text);
  for (Piece& piece : pieces) {
    std::string& name = piece.name;
    const auto take_suffix = [&](std::string_view suffix) {
      const bool has = name.size() > suffix.size() && name.ends_with(suffix);
      if (has) name.resize(name.size() - suffix.size());
      return has;
    };
    if (name.size() < 2 || (is_parameter && is_parameter(name))) continue;
    if (piece.flag) {
      if (!name.starts_with('!')) continue;
      name.erase(0, 1);
      piece.form = Piece::Form::kNegated;
    } else if (take_suffix(":python")) {
      piece.form = Piece::Form::kPython;
    } else if (take_suffix("...")) {
      piece.form = Piece::Form::kSpread;
    }
  }
  return pieces;
}

std::vector<Piece> SplitFor(std::string_view text, const Json& config) {
  return SplitForms(text, [&](const std::string& name) {
    return FindPath(config, name) != nullptr;
  });
}

bool IsArgumentList(std::string_view name) {
  return std::ranges::find(kArgumentLists, name) != kArgumentLists.end();
}

bool IsOnePlaceholder(const std::vector<Piece>& pieces) {
  return pieces.size() == 2 && pieces[0].literal.empty() && !pieces[0].flag &&
         pieces[1].literal.empty();
}

std::optional<Json> Lookup(const std::string& name,
                           const Substitutions& values) {
  if (name == "tune.trial_dir") return values.trial_dir;
  if (name == "tune.trial_id") return values.trial_id;
  if (name == "tune.trial_id_padded")
    return fmt::format("{:05}", values.trial_id);
  if (name == "tune.seed") return values.seed;
  if (name == "tune.repeat") return values.repeat;
  if (name == "tune.config") return Dump(*values.config);
  if (name == "tune.budget")
    return values.budget ? Json(*values.budget) : Json("{tune.budget}");
  if (name == "tune.checkpoint" && values.checkpoint) return *values.checkpoint;
  if (const Json* value = FindPath(*values.config, name)) return *value;
  return std::nullopt;
}

bool IsOn(const Json& value) {
  if (value.is_string()) return !value.get_ref<const std::string&>().empty();
  return AsNumber(value).value_or(value.empty() ? 0 : 1) != 0;
}

// Anything but a list is its own one item.
void AppendItems(const Json& value, Strings& arguments) {
  if (!value.is_array()) return arguments.push_back(FormatValue(value));
  for (const Json& item : value) arguments.push_back(FormatValue(item));
}

// Nested keys are joined by dots, as Hydra and most argument parsers expect.
void AppendParameters(const Json& object, const std::string& prefix,
                      std::string_view style, Strings& arguments) {
  for (const auto& [name, value] : object.items()) {
    const std::string key = prefix + name;
    if (value.is_object() && !value.empty()) {
      AppendParameters(value, key + ".", style, arguments);
    } else if (style == kOverrides) {
      arguments.push_back(key + "=" + HydraText(value));
    } else if (style == kArgs ||
               !(value.is_boolean() || value.is_null() || value.is_array())) {
      arguments.push_back("--" + key + "=" + FormatValue(value));
    } else if (value == true || value.is_array()) {
      arguments.push_back("--" + key);
      if (value.is_array()) AppendItems(value, arguments);
    }
  }
}

// Such as --momentum, which the next argument may be the value of.
bool IsBareFlag(const std::string& text) {
  return text.starts_with('-') && text.find_first_not_of('-') < text.size() &&
         text.find_first_of("={ ") == std::string::npos && !ParseNumber(text);
}

// Not a flag itself, nor a key with its value.
bool IsBareValue(const std::vector<Piece>& pieces) {
  return !pieces[0].literal.starts_with('-') &&
         std::ranges::none_of(pieces, [](const Piece& piece) {
           return piece.flag || piece.literal.find('=') != std::string::npos;
         });
}

}  // namespace

Strings PlaceholderPaths(
    std::string_view text, bool may_be_list,
    const std::function<bool(const std::string&)>& is_parameter) {
  const Strings own = {"tune.trial_dir",       "tune.trial_id",
                       "tune.trial_id_padded", "tune.seed",
                       "tune.repeat",          "tune.checkpoint",
                       "tune.config",          "tune.budget"};
  const std::vector<Piece> pieces = SplitForms(text, is_parameter);
  Strings paths;
  for (const Piece& piece : pieces) {
    const std::string& name = piece.name;
    const bool is_list =
        IsArgumentList(name) && piece.form == Piece::Form::kPlain;
    if ((is_list || piece.form == Piece::Form::kSpread) &&
        !(may_be_list && IsOnePlaceholder(pieces))) {
      throw InputError(fmt::format(
          "{{{}{}}} gives several arguments, so it must be a whole argument",
          name, is_list ? "" : "..."));
    }
    if (name.empty() || is_list || std::ranges::find(own, name) != own.end())
      continue;
    if (name.starts_with("tune.")) {
      throw InputError("unknown placeholder {" + name + "}" +
                       DidYouMean(name, own) + "; there are " + Join(own) +
                       ", tune.args, tune.argparse and tune.overrides");
    }
    paths.push_back(name);
  }
  return paths;
}

bool HasPlaceholder(std::string_view text, std::string_view name) {
  const std::vector<Piece> pieces = SplitForms(text, nullptr);
  return std::ranges::find(pieces, name, &Piece::name) != pieces.end();
}

std::optional<std::string> ExpandText(std::string_view text,
                                      const Substitutions& values) {
  std::string expanded;
  bool flag_is_off = false;
  for (const Piece& piece : SplitFor(text, *values.config)) {
    expanded += piece.literal;
    if (piece.name.empty()) continue;
    const std::optional<Json> value = Lookup(piece.name, values);
    if (!piece.flag) {
      if (!value) return std::nullopt;
      expanded += piece.form == Piece::Form::kPython ? PythonText(*value)
                                                     : FormatValue(*value);
    } else if (value && IsOn(*value) != (piece.form == Piece::Form::kNegated)) {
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
  bool follows_flag = false;
  for (const std::string& text : command) {
    const std::vector<Piece> pieces = SplitFor(text, *values.config);
    bool is_dropped = false;
    if (IsArgumentList(pieces[0].name)) {
      AppendParameters(*values.config, "", pieces[0].name, arguments);
    } else if (pieces[0].form == Piece::Form::kSpread) {
      const Json value = Lookup(pieces[0].name, values).value_or(Json());
      is_dropped = value.is_null();
      if (!is_dropped) AppendItems(value, arguments);
    } else if (auto argument = ExpandText(text, values)) {
      arguments.push_back(std::move(*argument));
    } else {
      is_dropped = IsBareValue(pieces);
    }
    if (is_dropped && follows_flag) arguments.pop_back();
    follows_flag = IsBareFlag(text);
  }
  return arguments;
}

}  // namespace tune::internal
