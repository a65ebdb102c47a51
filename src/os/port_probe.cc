#include "os/port_probe.h"

#include <netdb.h>
#include <poll.h>
#include <sys/socket.h>

#include <cerrno>
#include <memory>
#include <optional>

#include "os/file.h"

namespace tune::internal {
namespace {

// The errno of a try to connect, or 0. Nothing if there is no route to try.
std::optional<int> TryToConnect(const addrinfo& address, double timeout_s) {
  const Fd probe(
      socket(address.ai_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
  if (!probe && errno == EAFNOSUPPORT) return std::nullopt;
  if (!probe) return errno;
  if (connect(probe.get(), address.ai_addr, address.ai_addrlen) == 0) return 0;
  if (errno == ENETUNREACH || errno == EADDRNOTAVAIL) return std::nullopt;
  if (errno != EINPROGRESS) return errno;
  pollfd watched{.fd = probe.get(), .events = POLLOUT};
  int error = ETIMEDOUT;
  socklen_t size = sizeof(error);
  if (poll(&watched, 1, static_cast<int>(timeout_s * 1000)) == 1)
    getsockopt(probe.get(), SOL_SOCKET, SO_ERROR, &error, &size);
  return error;
}

}  // namespace

bool IsPortClosed(std::string host, int port, double timeout_s) {
  std::erase_if(host,
                [](char letter) { return letter == '[' || letter == ']'; });
  const addrinfo hints{.ai_socktype = SOCK_STREAM};
  addrinfo* first = nullptr;
  if (getaddrinfo(host.c_str(), std::to_string(port).c_str(), &hints, &first) !=
      0)
    return false;
  const std::unique_ptr<addrinfo, decltype(&freeaddrinfo)> owner(first,
                                                                 freeaddrinfo);
  bool is_closed = false;
  for (const addrinfo* at = first; at != nullptr; at = at->ai_next) {
    const std::optional<int> error = TryToConnect(*at, timeout_s);
    if (error && *error != ECONNREFUSED) return false;
    is_closed |= error.has_value();
  }
  return is_closed;
}

}  // namespace tune::internal
