#include "rpc/control.h"

#include <fmt/format.h>

#include <chrono>
#include <thread>

#include "record/owner.h"
#include "record/reader.h"
#include "rpc/head_client.h"

namespace tune::internal {
namespace {

std::string UuidOfExperiment(const Path& dir) {
  return RecordReader(dir).Note("uuid").get<std::string>();
}

Path SocketOfHead(const Path& dir) {
  const auto owner = Owner::Of(dir);
  if (!owner) throw Error(dir.string() + " is not running");
  if (owner->socket.empty()) {
    throw Error(fmt::format(
        "{} is held by {}, which takes no requests: it is an Advisor, or a run "
        "that is only starting",
        dir.string(), owner->Describe()));
  }
  if (!owner->is_on_this_host()) {
    throw Error(fmt::format("{} is run by {}: give this command on that host",
                            dir.string(), owner->Describe()));
  }
  return owner->socket;
}

std::string SteerHead(const Path& dir, wire::SteerRequest& request) {
  request.set_uuid(UuidOfExperiment(dir));
  return RequestSteering(SocketOfHead(dir), request);
}

}  // namespace

void AskHead(const Path& dir, std::optional<TrialId> trial,
             wire::StopRequest::How how) {
  wire::StopRequest request;
  request.set_uuid(UuidOfExperiment(dir));
  if (trial) request.set_trial(*trial);
  request.set_how(how);
  RequestStop(SocketOfHead(dir), request);
}

std::string AskHeadToSet(const Path& dir, const Json& settings) {
  wire::SteerRequest request;
  request.set_settings(Dump(settings));
  return SteerHead(dir, request);
}

std::string AskHeadToPause(const Path& dir, TrialId trial) {
  wire::SteerRequest request;
  request.set_pause(trial);
  return SteerHead(dir, request);
}

std::string AskHeadToResume(const Path& dir, TrialId trial) {
  wire::SteerRequest request;
  request.set_resume(trial);
  return SteerHead(dir, request);
}

void AskHeadToTakeAdditions(const Path& dir) {
  wire::SteerRequest request;
  request.set_take_additions(true);
  SteerHead(dir, request);
}

void AwaitEndOfRun(const Path& dir) {
  constexpr std::chrono::milliseconds kPause(20);
  constexpr int kMostPausesOnceEnded = 150;
  const auto owner = Owner::Of(dir);
  for (int pauses = 0; pauses < kMostPausesOnceEnded;) {
    const auto now = Owner::Of(dir);
    if (!owner || !now || now->pid != owner->pid) return;
    if (owner->runs_others &&
        (pauses > 0 || !RecordReader(dir).Note("ended").is_null())) {
      ++pauses;
    }
    std::this_thread::sleep_for(kPause);
  }
}

}  // namespace tune::internal
