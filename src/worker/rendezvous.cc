#include "worker/rendezvous.h"

#include <ifaddrs.h>
#include <netdb.h>
#include <netinet/in.h>
#include <sys/socket.h>

#include <array>

#include "backend/frameworks.h"

namespace tune::internal {

ReservedPort::ReservedPort()
    : socket_(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)) {
  sockaddr_in address{.sin_family = AF_INET};
  socklen_t size = sizeof(address);
  const int yes = 1;
  // Set after the bind, or the kernel could hand out the same port twice.
  if (bind(socket_.get(), reinterpret_cast<sockaddr*>(&address), size) != 0 ||
      setsockopt(socket_.get(), SOL_SOCKET, SO_REUSEADDR, &yes, sizeof(yes)) !=
          0 ||
      getsockname(socket_.get(), reinterpret_cast<sockaddr*>(&address),
                  &size) != 0) {
    throw SystemError("reserve", "a TCP port");
  }
  number_ = ntohs(address.sin_port);
}

void ReservedPort::ServeHorovodStore(EventLoop& loop,
                                     const TrialRuntime& runtime,
                                     ProgramLine line, int keeper_lock) {
  // Ranks that come early wait in the kernel's queue.
  if (listen(socket_.get(), SOMAXCONN) != 0)
    throw SystemError("listen on", "a TCP port");
  const bool runs_python =
      Path(line.arguments[0]).filename().string().starts_with("python");
  line.arguments = {runs_python ? line.arguments[0] : "python3", "-c",
                    HorovodStoreProgram()};
  store_ = std::make_unique<KeptProcess>(
      loop, line,
      KeptProcess::Setting{runtime.keeper(), socket_.get(), keeper_lock},
      KeptProcess::Handlers{[](pid_t) {}, [](bool, std::string_view) {},
                            [] {}});
  socket_ = Fd();
}

std::string InterfaceOf(const std::string& address) {
  ifaddrs* first = nullptr;
  if (getifaddrs(&first) != 0) return "";
  const std::unique_ptr<ifaddrs, decltype(&freeifaddrs)> owner(first,
                                                               freeifaddrs);
  for (const ifaddrs* entry = first; entry != nullptr;
       entry = entry->ifa_next) {
    std::array<char, NI_MAXHOST> text{};
    if (entry->ifa_addr == nullptr) continue;
    const socklen_t size = entry->ifa_addr->sa_family == AF_INET
                               ? sizeof(sockaddr_in)
                               : sizeof(sockaddr_in6);
    if (getnameinfo(entry->ifa_addr, size, text.data(), text.size(), nullptr, 0,
                    NI_NUMERICHOST) == 0 &&
        address == text.data()) {
      return entry->ifa_name;
    }
  }
  return "";
}

}  // namespace tune::internal
