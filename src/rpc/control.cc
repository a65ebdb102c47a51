#include "rpc/control.h"

#include <fmt/format.h>

#include "record/owner.h"
#include "record/reader.h"
#include "rpc/head_client.h"

namespace tune::internal {

void AskHead(const Path& dir, std::optional<TrialId> trial,
             wire::StopRequest::How how) {
  wire::StopRequest request;
  request.set_uuid(RecordReader(dir).Note("uuid").get<std::string>());
  if (trial) request.set_trial(*trial);
  request.set_how(how);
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
  RequestStop(owner->socket, request);
}

}  // namespace tune::internal
