#include "record/past_commands.h"

#include <variant>

#include "json/json.h"

namespace tune::internal {

Strings CommandIn(const Json& settings) {
  Strings words;
  const Json* command = FindPath(settings, "trainable/command");
  if (command == nullptr || !command->is_array()) return words;
  for (const Json& word : *command) words.push_back(FormatValue(word));
  return words;
}

std::map<TrialId, std::shared_ptr<const Strings>> ReadPastCommands(
    RecordReader& reader) {
  std::map<TrialId, std::shared_ptr<const Strings>> commands;
  auto present = std::make_shared<const Strings>();
  reader.ReadFacts(0, reader.LastId(), [&](double, Entry&& entry) {
    if (const auto* run = std::get_if<RunStarted>(&entry))
      present = std::make_shared<const Strings>(CommandIn(run->settings));
    if (const auto* attempt = std::get_if<AttemptStarted>(&entry))
      commands[attempt->trial] = present;
  });
  return commands;
}

}  // namespace tune::internal
