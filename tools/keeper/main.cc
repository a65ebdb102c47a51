// tune-keeper DIR PROGRAM [ARGUMENT...]: runs one trial process, and leaves
// none of its descendants behind.
//
// Descriptor 3 is a socket to the worker. The keeper reads single letters:
//   T          send SIGTERM to the program's process group;
//   S, C       stop everything, and let it continue;
//   K, or EOF  kill everything.
// It writes lines:
//   P PID      the program's process;
//   F ERRNO    it could not be started;
//   C MICROS   the CPU time of the program and all its descendants;
//   M BYTES    the most that one of them had resident;
//   X STATUS   it ended so, and all its descendants are gone.
// Descriptor 4 holds a lock, which the next worker waits for.
#include <dirent.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cinttypes>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>

namespace {

constexpr int kControl = 3;
constexpr int kLock = 4;

void Say(char letter, int number) {
  std::array<char, 32> line{};
  const int size =
      std::snprintf(line.data(), line.size(), "%c %d\n", letter, number);
  send(kControl, line.data(), size, MSG_NOSIGNAL);
}

[[noreturn]] void BecomeProgram(pid_t keeper, const char* dir,
                                char** arguments) {
  // A keeper in its starter's session leaves the program on the terminal.
  if (getsid(0) == keeper) setpgid(0, 0);
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (getppid() != keeper) _exit(1);
  Say('P', getpid());
  sigset_t none;
  sigemptyset(&none);
  sigprocmask(SIG_SETMASK, &none, nullptr);
  if (chdir(dir) == 0) execvp(arguments[0], arguments);
  Say('F', errno);
  _exit(127);
}

pid_t ParentOf(pid_t pid) {
  std::array<char, 512> text{};
  std::snprintf(text.data(), text.size(), "/proc/%d/stat", pid);
  const int fd = open(text.data(), O_RDONLY);
  if (fd < 0) return 0;
  text.fill(0);
  const ssize_t size = read(fd, text.data(), text.size() - 1);
  close(fd);
  // The line goes on ") S PARENT", after a name that may hold anything.
  const char* name_end = size > 0 ? std::strrchr(text.data(), ')') : nullptr;
  return name_end == nullptr ? 0 : std::atoi(name_end + 4);
}

void KillChildren() {
  DIR* proc = opendir("/proc");
  if (proc == nullptr) return;
  while (const dirent* entry = readdir(proc)) {
    const pid_t pid = std::atoi(entry->d_name);
    if (pid > 0 && ParentOf(pid) == getpid()) kill(pid, SIGKILL);
  }
  closedir(proc);
}

// Orphans come to a subreaper, so each round uncovers the next generation. Only
// unreaped children are signalled, whose ids no other process can have.
void KillDescendants() {
  while (true) {
    const pid_t reaped = waitpid(-1, nullptr, WNOHANG);
    if (reaped < 0) return;
    if (reaped > 0) continue;
    KillChildren();
    waitpid(-1, nullptr, 0);
  }
}

// In one piece, so that the worker is woken once.
void SayEnd(int status) {
  rusage used{};
  getrusage(RUSAGE_CHILDREN, &used);
  const int64_t micros =
      (int64_t{used.ru_utime.tv_sec} + used.ru_stime.tv_sec) * 1000000 +
      used.ru_utime.tv_usec + used.ru_stime.tv_usec;
  std::array<char, 96> lines{};
  const int size = std::snprintf(lines.data(), lines.size(),
                                 "C %" PRId64 "\nM %" PRId64 "\nX %d\n", micros,
                                 int64_t{used.ru_maxrss} * 1024, status);
  send(kControl, lines.data(), size, MSG_NOSIGNAL);
}

// Returns how many there are.
int SignalDescendants(int signal) {
  DIR* proc = opendir("/proc");
  if (proc == nullptr) return 0;
  int count = 0;
  while (const dirent* entry = readdir(proc)) {
    const pid_t pid = std::atoi(entry->d_name);
    pid_t ancestor = pid > 0 ? ParentOf(pid) : 0;
    while (ancestor > 1 && ancestor != getpid()) ancestor = ParentOf(ancestor);
    if (ancestor == getpid() && kill(pid, signal) == 0) ++count;
  }
  closedir(proc);
  return count;
}

// A process may fork before its turn comes, so this goes round until it finds
// no more than the last time.
void StopDescendants() {
  for (int before = -1, found = 0; found > before;) {
    before = found;
    found = SignalDescendants(SIGSTOP);
  }
}

void Obey(char order, pid_t program) {
  if (order == 'S') return StopDescendants();
  if (order == 'C') {
    SignalDescendants(SIGCONT);
    return;
  }
  const int signal = order == 'T' ? SIGTERM : SIGKILL;
  // The program may have left its group.
  if (kill(-program, signal) != 0 || getpgid(program) != program)
    kill(program, signal);
}

// Serves the worker until the program ends, and returns its status.
int Watch(pid_t program, int child_signals) {
  std::array<pollfd, 2> watched = {
      {{child_signals, POLLIN}, {kControl, POLLIN}}};
  while (true) {
    if (poll(watched.data(), watched.size(), -1) < 0) continue;
    if (watched[1].revents != 0) {
      char order = 'K';
      if (read(kControl, &order, 1) != 1) watched[1].fd = -1;
      Obey(order, program);
    }
    signalfd_siginfo info{};
    if (watched[0].revents == 0 || read(child_signals, &info, sizeof(info)) < 0)
      continue;
    int status = 0;
    for (pid_t ended = 0; (ended = waitpid(-1, &status, WNOHANG)) > 0;) {
      if (ended == program) return status;
    }
  }
}

}  // namespace

int main(int argc, char** argv) {
  if (argc < 3 || fcntl(kControl, F_SETFD, FD_CLOEXEC) != 0) {
    std::fputs(
        "tune-keeper watches over one trial process. A worker starts it.\n",
        stderr);
    return 2;
  }
  fcntl(kLock, F_SETFD, FD_CLOEXEC);
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  // Only the worker decides when a trial ends.
  sigset_t signals;
  sigfillset(&signals);
  sigprocmask(SIG_SETMASK, &signals, nullptr);
  sigemptyset(&signals);
  sigaddset(&signals, SIGCHLD);
  const int child_signals = signalfd(-1, &signals, SFD_CLOEXEC);

  const pid_t keeper = getpid();
  const pid_t program = child_signals < 0 ? -1 : fork();
  if (program == 0) BecomeProgram(keeper, argv[1], argv + 2);
  if (program < 0) {
    Say('F', errno);
    return 1;
  }
  const int status = Watch(program, child_signals);
  KillDescendants();
  SayEnd(status);
  return 0;
}
