#include "os/process.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstring>
#include <map>
#include <sstream>

// Defined by cmake/tools_dir.cc, in programs that CMake links to the library.
extern "C" [[gnu::weak]] const char* TuneToolsDir();

namespace tune::internal {
namespace {

std::vector<char*> Pointers(const std::vector<std::string>& strings) {
  std::vector<char*> pointers;
  pointers.reserve(strings.size() + 1);
  for (const std::string& text : strings) {
    pointers.push_back(const_cast<char*>(text.c_str()));
  }
  pointers.push_back(nullptr);
  return pointers;
}

bool IsProgram(const Path& path) {
  std::error_code error;
  return std::filesystem::is_regular_file(path, error) &&
         access(path.c_str(), X_OK) == 0;
}

// Has the child inherit no descriptor from `first` on.
void CloseFrom(int first, posix_spawn_file_actions_t& actions) {
#if __GLIBC_PREREQ(2, 34)
  posix_spawn_file_actions_addclosefrom_np(&actions, first);
#else
  std::error_code error;
  for (const auto& entry :
       std::filesystem::directory_iterator("/proc/self/fd", error)) {
    const int fd = std::stoi(entry.path().filename());
    if (fd >= first && fcntl(fd, F_GETFD) == 0)
      posix_spawn_file_actions_addclose(&actions, fd);
  }
#endif
}

// Of the signals that end a process. glibc names them only from 2.32 on.
const char* SignalName(int signal) {
  static const std::map<int, const char*> kNames = {
      {SIGHUP, "HUP"},       {SIGINT, "INT"},   {SIGQUIT, "QUIT"},
      {SIGILL, "ILL"},       {SIGTRAP, "TRAP"}, {SIGABRT, "ABRT"},
      {SIGBUS, "BUS"},       {SIGFPE, "FPE"},   {SIGKILL, "KILL"},
      {SIGUSR1, "USR1"},     {SIGSEGV, "SEGV"}, {SIGUSR2, "USR2"},
      {SIGPIPE, "PIPE"},     {SIGALRM, "ALRM"}, {SIGTERM, "TERM"},
      {SIGSTKFLT, "STKFLT"}, {SIGXCPU, "XCPU"}, {SIGXFSZ, "XFSZ"},
      {SIGVTALRM, "VTALRM"}, {SIGPROF, "PROF"}, {SIGPOLL, "POLL"},
      {SIGPWR, "PWR"},       {SIGSYS, "SYS"}};
  const auto found = kNames.find(signal);
  return found == kNames.end() ? nullptr : found->second;
}

}  // namespace

Environment CurrentEnvironment() {
  Environment environment;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view text = *entry;
    const size_t equals = text.find('=');
    if (equals == std::string_view::npos) continue;
    environment.emplace(text.substr(0, equals), text.substr(equals + 1));
  }
  return environment;
}

pid_t Spawn(const std::vector<std::string>& arguments,
            const Environment& environment, const std::vector<int>& descriptors,
            bool shares_terminal) {
  std::vector<std::string> variables;
  for (const auto& [name, value] : environment) {
    variables.push_back(fmt::format("{}={}", name, value));
  }
  // A source among the targets could be overwritten before its turn.
  const int count = static_cast<int>(descriptors.size());
  std::vector<Fd> lifted;
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  for (int target = 0; target < count; ++target) {
    int source = descriptors[target];
    if (source < count) {
      source = lifted.emplace_back(fcntl(source, F_DUPFD_CLOEXEC, count)).get();
    }
    posix_spawn_file_actions_adddup2(&actions, source, target);
  }
  CloseFrom(count, actions);

  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  sigset_t signals;
  sigemptyset(&signals);
  posix_spawnattr_setsigmask(&attributes, &signals);
  sigfillset(&signals);
  posix_spawnattr_setsigdefault(&attributes, &signals);
  posix_spawnattr_setflags(&attributes,
                           (shares_terminal ? 0 : POSIX_SPAWN_SETSID) |
                               POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
  pid_t pid = 0;
  const int code =
      posix_spawn(&pid, arguments[0].c_str(), &actions, &attributes,
                  Pointers(arguments).data(), Pointers(variables).data());
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  if (code != 0) throw SystemError("start", arguments[0], code);
  return pid;
}

int Reap(pid_t pid) {
  int status = 0;
  while (waitpid(pid, &status, 0) < 0 && errno == EINTR) {
  }
  return status;
}

std::string DescribeExit(int status) {
  if (!WIFSIGNALED(status)) {
    return fmt::format("exited with status {}", WEXITSTATUS(status));
  }
  const int signal = WTERMSIG(status);
  const char* name = SignalName(signal);
  if (name == nullptr) return fmt::format("was killed by signal {}", signal);
  return fmt::format("was killed by SIG{} (signal {}, {})", name, signal,
                     strsignal(signal));
}

Pipe::Pipe() {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) throw SystemError("make", "a pipe");
  read = Fd(ends[0]);
  write = Fd(ends[1]);
}

std::optional<Path> FindProgram(const std::string& name, const Path& dir,
                                const std::string& search_path) {
  std::istringstream folders(name.find('/') == std::string::npos ? search_path
                                                                 : ".");
  for (std::string folder; std::getline(folders, folder, ':');) {
    Path candidate = dir / folder / name;
    if (IsProgram(candidate)) return candidate;
  }
  return std::nullopt;
}

Path OwnProgram() { return std::filesystem::read_symlink("/proc/self/exe"); }

std::optional<Path> FindTool(const std::string& name) {
  std::string folders = OwnProgram().parent_path();
  if (&TuneToolsDir != nullptr) folders += std::string(":") + TuneToolsDir();
  if (const char* path = std::getenv("PATH"))
    folders += std::string(":") + path;
  return FindProgram(name, std::filesystem::current_path(), folders);
}

Path RequireTool(const std::string& name) {
  if (auto found = FindTool(name)) return *found;
  throw Error(fmt::format("cannot find {}: put it beside {} or on the PATH",
                          name, OwnProgram().string()));
}

}  // namespace tune::internal
