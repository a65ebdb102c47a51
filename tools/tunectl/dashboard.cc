#include "dashboard/dashboard.h"

#include <thread>

#include "os/clock.h"
#include "os/signals.h"
#include "tunectl/common.h"

namespace tune::internal {
namespace {

Path PagePath(const Arguments& arguments) {
  const Path dir = RecordReader(arguments.dir).dir();
  if (arguments.out.empty()) return dir / "dashboard.html";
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
  const Path page = PagePath(arguments);
  std::optional<SignalCounter> signals;
  if (arguments.watch) signals.emplace();
  for (bool first = true;; first = false) {
    const double began = SteadyTime();
    Json data;
    {
      // An idle reader would keep the head from folding its log in.
      RecordReader reader(arguments.dir);
      data = DashboardData(reader);
    }
    const bool goes_on =
        signals && signals->count() == 0 && data["state"] == "running";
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
