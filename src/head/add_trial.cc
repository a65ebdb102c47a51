#include "head/add_trial.h"

#include <fmt/format.h>

#include <utility>

#include "analysis/queries.h"
#include "base/error.h"
#include "files/additions.h"
#include "os/clock.h"
#include "record/owner.h"
#include "record/reader.h"
#include "rpc/cluster.h"
#include "rpc/control.h"
#include "space/partial.h"
#include "spec/stored_space.h"

namespace tune::internal {
namespace {

// Whether a head will make the trial in its present run.
bool OfferToHead(const Path& dir) {
  const auto owner = Owner::Of(dir);
  if (!owner) return false;
  // Such a head finds the file by itself.
  if (owner->socket.empty() || !owner->is_on_this_host()) {
    RecordReader reader(dir);
    return IsLive(reader);
  }
  try {
    AskHeadToTakeAdditions(dir);
    return true;
  } catch (const Error&) {
    return false;  // Its run is ending.
  }
}

}  // namespace

QueuedTrial AddTrial(const Path& dir, const Json& values) {
  QueuedTrial queued;
  // Ids sort by time, which gives the trials' order.
  Addition addition{
      fmt::format("{:.6f}-{}", WallTime(), RandomToken().substr(0, 8)),
      nullptr};
  {
    RecordReader reader(dir);
    Json settings = reader.Note("settings");
    Json origin = reader.Note("origin");
    if (!settings.contains("trainable") || origin["trainer"] == true) {
      throw InputError(
          "this experiment belongs to an Advisor or a Trainer, whose program "
          "makes all its trials");
    }
    if (settings["scheduler"]["type"] == "pbt_replay")
      throw InputError("a replay is one trial, so it takes no other");
    const Space space = StoredSpace(reader);
    addition.values = ReadPartialConfig(space, values);
    queued.warnings = DescribeBreaches(space, addition.values);
  }
  QueueAddition(dir, addition);
  queued.awaits_next_run = !OfferToHead(dir);
  return queued;
}

}  // namespace tune::internal
