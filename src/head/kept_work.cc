#include "head/kept_work.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstdint>
#include <filesystem>
#include <map>
#include <set>
#include <system_error>

#include "analysis/kept_trials.h"
#include "record/format.h"
#include "record/reader.h"

namespace tune::internal {

OwnExperiment OwnExperiment::In(const Path& dir) {
  if (!exists(RecordPath(dir))) return {dir, ""};
  return {dir, RecordReader(dir).Note("uuid").get<std::string>()};
}

KeptWork::KeptWork(const wire::Hello& hello,
                   const std::vector<OwnExperiment>& own)
    : node_(hello.name()), kept_until_(hello.rejoin().kept_until()) {
  const wire::Rejoin& rejoin = hello.rejoin();
  std::set<int64_t> kept;
  for (const wire::Recap& recap : rejoin.recaps())
    kept.insert(recap.attempt().experiment());
  const std::map<int64_t, std::string> dirs(rejoin.dirs().begin(),
                                            rejoin.dirs().end());
  for (const auto& [id, dir] : dirs) {
    last_run_.push_back(dir);
    const auto uuid = rejoin.experiments().find(id);
    if (!kept.contains(id) || uuid == rejoin.experiments().end()) continue;
    if (std::ranges::count(own, uuid->second, &OwnExperiment::uuid) > 0) {
      has_own_ = true;
      continue;
    }
    others_.push_back(dir);
    // Not if the user has deleted it, perhaps to begin it anew.
    std::error_code unreadable;
    others_can_resume_ |=
        std::filesystem::exists(RecordPath(dir), unreadable) &&
        std::ranges::count(own, Path(dir), &OwnExperiment::dir) == 0;
  }
}

std::string KeptWork::TellOfWait() const {
  return fmt::format(
      "node {} keeps trials of {} until {}, and joins this run only then. To "
      "free it sooner, end this run, resume that experiment and use `tunectl "
      "stop`. Restarting the worker frees it too, but loses what they have "
      "made without a head",
      node_, Join(others_), FormatDeadline(kept_until_));
}

std::string KeptWork::TellOfRefusal() const {
  return fmt::format(
      "node {} keeps trials of a run of {}, which this run would end. Run the "
      "same experiments together and in the same order. "
      "`tunectl stop` then stops any one of them",
      node_, Join(last_run_));
}

std::string KeptWork::TellOfLoss() const {
  return fmt::format(
      "node {} gives up the trials of {} to join this run, and what they made "
      "without a head is lost",
      node_, Join(others_));
}

}  // namespace tune::internal
