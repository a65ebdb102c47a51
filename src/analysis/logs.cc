#include "analysis/logs.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <map>
#include <thread>
#include <tuple>
#include <vector>

#include "analysis/queries.h"
#include "files/layout.h"

namespace tune::internal {
namespace {

// Standard output first, then by rank, and oldest first.
std::vector<Path> LogFiles(const Path& trial_dir) {
  std::vector<Path> files;
  std::error_code missing;
  for (const auto& entry :
       std::filesystem::directory_iterator(trial_dir, missing)) {
    const std::string name = entry.path().filename();
    if (name.starts_with("stdout.log") || name.starts_with("stderr.log"))
      files.push_back(entry.path());
  }
  std::ranges::sort(files, {}, [](Path file) {
    const bool is_older = file.extension() == ".1";
    if (is_older) file.replace_extension();
    return std::tuple(file.filename().string().starts_with("stderr"),
                      file.native().size(), file, !is_older);
  });
  return files;
}

// Reads each log from its offset, and returns the new offsets. They are by
// inode, as a full log is renamed.
std::map<ino_t, off_t> ReadOn(const Path& trial_dir,
                              std::map<ino_t, off_t> offsets,
                              const LogReader& take) {
  std::map<ino_t, off_t> reached;
  for (const Path& log : LogFiles(trial_dir)) {
    const Fd file(open(log.c_str(), O_RDONLY | O_CLOEXEC));
    if (!file && errno == ENOENT) continue;
    struct stat info {};
    if (!file || fstat(file.get(), &info) != 0) throw SystemError("read", log);
    off_t& offset = reached[info.st_ino];
    if (offsets[info.st_ino] <= info.st_size) offset = offsets[info.st_ino];
    std::array<char, 65536> buffer;
    while (const ssize_t size =
               pread(file.get(), buffer.data(), buffer.size(), offset)) {
      if (size < 0) throw SystemError("read", log);
      take(log, std::string_view(buffer.data(), size));
      offset += size;
    }
  }
  return reached;
}

// It opens the record anew, as an idle reader would keep the head from folding
// its log in.
bool MayPrintMore(const Path& experiment, TrialId trial, bool is_followed) {
  RecordReader reader(experiment);
  const bool is_live = is_followed && IsLive(reader);
  if (!is_live) RequireTrial(reader, trial);
  const auto summary = reader.FindTrial(trial);
  return is_live && (!summary || !summary->end ||
                     (summary->attempts > 0 &&
                      !reader.ReadAttempt(trial, summary->attempts).ended));
}

}  // namespace

void ReadLogs(const Path& experiment, TrialId trial, const LogReader& take,
              const std::function<bool()>& follows) {
  std::map<ino_t, off_t> offsets;
  while (true) {
    // Asked first, so that the last reading comes after the last output.
    const bool goes_on = MayPrintMore(experiment, trial, follows != nullptr);
    offsets = ReadOn(TrialDir(experiment, trial), std::move(offsets), take);
    if (!goes_on || !follows()) return;
    std::this_thread::sleep_for(std::chrono::milliseconds(100));
  }
}

}  // namespace tune::internal
