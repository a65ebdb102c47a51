#include "record/snapshot.h"

#include <fmt/format.h>

#include <algorithm>

#include "os/clock.h"
#include "os/pause.h"
#include "record/format.h"
#include "record/owner.h"

namespace tune::internal {
namespace {

Path SnapshotPath(const Path& experiment) {
  return experiment / "experiment.snapshot";
}

}  // namespace

void CopyRecord(const Path& experiment, const Path& target) {
  RemoveTree(target);
  {
    Database record(RecordPath(experiment), Database::Access::kRead);
    record.Script("PRAGMA synchronous = OFF");
    record.Run("VACUUM INTO ?", std::filesystem::absolute(target).string());
  }
  // That note vouches for files which do not travel with the copy.
  Database(target, Database::Access::kWrite)
      .Script(
          "PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; "
          "DELETE FROM notes WHERE key = 'views'");
}

double SnapshotPause(double run_s, double copy_s) {
  return std::max(std::clamp(run_s / 20, 1.0, 60.0), 20 * copy_s);
}

Path ReadableRecord(const Path& experiment) {
  const auto owner = Owner::Of(experiment);
  if (!owner || owner->is_on_this_host()) return RecordPath(experiment);
  if (exists(SnapshotPath(experiment))) return SnapshotPath(experiment);
  throw InputError(
      fmt::format("{} is being run by {}, and has no snapshot for other hosts "
                  "just now: try again, or give this command on that host",
                  experiment.string(), owner->Describe()));
}

std::optional<double> SnapshotAge(const Path& experiment) {
  const auto owner = Owner::Of(experiment);
  if (!owner || owner->is_on_this_host()) return std::nullopt;
  std::error_code missing;
  const auto written = last_write_time(SnapshotPath(experiment), missing);
  if (missing) return std::nullopt;
  const std::chrono::duration<double> age =
      std::filesystem::file_time_type::clock::now() - written;
  return std::max(age.count(), 0.0);
}

Snapshotter::Snapshotter(const Path& experiment)
    : snapshot_(SnapshotPath(experiment)),
      thread_([this, experiment](const std::stop_token& stop) {
        const Path draft = snapshot_.string() + ".new";
        const double began = SteadyTime();
        double copy_s = 0;
        while (Pause(SnapshotPause(SteadyTime() - began, copy_s), stop)) {
          const double start = SteadyTime();
          try {
            CopyRecord(experiment, draft);
            std::filesystem::rename(draft, snapshot_);
          } catch (const std::exception&) {
            RemoveTree(draft);  // Readers see the last one, and its age.
          }
          copy_s = SteadyTime() - start;
        }
        RemoveTree(draft);
      }) {}

Snapshotter::~Snapshotter() {
  thread_.request_stop();
  thread_.join();
  RemoveTree(snapshot_);
}

}  // namespace tune::internal
