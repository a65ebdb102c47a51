#include "files/layout.h"

#include <fmt/format.h>

#include <charconv>
#include <regex>

namespace tune::internal {

std::string TrialNumber(TrialId trial) { return fmt::format("{:05}", trial); }

Path TrialDir(const Path& experiment, TrialId trial) {
  return experiment / "trials" / TrialNumber(trial);
}

Path CheckpointDir(const Path& experiment, CheckpointId id) {
  return TrialDir(experiment, id.trial) /
         fmt::format("checkpoint_{:06}", id.index);
}

std::optional<int64_t> CheckpointIndex(const std::string& name) {
  constexpr std::string_view kStem = "checkpoint_";
  if (!name.starts_with(kStem)) return std::nullopt;
  int64_t index = 0;
  std::from_chars(name.data() + kStem.size(), name.data() + name.size(), index);
  if (name != CheckpointDir("", {0, index}).filename()) return std::nullopt;
  return index;
}

Path WorkDir(const Path& experiment) { return experiment / ".work"; }

bool IsTrialsOwn(const std::string& name) {
  static const std::regex kLog(R"(std(out|err)\.log(\.rank\d+)?(\.1)?)");
  return name != "params.json" && name != "result.json" &&
         name != "progress.csv" && name != "error.txt" &&
         !(name.starts_with("std") && std::regex_match(name, kLog)) &&
         !name.ends_with(kEventsSuffix) && !name.ends_with(kDraftSuffix) &&
         !CheckpointIndex(name);
}

}  // namespace tune::internal
