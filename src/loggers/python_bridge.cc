#include "loggers/python_bridge.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>
#include <sys/socket.h>

#include <array>
#include <csignal>

#include "os/user_path.h"

namespace tune::internal {

Path FindPython(const Field& options, const std::string& name, const Path& dir,
                const char* package) {
  const auto given = options.Find("python");
  const auto python = FindProgram(given ? ReadPath(*given, dir).string() : name,
                                  dir, CurrentEnvironment()["PATH"]);
  if (!python) {
    options.Fail(fmt::format(
        "there is no program {}; `python` names one that can import {}",
        Quote(name), package));
  }
  return *python;
}

PythonBridge::PythonBridge(const char* name, const char* script,
                           const Path& python, const Environment& variables,
                           ServiceContext context)
    : context_(std::move(context)), log_(context_.dir / name / "bridge.log") {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0)
    throw SystemError("make a socket for", python);
  socket_ = Fd(ends[0]);
  const Fd far_end(ends[1]);
  MakeDirs(log_.parent_path());
  const Fd log = OpenFile(log_, O_WRONLY | O_CREAT | O_APPEND);
  const Fd nothing = OpenFile("/dev/null", O_RDONLY);
  Environment environment = variables;
  environment.merge(CurrentEnvironment());
  pid_ = Spawn({python, "-c", script}, environment,
               {nothing.get(), log.get(), log.get(), far_end.get()});
}

PythonBridge::~PythonBridge() {
  constexpr int kGraceMs = 3000;
  shutdown(socket_.get(), SHUT_WR);
  pollfd hang_up{socket_.get(), POLLRDHUP, 0};
  poll(&hang_up, 1, kGraceMs);
  kill(-pid_, SIGKILL);
  Reap(pid_);
}

void PythonBridge::Await(int16_t event) {
  constexpr int kPollMs = 100;
  pollfd ready{socket_.get(), event, 0};
  while (poll(&ready, 1, kPollMs) <= 0) {
    if (context_.stop.stop_requested()) throw Error("it gave no answer");
  }
}

void PythonBridge::Ended() {
  has_ended_ = true;
  throw Error("its Python process has ended; see " + log_.string());
}

Json PythonBridge::Ask(const Json& request) {
  const std::string line = Dump(request) + '\n';
  for (std::string_view rest = line; !rest.empty();) {
    Await(POLLOUT);
    const ssize_t sent = send(socket_.get(), rest.data(), rest.size(),
                              MSG_NOSIGNAL | MSG_DONTWAIT);
    if (sent < 0 && errno != EAGAIN && errno != EINTR) Ended();
    if (sent > 0) rest.remove_prefix(sent);
  }
  while (true) {
    while (unread_.find('\n') == std::string::npos) {
      Await(POLLIN);
      std::array<char, 4096> buffer{};
      const ssize_t got = recv(socket_.get(), buffer.data(), buffer.size(), 0);
      if (got <= 0) Ended();
      unread_.append(buffer.data(), got);
    }
    const size_t end = unread_.find('\n');
    Json answer = Parse(unread_.substr(0, end));
    unread_.erase(0, end + 1);
    if (answer["error"].is_string())
      throw Error(answer["error"].get<std::string>());
    context_.on_answer();
    if (answer["done"] == true) return answer;
  }
}

}  // namespace tune::internal
