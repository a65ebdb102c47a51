#include "head/detach.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <exception>
#include <sstream>
#include <string>
#include <string_view>
#include <thread>

#include "base/error.h"
#include "log/standard_error.h"
#include "os/process.h"

namespace tune::internal {
namespace {

// The first letter of the outcome. The folders follow, each ended by a NUL; or
// an error's message.
constexpr char kDetachedStarted = 'S';
constexpr char kDetachedBadInput = 'I';
constexpr char kDetachedFailed = 'F';

void AnswerParentAndLeave(char outcome, const std::string& details) {
  AwaitStderr();
  const Fd parent(fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1));
  const Fd nowhere = OpenFile("/dev/null", O_RDWR);
  for (const int standard : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO})
    dup2(nowhere.get(), standard);
  prctl(PR_SET_PDEATHSIG, 0);
  try {
    WriteAll(parent.get(), std::string{'\0', outcome} + details, "a pipe");
  } catch (const SystemError&) {
    return;  // The parent has gone, and that has interrupted the run.
  }
}

// Returns what follows the first NUL.
std::string RelayUntilOutcome(const Fd& from_child) {
  std::string outcome;
  std::array<char, 4096> buffer{};
  while (true) {
    const ssize_t size = read(from_child.get(), buffer.data(), buffer.size());
    if (size < 0 && errno == EINTR) continue;
    if (size <= 0) break;
    const std::string_view piece(buffer.data(), size);
    const size_t start = outcome.empty() ? piece.find('\0') : 0;
    WriteToStderr(piece.substr(0, start));
    if (start != std::string_view::npos) outcome += piece.substr(start);
  }
  AwaitStderr();
  return outcome.erase(0, 1);
}

}  // namespace

int ServeDetached(const std::function<void(const HeadOptions::OnStart&)>& run) {
  prctl(PR_SET_PDEATHSIG, SIGTERM);
  try {
    run([](const std::vector<Path>& dirs) {
      std::string list;
      for (const Path& dir : dirs) list += dir.string() + '\0';
      AnswerParentAndLeave(kDetachedStarted, list);
    });
    return 0;
  } catch (const InputError& error) {
    AnswerParentAndLeave(kDetachedBadInput, error.what());
  } catch (const std::exception& error) {
    // After the start this goes nowhere, but `status` and the log have it.
    AnswerParentAndLeave(kDetachedFailed, error.what());
  }
  return 1;
}

std::vector<Path> AwaitDetachedStart(pid_t child, const Fd& from_child) {
  const std::string outcome = RelayUntilOutcome(from_child);
  if (!outcome.starts_with(kDetachedStarted)) {
    const int status = Reap(child);
    if (outcome.starts_with(kDetachedBadInput))
      throw InputError(outcome.substr(1));
    throw Error(outcome.empty() ? "the head " + DescribeExit(status) +
                                      " before the run had started"
                                : outcome.substr(1));
  }
  // So that a parent that lives on is left no zombie.
  std::thread([child] { Reap(child); }).detach();
  std::vector<Path> dirs;
  std::istringstream list(outcome.substr(1));
  for (std::string dir; std::getline(list, dir, '\0');) dirs.emplace_back(dir);
  return dirs;
}

}  // namespace tune::internal
