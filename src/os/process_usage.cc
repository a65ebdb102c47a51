#include "os/process_usage.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <ctime>
#include <string>
#include <string_view>

#include "os/file.h"

namespace tune::internal {
namespace {

Fd OpenOfProcess(pid_t pid, const char* name, int flags) {
  return Fd(
      open(fmt::format("/proc/{}/{}", pid, name).c_str(), flags | O_CLOEXEC));
}

// Empty if it cannot be read. /proc gives these files whole to one read.
std::string ReadOfProcess(pid_t pid, const char* name) {
  std::array<char, 16384> text;
  const Fd fd = OpenOfProcess(pid, name, O_RDONLY);
  const ssize_t size = fd ? read(fd.get(), text.data(), text.size()) : 0;
  return {text.data(), static_cast<size_t>(std::max<ssize_t>(size, 0))};
}

std::optional<int64_t> NumberAfter(const std::string& text,
                                   std::string_view label) {
  const size_t at = text.find(label);
  if (at == std::string::npos) return std::nullopt;
  return std::strtoll(text.c_str() + at + label.size(), nullptr, 10);
}

// Of a line such as "VmRSS:  12 kB"; 0 if there is none.
int64_t BytesAfter(const std::string& text, std::string_view label) {
  return NumberAfter(text, label).value_or(0) * 1024;
}

// Counted as in proc(5), where the second is a name that may hold anything.
int64_t FieldOfStat(const std::string& stat, int number) {
  size_t at = stat.rfind(')');
  for (int field = 2; field < number && at != std::string::npos; ++field)
    at = stat.find(' ', at + 1);
  return at == std::string::npos ? 0
                                 : std::strtoll(stat.c_str() + at, nullptr, 10);
}

}  // namespace

std::optional<ProcessStatus> ReadProcessStatus(pid_t pid) {
  const std::string text = ReadOfProcess(pid, "status");
  const int64_t resident = BytesAfter(text, "\nVmRSS:");
  if (resident == 0) return std::nullopt;
  return ProcessStatus{
      .parent = static_cast<pid_t>(NumberAfter(text, "\nPPid:").value_or(0)),
      .memory = {resident, resident - BytesAfter(text, "\nRssFile:") +
                               BytesAfter(text, "\nVmSwap:")},
      .peak_resident = BytesAfter(text, "\nVmHWM:")};
}

Memory ReadMemoryShare(pid_t pid) {
  const std::string text = ReadOfProcess(pid, "smaps_rollup");
  const int64_t resident = BytesAfter(text, "\nPss:");
  // Before Linux 5.3, the share is not split by the kind of page.
  const int64_t anonymous =
      NumberAfter(text, "\nPss_File:")
          ? resident - BytesAfter(text, "\nPss_File:")
          : std::min(resident, BytesAfter(text, "\nAnonymous:"));
  return {resident, anonymous + BytesAfter(text, "\nSwapPss:")};
}

void ResetPeakResident(pid_t pid) {
  const Fd fd = OpenOfProcess(pid, "clear_refs", O_WRONLY);
  [[maybe_unused]] const ssize_t written = write(fd.get(), "5", 1);
}

double ReadCpuSeconds(pid_t pid) {
  constexpr int kChildrensUserTicks = 16;
  constexpr int kChildrensSystemTicks = 17;
  // The clock is exact, where /proc counts only hundredths of a second.
  clockid_t clock{};
  timespec own{};
  if (clock_getcpuclockid(pid, &clock) != 0 || clock_gettime(clock, &own) != 0)
    return 0;
  const std::string stat = ReadOfProcess(pid, "stat");
  const int64_t ticks = FieldOfStat(stat, kChildrensUserTicks) +
                        FieldOfStat(stat, kChildrensSystemTicks);
  return static_cast<double>(own.tv_sec) +
         static_cast<double>(own.tv_nsec) * 1e-9 +
         static_cast<double>(ticks) / static_cast<double>(sysconf(_SC_CLK_TCK));
}

std::optional<pid_t> ReadParent(pid_t pid) {
  constexpr int kParent = 4;
  const std::string stat = ReadOfProcess(pid, "stat");
  if (stat.empty()) return std::nullopt;
  return static_cast<pid_t>(FieldOfStat(stat, kParent));
}

}  // namespace tune::internal
