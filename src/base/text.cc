#include "base/text.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cctype>
#include <charconv>
#include <cmath>
#include <map>

namespace tune::internal {
namespace {

// Insertions, deletions, changes and swaps of neighbours each count as one.
size_t EditDistance(std::string_view a, std::string_view b) {
  std::vector<std::vector<size_t>> cost(a.size() + 1,
                                        std::vector<size_t>(b.size() + 1));
  for (size_t i = 0; i <= a.size(); ++i) {
    for (size_t j = 0; j <= b.size(); ++j) {
      if (i == 0 || j == 0) {
        cost[i][j] = i + j;
        continue;
      }
      cost[i][j] =
          std::min({cost[i - 1][j] + 1, cost[i][j - 1] + 1,
                    cost[i - 1][j - 1] + (a[i - 1] == b[j - 1] ? 0 : 1)});
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1]) {
        cost[i][j] = std::min(cost[i][j], cost[i - 2][j - 2] + 1);
      }
    }
  }
  return cost[a.size()][b.size()];
}

template <typename T>
std::optional<Json> ParseAs(std::string_view text) {
  T value{};
  const char* end = text.data() + text.size();
  const auto parsed = std::from_chars(text.data(), end, value);
  if (parsed.ec != std::errc() || parsed.ptr != end) return std::nullopt;
  return Json(value);
}

}  // namespace

std::string Lower(std::string_view text) {
  std::string lower(text);
  for (char& c : lower) {
    if (c >= 'A' && c <= 'Z') c = static_cast<char>(c - 'A' + 'a');
  }
  return lower;
}

std::string Join(const Strings& words, std::string_view separator) {
  return fmt::format("{}", fmt::join(words, separator));
}

std::optional<std::string> Nearest(std::string_view word,
                                   const Strings& candidates) {
  constexpr size_t kLongestWord = 200;
  if (word.size() > kLongestWord) return std::nullopt;
  std::optional<std::string> nearest;
  size_t least = word.size() < 6 ? 2 : 3;
  for (const std::string& candidate : candidates) {
    if (candidate.size() > kLongestWord) continue;
    const size_t distance = EditDistance(Lower(word), Lower(candidate));
    if (distance < least) {
      least = distance;
      nearest = candidate;
    }
  }
  return nearest;
}

std::string DidYouMean(std::string_view word, const Strings& candidates) {
  auto nearest = Nearest(word, candidates);
  if (!nearest && word.size() >= 4) {
    const auto longer = std::ranges::find_if(candidates, [&](const auto& name) {
      return name.find(word) != std::string::npos;
    });
    if (longer != candidates.end()) nearest = *longer;
  }
  return nearest ? " (did you mean " + Quote(*nearest) + "?)" : "";
}

std::optional<Json> ParseNumber(std::string_view text) {
  if (text.starts_with('+') && !text.starts_with("+-")) text.remove_prefix(1);
  if (auto number = ParseAs<int64_t>(text)) return number;
  if (auto number = ParseAs<uint64_t>(text)) return number;
  return ParseAs<double>(text);
}

double Tidy(double value, int digits) {
  if (value == std::floor(value) || std::isnan(value)) return value;
  return ParseNumber(fmt::format("{:.{}g}", value, digits))
      .value_or(value)
      .get<double>();
}

double StepFrom(double origin, double step, int64_t count) {
  const double sum = origin + static_cast<double>(count) * step;
  if (std::abs(origin) <= std::abs(sum)) return Tidy(sum);
  // The digits that cancel leave noise in their place.
  const double digits = 15 - std::ceil(std::log10(std::abs(origin / sum)));
  return digits < 1 ? 0 : Tidy(sum, static_cast<int>(digits));
}

std::optional<double> ParseDuration(std::string_view text) {
  static const std::map<std::string_view, double> kUnits = {
      {"ms", 1e-3}, {"s", 1},    {"m", 60},
      {"min", 60},  {"h", 3600}, {"d", 86400}};
  std::string compact = Lower(text);
  std::erase(compact, ' ');
  double seconds = 0;
  text = compact;
  do {
    constexpr const char* kDigits = "0123456789.";
    const size_t start = std::min(text.find_first_not_of(kDigits), text.size());
    const size_t end =
        std::min(text.find_first_of(kDigits, start), text.size());
    const auto amount = ParseNumber(text.substr(0, start));
    const auto unit = kUnits.find(text.substr(start, end - start));
    if (!amount || unit == kUnits.end()) return std::nullopt;
    seconds += amount->get<double>() * unit->second;
    text.remove_prefix(end);
  } while (!text.empty());
  return Tidy(seconds);
}

std::string FormatNumber(double number) {
  if (std::isnan(number)) return "NaN";
  if (std::isinf(number)) return number > 0 ? "Infinity" : "-Infinity";
  return fmt::format("{}", number);
}

std::string FormatValue(const Json& value) {
  if (value.is_string()) return value.get<std::string>();
  if (value.is_number_float()) {
    const std::string text = FormatNumber(value.get<double>());
    const bool looks_whole =
        text.find_first_not_of("-0123456789") == std::string::npos;
    return looks_whole ? text + ".0" : text;
  }
  if (!value.is_array()) return Dump(value);
  Strings items;
  for (const Json& item : value) {
    items.push_back(item.is_string() ? Dump(item) : FormatValue(item));
  }
  return "[" + Join(items, ",") + "]";
}

std::string Quote(const Json& value) {
  constexpr size_t kLongest = 120;
  std::string text = Dump(value);
  if (text.size() <= kLongest) return text;
  size_t end = kLongest;
  while ((text[end] & 0xC0) == 0x80) --end;  // Inside a UTF-8 character.
  return text.substr(0, end) + "...";
}

std::string FormatDuration(double seconds) {
  if (seconds < 60) return fmt::format("{:.1f}s", seconds);
  const auto whole = static_cast<int64_t>(std::min(seconds, 1e12));
  if (whole < 3600) return fmt::format("{}m{:02}s", whole / 60, whole % 60);
  return fmt::format("{}h{:02}m", whole / 3600, whole / 60 % 60);
}

std::string Count(int64_t number, std::string_view noun) {
  return fmt::format("{} {}{}", number, noun, number == 1 ? "" : "s");
}

std::string FirstLine(std::string_view text) {
  return std::string(text.substr(0, text.find('\n')));
}

std::string ShellWord(const std::string& word) {
  const auto is_plain = [](unsigned char letter) {
    return std::isalnum(letter) != 0 ||
           std::string_view("_-+=/.,:@%").find(static_cast<char>(letter)) !=
               std::string_view::npos;
  };
  if (!word.empty() && std::ranges::all_of(word, is_plain)) return word;
  std::string quoted = "'";
  for (const char letter : word)
    quoted += letter == '\'' ? R"('\'')" : std::string(1, letter);
  return quoted + "'";
}

std::string Printable(std::string_view text, bool keep_lines) {
  std::string shown;
  for (size_t i = 0; i < text.size(); ++i) {
    const auto c = static_cast<unsigned char>(text[i]);
    // U+0080 to U+009F are controls too.
    const bool wide_control =
        c == 0xC2 && i + 1 < text.size() && (text[i + 1] & 0xE0) == 0x80;
    if (wide_control) {
      shown += fmt::format("\\x{:02x}", static_cast<unsigned char>(text[++i]));
    } else if ((c >= 0x20 && c != 0x7F) ||
               (keep_lines && (c == '\n' || c == '\t'))) {
      shown += text[i];
    } else {
      shown += c == '\n' ? "\\n" : fmt::format("\\x{:02x}", c);
    }
  }
  return shown;
}

}  // namespace tune::internal
