#include "spec/probe.h"

#include <fmt/format.h>

#include "trial/registry.h"

namespace tune::internal {

Probe::Probe(const ProgramLine& line)
    : process_(
          loop_, line,
          {.keeper = RequireTool("tune-keeper"), .input = input_.read.get()},
          {.started = [](pid_t /*pid*/) {},
           .output = [this](
                         bool is_stderr,
                         std::string_view text) { OnOutput(is_stderr, text); },
           .ended = [] {}}) {
  input_.read = Fd();
}

void Probe::OnOutput(bool is_stderr, std::string_view text) {
  if (is_stderr) return stderr_tail_.Add(text);
  constexpr size_t kLongestLine = 1 << 20;
  for (const char letter : text) {
    if (letter != '\n') {
      if (line_.size() < kLongestLine) line_ += letter;
      continue;
    }
    if (line_.starts_with(kProbeMarker))
      answers_.push_back(line_.substr(kProbeMarker.size()));
    line_.clear();
  }
}

Json Probe::NextAnswer() {
  // Large frameworks take long to load from a cold network disk.
  constexpr int kPatience = 120;
  bool late = false;
  const auto timer = loop_.After(kPatience, [&] { late = true; });
  while (answers_.empty() && !late && !process_.ended()) loop_.Turn();
  if (answers_.empty()) {
    throw Error(stderr_tail_.After(
        late ? fmt::format("it gave no answer within {} s", kPatience)
             : "its process " + process_.Fate()));
  }
  const std::string text = std::move(answers_.front());
  answers_.pop_front();
  Json answer = NestsTooDeep(text) ? Json() : Json::parse(text, nullptr, false);
  if (!answer.is_object()) throw Error("its answer is no JSON object");
  return answer;
}

PlacementGroup Probe::AskForRequest(const Json& config) try {
  try {
    WriteAll(input_.write.get(), Dump(config) + '\n', "a probe");
  } catch (const SystemError&) {
    // It has ended, and NextAnswer says how.
  }
  Json answer = NextAnswer();
  if (answer.contains("error")) throw Error(FormatValue(answer["error"]));
  return ReadPlacementGroup(Field(answer["resources"], "resources"));
} catch (const Error& error) {
  throw Error("the trainable could not compute its request for " +
              Quote(config) + ": " + error.what());
}

}  // namespace tune::internal
