#include "record/owner.h"

#include <fmt/format.h>
#include <unistd.h>

#include "json/json.h"
#include "os/lock.h"
#include "os/machine.h"
#include "record/format.h"

namespace tune::internal {

Owner Owner::ThisProcess(const Path& socket) {
  return {Hostname(), getpid(), socket};
}

std::optional<Owner> Owner::Of(const Path& experiment) {
  const auto text = OwnerLock::Owner(LockPath(experiment));
  if (!text) return std::nullopt;
  const Json json = Json::parse(*text, nullptr, false);
  // It has the lock, and has not yet written its name.
  if (!json.is_object()) return Owner{Hostname()};
  return Owner{json.value("host", ""), json.value("pid", 0),
               json.value("socket", ""), json.value("runs_others", false)};
}

std::string Owner::Serialize() const {
  return Dump({{"host", host},
               {"pid", pid},
               {"socket", socket.string()},
               {"runs_others", runs_others}}) +
         '\n';
}

std::string Owner::Describe() const {
  return pid == 0 ? "a process that is just starting"
                  : fmt::format("process {} on {}", pid, host);
}

bool Owner::is_on_this_host() const { return host == Hostname(); }

std::string SerializeFailure(const std::string& reason) {
  constexpr size_t kWithinOneBlock = 2000;
  return Dump({{"failure", reason.substr(0, kWithinOneBlock)}}) + '\n';
}

std::optional<std::string> FailureOfLastHead(const Path& experiment) {
  Json json = Json::parse(TryReadFile(LockPath(experiment)).value_or(""),
                          nullptr, false);
  if (!json.is_object() || !json["failure"].is_string()) return std::nullopt;
  return json["failure"].get<std::string>();
}

}  // namespace tune::internal
