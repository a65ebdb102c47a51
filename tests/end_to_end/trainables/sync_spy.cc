// Preloaded by power_loss.py, which stands in for the disk. Each fsync waits
// while the test notes what it makes durable. The process also sees a boot id
// of the test's, so that the next run finds the machine restarted.
#include <dlfcn.h>
#include <linux/fcntl.h>  // The flags, without a declaration of open.
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <cerrno>
#include <cstdarg>
#include <cstdlib>
#include <string>
#include <string_view>

namespace {

int TellTheDisk(int fd) {
  sockaddr_un address{.sun_family = AF_UNIX};
  // An abstract name, which begins with a zero byte.
  std::string_view(std::getenv("SPY_SOCKET"))
      .copy(address.sun_path + 1, sizeof(address.sun_path) - 1);
  const std::string path =
      "/proc/" + std::to_string(getpid()) + "/fd/" + std::to_string(fd);
  const int disk = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
  char done = 0;
  if (TEMP_FAILURE_RETRY(connect(disk, reinterpret_cast<sockaddr*>(&address),
                                 sizeof(address))) != 0 ||
      TEMP_FAILURE_RETRY(write(disk, path.data(), path.size())) < 0 ||
      TEMP_FAILURE_RETRY(read(disk, &done, 1)) != 1) {
    std::abort();
  }
  return close(disk);
}

}  // namespace

extern "C" int fsync(int fd) { return TellTheDisk(fd); }
extern "C" int fdatasync(int fd) { return TellTheDisk(fd); }

extern "C" int open(const char* path, int flags, ...) {
  static const auto kOpen =
      reinterpret_cast<decltype(&open)>(dlsym(RTLD_NEXT, "open"));
  va_list rest;
  va_start(rest, flags);
  const mode_t mode =
      (flags & (O_CREAT | __O_TMPFILE)) != 0 ? va_arg(rest, mode_t) : 0;
  va_end(rest);
  if (std::string_view(path) == "/proc/sys/kernel/random/boot_id")
    path = std::getenv("SPY_BOOT_ID");
  return kOpen(path, flags, mode);
}
