// Writes an import as YAML that versions 1.1 and 1.2 read alike. yaml-cpp's
// emitter would leave "no" and "1e-3" without their quotes.
#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <cmath>
#include <sstream>
#include <string>
#include <utility>

#include "import/import.h"

namespace tune::internal {
namespace {

constexpr size_t kYamlWidth = 100;

std::string YamlText(const std::string& text) {
  static const RE2 kPlain(R"([A-Za-z_/][\w./-]*)");
  static const RE2 kReserved("(?i)true|false|null|yes|no|on|off");
  if (RE2::FullMatch(text, kPlain) && !RE2::FullMatch(text, kReserved))
    return text;
  // Single quotes spare a pattern's backslashes.
  if (text.find('\\') != std::string::npos &&
      text.find('\'') == std::string::npos && Printable(text) == text)
    return '\'' + text + '\'';
  return Dump(text);
}

std::string YamlReal(double number) {
  if (std::isnan(number)) return ".nan";
  if (std::isinf(number)) return number > 0 ? ".inf" : "-.inf";
  std::string text = FormatValue(number);
  if (text.find('.') == std::string::npos) text.insert(text.find('e'), ".0");
  return text;
}

// In the order in which people write them.
Strings KeysInOrder(const Json& object, bool is_top) {
  static const Strings kTop = {"trainable",   "env",      "metric",   "mode",
                               "scope",       "goal",     "searcher", "seed",
                               "num_samples", "scheduler"};
  static const Strings kInner = {"type",       "_name", "choice",   "uniform",
                                 "loguniform", "randn", "quniform", "qrandint",
                                 "beta",       "round"};
  const Strings& leading = is_top ? kTop : kInner;
  Strings keys;
  for (const auto& [key, value] : object.items()) keys.push_back(key);
  std::ranges::stable_sort(keys, {}, [&](const std::string& key) {
    return std::ranges::find(leading, key) - leading.begin() +
           (is_top && key == "config" ? 1 : 0);
  });
  return keys;
}

std::string FlowYaml(const Json& value) {
  if (value.is_string()) return YamlText(value.get<std::string>());
  if (value.is_number_float()) return YamlReal(value.get<double>());
  if (!value.is_structured()) return Dump(value);
  Strings parts;
  if (value.is_array()) {
    for (const Json& item : value) parts.push_back(FlowYaml(item));
    return '[' + Join(parts) + ']';
  }
  for (const std::string& key : KeysInOrder(value, false))
    parts.push_back(YamlText(key) + ": " + FlowYaml(value[key]));
  return '{' + Join(parts) + '}';
}

// Appends `value` after `lead`, such as "  lr:": on that line if it fits.
void AddYaml(const std::string& lead, const Json& value, std::string& yaml) {
  const std::string line = lead + ' ' + FlowYaml(value);
  const bool is_section = lead == "config:" || lead == "trainable:";
  if (!value.is_structured() || value.empty() ||
      (line.size() <= kYamlWidth && !is_section)) {
    yaml += line + '\n';
    return;
  }
  yaml += lead + '\n';
  const std::string indent(lead.find_first_not_of(' ') + 2, ' ');
  if (value.is_array()) {
    for (const Json& item : value) AddYaml(indent + '-', item, yaml);
    return;
  }
  for (const std::string& key : KeysInOrder(value, false))
    AddYaml(indent + YamlText(key) + ':', value[key], yaml);
}

void AddComments(const char* heading, const Strings& sentences,
                 std::string& yaml) {
  if (!sentences.empty()) yaml += fmt::format("#\n# {}:\n", heading);
  for (const std::string& sentence : sentences) {
    // A line of code to copy stays whole.
    const size_t code =
        std::min(sentence.find("import tunectl;"), sentence.size());
    std::istringstream words(Printable(sentence.substr(0, code)));
    std::string line = "# -";
    for (std::string word; words >> word; line += ' ' + word) {
      if (line.size() > 3 && line.size() + word.size() >= kYamlWidth)
        yaml += std::exchange(line, "#  ") + '\n';
    }
    yaml += line + '\n';
    if (code < sentence.size())
      yaml += "#     " + Printable(sentence.substr(code)) + '\n';
  }
}

}  // namespace

std::string WriteYaml(const Imported& imported) {
  std::string yaml = fmt::format("# Imported from {}.\n", imported.source);
  AddComments("Still needed", imported.needed, yaml);
  AddComments("Changed", imported.changed, yaml);
  AddComments("Dropped", imported.dropped, yaml);
  yaml += '\n';
  for (const std::string& key : KeysInOrder(imported.settings, true))
    AddYaml(key + ':', imported.settings[key], yaml);
  return yaml;
}

}  // namespace tune::internal
