// JSON as tunectl writes it. The trial side uses this, so it depends on
// nlohmann/json alone.
#ifndef TUNE_JSON_JSON_H_
#define TUNE_JSON_JSON_H_

#include <nlohmann/json.hpp>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace tune::internal {

using Json = nlohmann::json;

// Walks over JSON recurse, so input nested deeper than this is refused.
inline constexpr int kMaxNesting = 64;

// Always valid JSON: non-finite numbers become "NaN", "Infinity" and
// "-Infinity", and bytes that are not UTF-8 become U+FFFD.
std::string Dump(const Json& value, int indent = -1);

// Throws Json::exception unless `text` is JSON.
Json Parse(std::string_view text);

// Parse, with the three strings that Dump writes turned back into numbers.
Json ParseWithNonFinite(std::string_view text);

// Whether brackets outside strings nest deeper than kMaxNesting.
bool NestsTooDeep(std::string_view text);

// The value of a number, a boolean or one of Dump's three strings.
std::optional<double> AsNumber(const Json& value);

// The value at `path`, where "/" goes into an object or a list; or null.
const Json* FindPath(const Json& root, std::string_view path);

// The leaves of nested objects under keys joined by "/". Lists stay whole. The
// pointers point into `object`.
std::vector<std::pair<std::string, const Json*>> Flatten(const Json& object);

}  // namespace tune::internal

#endif  // TUNE_JSON_JSON_H_
