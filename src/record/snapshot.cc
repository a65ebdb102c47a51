// A reader asks for a snapshot by holding a shared lock on the request file,
// which works through a read-only mount too. The head answers by rewriting that
// file. A snapshot's modification time is when it last matched the record.
#include "record/snapshot.h"

#include <fcntl.h>
#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <map>
#include <mutex>
#include <string>
#include <string_view>
#include <utility>

#include "os/clock.h"
#include "os/pause.h"
#include "record/format.h"
#include "record/heartbeat.h"
#include "record/owner.h"

namespace tune::internal {
namespace {

using FileClock = std::filesystem::file_time_type::clock;

// The request file's text while the head works on its answer.
constexpr std::string_view kCopying = "copying";

Path SnapshotPath(const Path& experiment) {
  return experiment / "experiment.snapshot";
}
Path SnapshotDraftPath(const Path& experiment) {
  return experiment / "experiment.snapshot.new";
}
Path SnapshotRequestPath(const Path& experiment) {
  return experiment / "experiment.snapshot.request";
}

bool IsRunElsewhere(const Path& experiment) {
  const auto owner = Owner::Of(experiment);
  return owner && !owner->is_on_this_host();
}

// It differs whenever anything but a note has changed.
Json VersionOf(Database& record) {
  Json version = {{"last_id", LastEntryId(record)}};
  for (auto row = record.Query("SELECT status FROM nodes ORDER BY id");
       row.Next();) {
    version["nodes"].push_back(row.Text(0));
  }
  return version;
}

bool IsRequested(const Fd& requests) {
  struct flock range = {.l_type = F_WRLCK};
  return fcntl(requests.get(), F_OFD_GETLK, &range) == 0 &&
         range.l_type != F_UNLCK;
}

void AwaitSnapshot(const Path& experiment) {
  constexpr double kPoll = 0.02;
  constexpr double kPatienceWithSilence = 2;
  constexpr double kPatienceWithCopy = 60;
  const Path file = SnapshotRequestPath(experiment);
  const auto before = TryReadFile(file);
  const Fd request(open(file.c_str(), O_RDONLY | O_CLOEXEC));
  struct flock range = {.l_type = F_RDLCK};
  if (!request || fcntl(request.get(), F_OFD_SETLK, &range) != 0) return;
  double patience_s = kPatienceWithSilence;
  for (const double began = SteadyTime(); SteadyTime() < began + patience_s;) {
    Pause(kPoll, {});
    const auto answer = TryReadFile(file);
    if (!answer || (answer != before && Json::accept(*answer))) break;
    if (answer != kCopying) continue;
    if (!IsRunElsewhere(experiment)) break;
    patience_s = kPatienceWithCopy;
  }
  // Opening a folder makes NFS forget which names it did not find there.
  const Fd folder(open(experiment.c_str(), O_RDONLY | O_CLOEXEC));
}

}  // namespace

int64_t CopyRecord(const Path& experiment, const Path& target) {
  RemoveTree(target);
  {
    Database record(RecordPath(experiment), Database::Access::kRead);
    record.Script("PRAGMA synchronous = OFF");
    record.Run("VACUUM INTO ?", std::filesystem::absolute(target).string());
  }
  Database copy(target, Database::Access::kWrite);
  // That note vouches for files which do not travel with the copy.
  copy.Script(
      "PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; "
      "DELETE FROM notes WHERE key = 'views'");
  return LastEntryId(copy);
}

double SnapshotPause(double run_s, double copy_s) {
  return std::max(std::clamp(run_s / 20, 1.0, 60.0), 20 * copy_s);
}

void RequestSnapshot(const Path& experiment) {
  if (!IsRunElsewhere(experiment)) return;
  // One command may open the record several times, and should wait only once.
  constexpr double kAnswerLasts = 0.5;
  static std::mutex mutex;
  static std::map<Path, double> next_request;
  const std::lock_guard lock(mutex);
  double& next = next_request[std::filesystem::weakly_canonical(experiment)];
  if (SteadyTime() < next) return;
  AwaitSnapshot(experiment);
  next = SteadyTime() + kAnswerLasts;
}

Path ReadableRecord(const Path& experiment) {
  RequestSnapshot(experiment);
  const auto owner = Owner::Of(experiment);
  if (!owner) RefuseIfHeartbeatElsewhere(experiment);
  if (!owner || owner->is_on_this_host()) return RecordPath(experiment);
  if (exists(SnapshotPath(experiment))) return SnapshotPath(experiment);
  throw InputError(
      fmt::format("{} is being run by {}, and has no snapshot for other hosts "
                  "just now: try again, or give this command on that host",
                  experiment.string(), owner->Describe()));
}

std::optional<double> SnapshotAge(const Path& experiment) {
  if (!IsRunElsewhere(experiment)) return std::nullopt;
  std::error_code missing;
  const auto matched = last_write_time(SnapshotPath(experiment), missing);
  if (missing) return std::nullopt;
  const std::chrono::duration<double> age = FileClock::now() - matched;
  return std::max(age.count(), 0.0);
}

std::optional<Json> LiveNoteBesideSnapshot(const Path& experiment,
                                           int64_t last_id) {
  if (!IsRunElsewhere(experiment)) return std::nullopt;
  Json answer =
      Json::parse(TryReadFile(SnapshotRequestPath(experiment)).value_or(""),
                  nullptr, false);
  if (!answer.is_object() || answer["last_id"] != last_id ||
      answer["live"].is_null()) {
    return std::nullopt;
  }
  return std::optional<Json>(std::in_place, std::move(answer["live"]));
}

Snapshotter::Snapshotter(Path experiment)
    : experiment_(std::move(experiment)),
      thread_([this](const std::stop_token& stop) { Serve(stop); }) {}

Snapshotter::~Snapshotter() {
  thread_.request_stop();
  thread_.join();
  RemoveTree(SnapshotRequestPath(experiment_));
  RemoveTree(SnapshotDraftPath(experiment_));
  RemoveTree(SnapshotPath(experiment_));
}

void Snapshotter::Serve(const std::stop_token& stop) {
  constexpr double kPoll = 0.2;
  const Path file = SnapshotRequestPath(experiment_);
  Fd requests;
  do {
    try {
      // Open for writing, or an NFS server might let a client lock it unseen.
      if (!requests) requests = OpenFile(file, O_RDWR | O_CREAT | O_TRUNC);
      if (!IsRequested(requests)) continue;
      Refresh();
      // The time makes each answer differ from the one before.
      WriteFile(file, Dump({{"time", WallTime()},
                            {"last_id", copied_["last_id"]},
                            {"live", live_}}));
    } catch (const std::exception&) {
      // The disk may be full. Readers see the last snapshot, and its age.
    }
  } while (Pause(kPoll, stop));
}

void Snapshotter::Refresh() try {
  const Path snapshot = SnapshotPath(experiment_);
  const auto now = FileClock::now();
  Database record(RecordPath(experiment_), Database::Access::kRead);
  Json live;
  if (auto row = record.Query("SELECT value FROM notes WHERE key = 'live'");
      row.Next()) {
    live = Parse(row.Text(0));
  }
  if (copied_ != VersionOf(record) || !exists(snapshot)) {
    const double began = SteadyTime();
    if (began < next_copy_) return;
    next_copy_ = began + SnapshotPause(0, 0);  // Should the copy fail.
    WriteFile(SnapshotRequestPath(experiment_), kCopying);
    const Path draft = SnapshotDraftPath(experiment_);
    CopyRecord(experiment_, draft);
    Database copy(draft, Database::Access::kRead);
    Json version = VersionOf(copy);
    std::filesystem::rename(draft, snapshot);
    copied_ = std::move(version);
    next_copy_ = began + SnapshotPause(0, SteadyTime() - began);
  }
  last_write_time(snapshot, now);
  live_ = std::move(live);
} catch (const std::exception&) {
  // The reader still gets its answer, and then the last snapshot with its age.
  RemoveTree(SnapshotDraftPath(experiment_));
}

}  // namespace tune::internal
