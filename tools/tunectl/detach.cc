#include "tunectl/detach.h"

#include <fmt/format.h>
#include <unistd.h>

#include "analysis/queries.h"
#include "head/detach.h"
#include "head/watch.h"
#include "os/process.h"
#include "tunectl/common.h"

namespace tune::internal {

int RunDetached(const std::function<void(const HeadOptions::OnStart&)>& run,
                bool quiet) {
  Pipe messages;
  // Safe, as there is no other thread yet. Unlike a new start of the program,
  // it keeps files such as /dev/stdin readable.
  const pid_t child = fork();
  if (child < 0) throw SystemError("start", "the head");
  if (child == 0) {
    setsid();
    dup2(messages.write.get(), STDERR_FILENO);
    messages.read = Fd();
    messages.write = Fd();
    return ServeDetached(run);
  }
  messages.write = Fd();
  int status = 0;
  for (const Path& dir : AwaitDetachedStart(child, messages.read)) {
    PrintUsersText(dir.string() + '\n');
    RecordReader reader(dir);
    const Json state = ReadStatus(reader).at("state");
    if (state == "failed") status = kExitFailed;
    if (!quiet || state == "failed") Note(DescribeRun(dir));
    if (quiet || state != "running") continue;
    Note(fmt::format(
        "`tunectl watch {0}` shows it, and `tunectl stop {0}` stops it.",
        ShellWord(std::filesystem::proximate(dir))));
  }
  return status;
}

}  // namespace tune::internal
