#include "dashboard/dashboard.h"

#include <algorithm>
#include <thread>
#include <vector>

#include "files/layout.h"
#include "os/clock.h"
#include "os/signals.h"
#include "record/format.h"
#include "record/reader.h"
#include "tunectl/common.h"

namespace tune::internal {
namespace {

// False for a file and for a folder of experiments, which are mistakes.
bool MayBecomeExperiment(const Path& dir) {
  std::error_code error;
  if (!exists(dir, error)) return !error;
  if (!is_directory(dir, error) || exists(RecordPath(dir), error)) return false;
  for (const auto& entry : std::filesystem::directory_iterator(dir, error)) {
    if (exists(RecordPath(entry.path()), error)) return false;
  }
  return true;
}

void AwaitExperiment(const std::string& dir) {
  if (!MayBecomeExperiment(dir)) return;
  Note("waiting for a run to start in " + dir);
  while (MayBecomeExperiment(dir))
    std::this_thread::sleep_for(std::chrono::milliseconds(100));
}

std::vector<Path> ExperimentsToShow(const Arguments& arguments) {
  if (arguments.watch) {
    AwaitExperiment(arguments.dir);
    for (const std::string& other : arguments.files) AwaitExperiment(other);
  }
  std::vector<Path> dirs = {RecordReader(arguments.dir).dir()};
  for (const std::string& other : arguments.files) {
    Path dir = RecordReader(other).dir();
    if (std::ranges::count(dirs, dir) > 0)
      throw InputError("the experiment in " + other + " is given twice");
    dirs.push_back(std::move(dir));
  }
  return dirs;
}

Path PagePath(const Arguments& arguments, const std::vector<Path>& dirs) {
  if (arguments.out.empty() && dirs.size() > 1)
    throw InputError("to compare experiments, name the page with --out FILE");
  if (arguments.out.empty()) return dirs[0] / "dashboard.html";
  Path page = weakly_canonical(std::filesystem::absolute(arguments.out));
  if (exists(page) && !is_regular_file(page))
    throw InputError("--out: " + arguments.out + " is no plain file");
  if (!is_directory(page.parent_path()))
    throw InputError("--out: there is no folder " +
                     page.parent_path().string());
  return page;
}

}  // namespace

int DashboardCommand(const Arguments& arguments) {
  const std::vector<Path> dirs = ExperimentsToShow(arguments);
  const Path page = PagePath(arguments, dirs);
  std::optional<SignalCounter> signals;
  if (arguments.watch) signals.emplace();
  for (bool first = true;; first = false) {
    const double began = SteadyTime();
    Json data = DashboardData(dirs);
    const bool goes_on =
        signals && signals->count() == 0 && data["live"] == true;
    // A large experiment takes at most a tenth of a core.
    const double pause_s = std::max(3.0, 10 * (SteadyTime() - began));
    ReplaceFile(page, DashboardPage(std::move(data), goes_on ? pause_s : 0));
    if (first) {
      PrintLines({page.string()});
      std::fflush(stdout);
    }
    if (!goes_on) return 0;
    while (SteadyTime() < began + pause_s && signals->count() == 0)
      std::this_thread::sleep_for(std::chrono::milliseconds(50));
  }
}

}  // namespace tune::internal
