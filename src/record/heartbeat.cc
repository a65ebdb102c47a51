#include "record/heartbeat.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <map>
#include <optional>
#include <random>
#include <string>
#include <system_error>
#include <vector>

#include "base/error.h"
#include "os/clock.h"
#include "os/machine.h"
#include "os/pause.h"

namespace tune::internal {
namespace {

constexpr double kBeatPeriod = 1;
// A head that is silent for so long counts as dead.
constexpr double kLongestSilence = 10;

// The files there are named RANDOM@HOST.
Path HeadsDir(const Path& experiment) { return experiment / ".heads"; }

std::string HostOfBeat(const Path& file) {
  const std::string name = file.filename();
  return name.substr(name.find('@') + 1);
}

std::vector<Path> BeatFiles(const Path& folder) {
  std::vector<Path> files;
  std::error_code missing;
  for (const auto& entry :
       std::filesystem::directory_iterator(folder, missing)) {
    files.push_back(entry.path());
  }
  return files;
}

// Nothing if the file is gone. Opening it makes NFS ask the server.
std::optional<double> LastBeat(const Path& file) {
  const Fd fd(open(file.c_str(), O_RDONLY | O_CLOEXEC));
  struct stat status {};
  if (!fd || fstat(fd.get(), &status) != 0) return std::nullopt;
  return static_cast<double>(status.st_mtim.tv_sec) +
         static_cast<double>(status.st_mtim.tv_nsec) / 1e9;
}

std::map<Path, double> BeatsElsewhere(const Path& experiment) {
  std::map<Path, double> beats;
  for (const Path& file : BeatFiles(HeadsDir(experiment))) {
    if (HostOfBeat(file) == Hostname()) continue;
    if (const auto time = LastBeat(file)) beats[file] = *time;
  }
  return beats;
}

// Throws if a file is touched within `seconds`. Leaves those that stay silent.
void ListenForBeats(const Path& experiment, std::map<Path, double>& beats,
                    double seconds) {
  for (const double end = SteadyTime() + seconds;
       !beats.empty() && SteadyTime() < end;) {
    Pause(kBeatPeriod / 10, {});
    std::erase_if(beats, [&](const auto& beat) {
      const auto time = LastBeat(beat.first);
      if (!time || *time == beat.second) return !time;
      throw InputError(fmt::format(
          "{} is already being run on {}. Locks on this file system do not "
          "reach other hosts, so give commands on that host",
          experiment.string(), HostOfBeat(beat.first)));
    });
  }
}

}  // namespace

void RefuseIfHeartbeatElsewhere(const Path& experiment) {
  constexpr double kPatience = 3 * kBeatPeriod;
  auto beats = BeatsElsewhere(experiment);
  std::erase_if(beats, [](const auto& beat) {
    return WallTime() - beat.second > kPatience;
  });
  ListenForBeats(experiment, beats, kPatience);
}

Heartbeat::OwnFile::~OwnFile() {
  unlink(path.c_str());
  rmdir(path.parent_path().c_str());
}

Heartbeat::Heartbeat(const Path& experiment)
    : file_{HeadsDir(experiment) /
            fmt::format("{:08x}@{}", std::random_device()(), Hostname())} {
  MakeDirs(HeadsDir(experiment));
  WriteFile(file_.path, "");
  thread_ = std::jthread([this](const std::stop_token& stop) { Beat(stop); });
  // Only changes count here, as the hosts' clocks may differ.
  auto silent = BeatsElsewhere(experiment);
  ListenForBeats(experiment, silent, kLongestSilence);
  for (const auto& [file, time] : silent) RemoveTree(file);
}

void Heartbeat::RemoveEarlierOnes() const {
  for (const Path& file : BeatFiles(file_.path.parent_path())) {
    if (file != file_.path && HostOfBeat(file) == Hostname()) RemoveTree(file);
  }
}

void Heartbeat::Beat(const std::stop_token& stop) const {
  const Path experiment = file_.path.parent_path().parent_path();
  // By the wall's time, which goes on while the machine sleeps.
  for (double last = WallTime(); Pause(kBeatPeriod, stop);) {
    const bool is_gone =
        utimensat(AT_FDCWD, file_.path.c_str(), nullptr, 0) != 0 &&
        (errno == ENOENT || errno == ESTALE);
    const double now = WallTime();
    // Without a silence, or with its folder, it is the user who removed it.
    if (is_gone && now - last > kLongestSilence / 2 &&
        access(experiment.c_str(), F_OK) == 0) {
      const std::string text = fmt::format(
          "tunectl: a head on another host has taken over {}, as this one "
          "stood still for {:.0f} s\n",
          experiment.string(), now - last);
      std::fputs(text.c_str(), stderr);
      std::_Exit(1);
    }
    last = now;
  }
}

}  // namespace tune::internal
