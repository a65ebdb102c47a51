#include "tune/control.h"

#include <functional>

#include "base/status.h"
#include "head/add_trial.h"
#include "head/watch.h"
#include "os/user_path.h"
#include "rpc/control.h"

namespace tune {
namespace {

absl::Status ActOnFolder(
    const std::filesystem::path& dir,
    const std::function<void(const std::filesystem::path&)>& act) {
  return internal::CatchAsStatus([&] {
           act(internal::ExpandUnlessPresent(dir, "."));
           return true;
         })
      .status();
}

}  // namespace

ListOr<std::string> Control::Add(const Config& values) const {
  return internal::CatchAsStatus([&] {
    // In C++, {} is null.
    return internal::AddTrial(internal::ExpandUnlessPresent(dir_, "."),
                              values.is_null() ? Config::object() : values)
        .warnings;
  });
}

absl::Status Control::Set(const nlohmann::json& settings) const {
  return ActOnFolder(
      dir_, [&](const auto& dir) { internal::AskHeadToSet(dir, settings); });
}

absl::Status Control::Pause(TrialId trial) const {
  return ActOnFolder(
      dir_, [&](const auto& dir) { internal::AskHeadToPause(dir, trial); });
}

absl::Status Control::Resume(TrialId trial) const {
  return ActOnFolder(
      dir_, [&](const auto& dir) { internal::AskHeadToResume(dir, trial); });
}

absl::Status Control::Stop(std::optional<TrialId> trial) const {
  return ActOnFolder(dir_, [&](const auto& dir) {
    internal::AskHead(dir, trial);
    if (!trial) internal::AwaitEndOfRun(dir);
  });
}

absl::Status Control::Watch() const {
  return ActOnFolder(dir_, [](const auto& dir) {
    internal::WatchRun(dir, [] { return true; });
  });
}

}  // namespace tune
