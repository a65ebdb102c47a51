#include "trial/connection.h"

#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <stdexcept>
#include <system_error>

namespace tune::internal {

TrialConnection::TrialConnection() {
  const char* path = std::getenv("TUNE_SOCKET");
  sockaddr_un address{.sun_family = AF_UNIX};
  if (path == nullptr || std::strlen(path) >= sizeof(address.sun_path)) {
    throw std::runtime_error(
        "TUNE_SOCKET names no socket: this is not running as a trial");
  }
  std::memcpy(address.sun_path, path, std::strlen(path));
  fd_ = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
  if (connect(fd_, reinterpret_cast<sockaddr*>(&address), sizeof(address)) !=
      0) {
    const int code = errno;
    close(fd_);
    throw std::system_error(code, std::generic_category(),
                            std::string("cannot reach the worker at ") + path);
  }
}

TrialConnection::~TrialConnection() { close(fd_); }

Json TrialConnection::Ask(const Json& message) {
  const std::string line = Dump(message) + '\n';
  for (size_t sent = 0; sent < line.size();) {
    const ssize_t count =
        send(fd_, line.data() + sent, line.size() - sent, MSG_NOSIGNAL);
    if (count < 0 && errno != EINTR)
      throw std::runtime_error("the worker has gone");
    if (count > 0) sent += count;
  }
  size_t end = 0;
  while ((end = unread_.find('\n')) == std::string::npos) {
    std::array<char, 16384> buffer;
    const ssize_t count = read(fd_, buffer.data(), buffer.size());
    if (count < 0 && errno == EINTR) continue;
    if (count <= 0) throw std::runtime_error("the worker has gone");
    unread_.append(buffer.data(), count);
  }
  Json answer = Parse({unread_.data(), end});
  unread_.erase(0, end + 1);
  return answer;
}

Json TrialConnection::Greet() {
  return Ask({{"type", "hello"}, {"protocol", kTrialProtocol}});
}

}  // namespace tune::internal
