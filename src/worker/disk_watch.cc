#include "worker/disk_watch.h"

#include <fcntl.h>
#include <re2/re2.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <sstream>

#include "os/clock.h"
#include "os/pause.h"

namespace tune::internal {
namespace {

// No disk takes kLowRoom bytes within kLookEvery seconds, so one that fills is
// seen to be low first.
constexpr double kLookEvery = 0.2;
constexpr uintmax_t kLowRoom = uintmax_t{1} << 30;

// A program's complaint that it had no room to write.
struct RoomComplaint {
  int code = ENOSPC;
  Path file;  // Empty unless it names one.
};

std::optional<RoomComplaint> LastRoomComplaint(const std::string& text) {
  // The last two are all that torch.save says.
  static const RE2 kNoSpace(
      R"((?i)no space left on device|ENOSPC|disk is full|not enough (free )?space|)"
      R"(PytorchStreamWriter failed writing|unexpected pos \d+ vs \d+)");
  static const RE2 kOverQuota("(?i)quota exceeded|EDQUOT");
  // A path that starts the line is the program's own.
  static const RE2 kLastPath(R"(.*[\s'"`(\[=](/[^\s'"`:,)\]]+))");
  std::optional<RoomComplaint> last;
  std::istringstream lines(text);
  for (std::string line; std::getline(lines, line);) {
    const bool over_quota = RE2::PartialMatch(line, kOverQuota);
    if (!over_quota && !RE2::PartialMatch(line, kNoSpace)) continue;
    std::string file;
    RE2::PartialMatch(line, kLastPath, &file);
    last = {over_quota ? EDQUOT : ENOSPC, file};
  }
  return last;
}

// Of the file, or of the nearest folder above it that is there.
dev_t DeviceOf(Path file) {
  struct stat info {};
  while (stat(file.c_str(), &info) != 0 && file.has_relative_path())
    file = file.parent_path();
  return info.st_dev;
}

// The error of a small write, or 0. Only a write shows that a quota is used up.
int TryWriting(const Path& folder) {
  const std::string bytes(size_t{64} << 10, 'x');
  const Path file = folder / (".room" + std::string(kDraftSuffix));
  int code = 0;
  try {
    const Fd fd = OpenFile(file, O_WRONLY | O_CREAT | O_TRUNC);
    WriteAll(fd.get(), bytes, file);
    // NFS reports the error when a descriptor is closed.
    if (close(dup(fd.get())) != 0) code = errno;
  } catch (const SystemError& error) {
    code = error.code();
  }
  unlink(file.c_str());
  return code;
}

}  // namespace

DiskWatch::DiskWatch()
    : watcher_([this](const std::stop_token& stop) {
        while (Pause(kLookEvery, stop)) {
          std::unique_lock lock(mutex_);
          const auto watched = last_low_;
          lock.unlock();
          for (const auto& [folder, last_low] : watched) LookAt(folder);
        }
      }) {}

void DiskWatch::Add(const Path& folder) {
  const std::lock_guard lock(mutex_);
  last_low_.try_emplace(folder);
}

void DiskWatch::LookAt(const Path& folder) {
  std::error_code error;
  if (space(folder, error).available >= kLowRoom || error) return;
  const std::lock_guard lock(mutex_);
  last_low_[folder] = SteadyTime();
}

bool DiskWatch::WasLowSince(const Path& folder, double since) {
  LookAt(folder);
  const std::lock_guard lock(mutex_);
  return last_low_[folder] >= since;
}

std::optional<int> LackOfRoom(const Path& folder,
                              const FailureEvidence& evidence) {
  if (DiskIsFull(folder)) return ENOSPC;
  if (const int code = TryWriting(folder); code == ENOSPC || code == EDQUOT)
    return code;
  const auto complaint = LastRoomComplaint(evidence.error);
  if (!complaint) return std::nullopt;
  // A quota does not show in the disk's free room.
  const bool was_this_disk =
      complaint->file.empty()
          ? evidence.disk_was_low ||
                (complaint->code == EDQUOT && evidence.was_saving)
          : DeviceOf(complaint->file) == DeviceOf(folder);
  return was_this_disk ? std::optional(complaint->code) : std::nullopt;
}

}  // namespace tune::internal
