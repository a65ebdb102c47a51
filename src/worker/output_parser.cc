#include "worker/output_parser.h"

#include <re2/re2.h>

#include <optional>

#include "base/text.h"
#include "worker/metrics_file.h"

namespace tune::internal {
namespace {

Json ValueOfMatch(std::string text) {
  if (auto number = ParseNumber(text)) return *number;
  // A pattern for numbers also takes the full stop of a sentence.
  if (text.ends_with('.')) {
    if (auto number = ParseNumber(text.substr(0, text.size() - 1)))
      return *number;
  }
  return text;
}

// Without the codes that give a terminal's colours, or clear its line.
std::string WithoutColours(std::string_view text) {
  static const RE2 kCode(R"(\x1b\[[\d;:]*[mK])", RE2::Latin1);
  std::string plain(text);
  if (plain.find('\x1b') != std::string::npos)
    RE2::GlobalReplace(&plain, kCode, "");
  return plain;
}

// Whether it has a bar, or a count such as 3/20 of something other than epochs.
bool ShowsProgress(std::string text) {
  static const RE2 kEpochs(R"((?i)epoch\W*\d+ */ *\d+)");
  static const RE2 kProgress(R"(\d */ *\d|% *[|\[]|\[[=#]|[█━])");
  RE2::GlobalReplace(&text, kEpochs, "");
  return RE2::PartialMatch(text, kProgress);
}

}  // namespace

OutputParser::OutputParser(const wire::Experiment& experiment)
    : reads_json_(experiment.reading().json()),
      has_steps_(!experiment.reading().step_key().empty()),
      results_(experiment) {
  for (const wire::NamedText& pattern : experiment.stdout_metrics()) {
    patterns_.emplace_back(pattern.name(),
                           std::make_shared<const RE2>(pattern.text()));
  }
}

void OutputParser::Add(bool is_stderr, std::string_view text) {
  constexpr size_t kLongestLine = 1 << 20;
  std::string& line = lines_[is_stderr ? 1 : 0].text;
  while (true) {
    const size_t end = text.find_first_of("\r\n");
    if (line.size() < kLongestLine) line += text.substr(0, end);
    if (end == std::string_view::npos) return;
    ReadText(is_stderr, text[end] == '\n');
    text.remove_prefix(end + 1);
  }
}

void OutputParser::Finish() {
  for (const bool is_stderr : {false, true}) ReadText(is_stderr, true);
  results_.Finish();
}

Json OutputParser::ValuesIn(std::string_view text, bool is_stderr) const {
  Json values = Json::object();
  if (text.empty()) return values;
  const std::string plain = WithoutColours(text);
  if (reads_json_ && !is_stderr) return ReadJsonLine(plain).value_or(values);
  for (const auto& [name, pattern] : patterns_) {
    std::string match;
    // A pattern may spell the codes out.
    if (RE2::PartialMatch(plain, *pattern, &match) ||
        (plain.size() < text.size() &&
         RE2::PartialMatch({text.data(), text.size()}, *pattern, &match))) {
      values[name] = ValueOfMatch(std::move(match));
    }
  }
  return values;
}

void OutputParser::ReadText(bool is_stderr, bool ends_line) {
  Line& line = lines_[is_stderr ? 1 : 0];
  std::string text = std::exchange(line.text, {});
  // A bar below another is drawn so: \n, \r, its text, and up a line again.
  constexpr std::string_view kCursorUp = "\x1b[A";
  while (text.ends_with(kCursorUp)) {
    text.resize(text.size() - kCursorUp.size());
    ends_line = false;
  }
  // Keras goes back with backspaces as well.
  text.erase(text.find_last_not_of('\b') + 1);
  const Json values = ValuesIn(text, is_stderr);
  // Steps say where a result ends, whatever the lines do.
  if (has_steps_ || reads_json_) return results_.Add(values);

  // A bar that is still drawn goes with a result on the other stream.
  Line& other = lines_[is_stderr ? 0 : 1];
  if (values.contains(results_.closing_name()) &&
      !other.drawn.contains(results_.closing_name())) {
    results_.Add(std::exchange(other.drawn, Json::object()));
  }
  line.drawn.update(values);
  // Some programs end each result with \r, but none begins its line with one.
  line.is_redrawn =
      !ends_line && (line.is_redrawn || text.empty() ||
                     (!values.empty() && ShowsProgress(WithoutColours(text))));
  const bool is_wiped =
      !text.empty() && text.find_first_not_of(' ') == std::string::npos;
  if (!line.is_redrawn || is_wiped)
    results_.Add(std::exchange(line.drawn, Json::object()));
}

}  // namespace tune::internal
