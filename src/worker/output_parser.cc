#include "worker/output_parser.h"

#include <re2/re2.h>

#include "base/text.h"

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

}  // namespace

OutputParser::OutputParser(const wire::Experiment& experiment) {
  for (const wire::NamedText& pattern : experiment.stdout_metrics()) {
    patterns_.emplace_back(pattern.name(),
                           std::make_shared<const RE2>(pattern.text()));
    if (pattern.name() == experiment.metric()) closing_name_ = pattern.name();
  }
}

void OutputParser::Add(bool is_stderr, std::string_view text) {
  constexpr size_t kLongestLine = 1 << 20;
  std::string& line = lines_[is_stderr ? 1 : 0];
  while (true) {
    const size_t end = text.find_first_of("\r\n");
    if (line.size() < kLongestLine) line += text.substr(0, end);
    if (end == std::string_view::npos) return;
    ReadLine(line);
    text.remove_prefix(end + 1);
  }
}

void OutputParser::Finish() {
  for (std::string& line : lines_) ReadLine(line);
}

void OutputParser::ReadLine(std::string& line) {
  bool complete = false;
  for (const auto& [name, pattern] : patterns_) {
    std::string match;
    if (line.empty() || !RE2::PartialMatch(line, *pattern, &match)) continue;
    gathered_[name] = ValueOfMatch(std::move(match));
    complete |= closing_name_.empty() || name == closing_name_;
  }
  if (complete) results_.push_back(std::exchange(gathered_, Json::object()));
  line.clear();
}

std::optional<Json> OutputParser::Take() {
  if (results_.empty()) return std::nullopt;
  Json result = std::move(results_.front());
  results_.pop_front();
  return result;
}

}  // namespace tune::internal
