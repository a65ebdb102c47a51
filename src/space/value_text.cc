#include "space/value_text.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <cmath>
#include <string_view>

#include "base/text.h"

namespace tune::internal {
namespace {

// Python and Hydra write lists and objects alike, but for the separators.
template <typename Key, typename Item>
std::string ContainerText(const Json& value, const char* comma, Key key,
                          Item item) {
  Strings items;
  for (const auto& [name, member] : value.items())
    items.push_back((value.is_object() ? key(name) : "") + item(member));
  return value.is_object() ? "{" + Join(items, comma) + "}"
                           : "[" + Join(items, comma) + "]";
}

// Both write nan and inf.
std::string ScalarText(const Json& value) {
  const bool is_finite =
      !value.is_number_float() || std::isfinite(value.get<double>());
  return is_finite ? FormatValue(value)
                   : fmt::format("{}", value.get<double>());
}

// Backslashes are special only before a quote, the closing one included.
std::string HydraQuoted(const std::string& text, char quote) {
  std::string quoted(1, quote);
  size_t backslashes = 0;
  for (const char c : text) {
    if (c == quote) quoted.append(backslashes + 1, '\\');
    backslashes = c == '\\' ? backslashes + 1 : 0;
    quoted += c;
  }
  return quoted.append(backslashes, '\\') + quote;
}

// Hydra takes no quotes around a key.
std::string HydraKey(const std::string& name) {
  std::string key;
  for (const char c : name) {
    if (std::string_view("\\()[]{}:=, \t").find(c) != std::string_view::npos)
      key += '\\';
    key += c;
  }
  return key + ':';
}

std::string HydraItem(const Json& value) {
  if (value.is_string()) return HydraQuoted(value, '"');
  return value.is_structured() ? ContainerText(value, ",", HydraKey, HydraItem)
                               : ScalarText(value);
}

std::string PythonQuoted(const std::string& text) {
  const auto has = [&](char c) { return text.find(c) != std::string::npos; };
  const char quote = has('\'') && !has('"') ? '"' : '\'';
  std::string quoted(1, quote);
  for (const char c : text) {
    if (const size_t at = std::string_view("\t\n\r").find(c);
        at != std::string_view::npos) {
      quoted += {'\\', "tnr"[at]};
    } else if (std::iscntrl(static_cast<unsigned char>(c)) != 0) {
      quoted += fmt::format("\\x{:02x}", static_cast<int>(c));
    } else {
      quoted.append(c == quote || c == '\\' ? 1 : 0, '\\') += c;
    }
  }
  return quoted + quote;
}

std::string PythonItem(const Json& value) {
  if (value.is_null()) return "None";
  if (value.is_boolean()) return value == true ? "True" : "False";
  if (value.is_string()) return PythonQuoted(value);
  const auto key = [](const std::string& name) {
    return PythonQuoted(name) + ": ";
  };
  return value.is_structured() ? ContainerText(value, ", ", key, PythonItem)
                               : ScalarText(value);
}

}  // namespace

// Hydra reads commas, brackets and the like as syntax, and 1 or 2024_01 as a
// number, unless they are quoted.
std::string HydraText(const Json& value) {
  if (!value.is_string()) return HydraItem(value);
  const auto& text = value.get_ref<const std::string&>();
  const bool is_word = std::ranges::all_of(text, [](unsigned char c) {
    return std::isalnum(c) != 0 || c == '_' || c == '-' || c == '.' || c == '/';
  });
  const std::string lower = Lower(text);
  const bool may_be_number =
      ParseNumber(text) ||
      lower.find_first_not_of("0123456789_-.e") == std::string::npos;
  const bool is_plain = is_word && !may_be_number && lower != "true" &&
                        lower != "false" && lower != "null";
  return is_plain ? text : HydraQuoted(text, '\'');
}

std::string PythonText(const Json& value) {
  return value.is_string() ? value.get<std::string>() : PythonItem(value);
}

}  // namespace tune::internal
