#include "spec/python_literal.h"

#include <re2/re2.h>

#include <map>

#include "spec/lenient_json.h"

namespace tune::internal {

std::optional<Json> ParsePythonLiteral(const std::string& text) {
  if (text.find_first_of("[({") != 0) return std::nullopt;
  static const RE2 kToken(
      R"((?s)("(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|-?[\w.]+|.))", RE2::Latin1);
  static const std::map<std::string, std::string> kInJson = {
      {"True", "true"},
      {"False", "false"},
      {"None", "null"},
      {"nan", "\"NaN\""},
      {"inf", "\"Infinity\""},
      {"-inf", "\"-Infinity\""},
      {"(", "["},
      {")", "]"}};
  std::string json;
  re2::StringPiece rest(text);
  for (std::string token; RE2::Consume(&rest, kToken, &token);) {
    if (const auto word = kInJson.find(token); word != kInJson.end()) {
      json += word->second;
    } else if (token.size() > 1 && token.starts_with('\'')) {
      // Of the escapes, only those of quotes and backslashes are undone.
      static const RE2 kEscape(R"(\\(['\\]))", RE2::Latin1);
      RE2::GlobalReplace(&token, kEscape, R"(\1)");
      json += Dump(token.substr(1, token.size() - 2));
    } else {
      json += token;
    }
  }
  if (NestsTooDeep(json)) return std::nullopt;
  Json value = Json::parse(ToStrictJson(json), nullptr, false);
  if (value.is_discarded()) return std::nullopt;
  return value;
}

}  // namespace tune::internal
