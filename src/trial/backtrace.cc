#include "trial/backtrace.h"

#include <dlfcn.h>
#include <execinfo.h>
#include <fcntl.h>
#include <link.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <climits>
#include <csignal>
#include <cstdint>
#include <cstdio>
#include <cstring>
#include <string_view>

namespace tune::internal {
namespace {

// So many frames fit the end of standard error that a trial's error quotes.
constexpr int kMostFrames = 14;

std::array<char, PATH_MAX> own_program;

// A call on the stack.
struct Frame {
  const char* file = "?";  // The program or the library.
  const char* exported_name = nullptr;
  std::array<char, 20> offset = {};  // In the file, as hexadecimal text.
};

Frame FrameAt(char* address) {
  Frame frame;
  Dl_info info;
  void* found = nullptr;
  auto offset = reinterpret_cast<uintptr_t>(address);
  if (dladdr1(address, &info, &found, RTLD_DL_LINKMAP) != 0) {
    const auto* object = static_cast<const link_map*>(found);
    frame.file = *object->l_name == 0 ? own_program.data() : object->l_name;
    frame.exported_name = info.dli_sname;
    offset -= object->l_addr;
  }
  std::snprintf(frame.offset.data(), frame.offset.size(), "%#zx", offset);
  return frame;
}

// Reads a line, as far as it fits. Empty at the end of the input.
std::array<char, 72> ReadName(int fd) {
  std::array<char, 72> line = {};
  size_t size = 0;
  for (char letter = 0; read(fd, &letter, 1) == 1 && letter != '\n';) {
    if (size + 1 < line.size()) line[size++] = letter;
  }
  return line;
}

// Prints frames of one file. Where binutils is installed, its addr2line gives
// the names that the file does not export, and the source lines.
void PrintFrames(const Frame* frames, int count) {
  std::array<const char*, kMostFrames + 4> arguments = {"addr2line", "-Cfse",
                                                        frames->file};
  for (int i = 0; i < count; ++i) arguments[i + 3] = frames[i].offset.data();
  std::array<int, 2> names = {-1, -1};
  if (pipe2(names.data(), O_CLOEXEC) != 0) names = {-1, -1};
  // Unlike fork and posix_spawn, it needs nothing of the heap.
  // NOLINTBEGIN(bugprone-unsafe-functions)
  const pid_t child = vfork();
  if (child == 0) {
    dup2(names[1], STDOUT_FILENO);
    close(STDERR_FILENO);
    execvp(arguments[0], const_cast<char**>(arguments.data()));
    _exit(1);
  }
  // NOLINTEND(bugprone-unsafe-functions)
  close(names[1]);
  for (const Frame* frame = frames; frame != frames + count; ++frame) {
    const auto function = ReadName(names[0]);
    const auto source = ReadName(names[0]);
    const char* name = function[0] != 0 && function[0] != '?' ? function.data()
                       : frame->exported_name != nullptr ? frame->exported_name
                                                         : "?";
    const char* number = std::strrchr(source.data(), ':');
    const char* slash = std::strrchr(frame->file, '/');
    std::array<char, 256> line;
    const int size =
        number != nullptr && number[1] >= '1' && number[1] <= '9'
            ? std::snprintf(line.data(), line.size(), "  %.72s at %.*s\n", name,
                            static_cast<int>(std::strcspn(source.data(), " ")),
                            source.data())
            : std::snprintf(line.data(), line.size(), "  %.72s in %.60s+%s\n",
                            name, slash == nullptr ? frame->file : slash + 1,
                            frame->offset.data());
    if (write(STDERR_FILENO, line.data(), size) < 0) break;
  }
  close(names[0]);
  if (child > 0) waitpid(child, nullptr, 0);
}

// The heap may be what is broken, so nothing here allocates.
void OnCrash(int signal) {
  // This function, and the kernel's way back from it.
  constexpr int kOwnFrames = 2;
  std::array<void*, kOwnFrames + kMostFrames> addresses;
  const int count = backtrace(addresses.data(), addresses.size()) - kOwnFrames;
  std::array<Frame, kMostFrames> frames;
  // All but the first are where a call returns to, just behind the call.
  for (int i = 0; i < count; ++i) {
    frames[i] = FrameAt(static_cast<char*>(addresses[kOwnFrames + i]) -
                        (i > 0 ? 1 : 0));
  }
  constexpr std::string_view kTitle = "Backtrace, most recent call first:\n";
  if (write(STDERR_FILENO, kTitle.data(), kTitle.size()) > 0) {
    for (int first = 0, end = 0; first < count; first = end) {
      while (end < count && frames[end].file == frames[first].file) ++end;
      PrintFrames(&frames[first], end - first);
    }
  }
  raise(signal);
}

}  // namespace

void PrintBacktraceOnCrash() {
  // The first call loads the unwinder, which allocates.
  void* frame = nullptr;
  backtrace(&frame, 1);
  if (readlink("/proc/self/exe", own_program.data(), PATH_MAX - 1) < 0) return;
  // A stack that has overflowed has no room for the handler.
  static std::array<char, 1 << 17> spare_stack;
  stack_t stack{};
  if (sigaltstack(nullptr, &stack) == 0 && stack.ss_sp == nullptr) {
    stack = {.ss_sp = spare_stack.data(), .ss_size = spare_stack.size()};
    sigaltstack(&stack, nullptr);
  }
  for (const int signal : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT}) {
    struct sigaction action {};
    sigaction(signal, nullptr, &action);
    if (action.sa_handler != SIG_DFL) continue;
    action.sa_handler = OnCrash;
    action.sa_flags = static_cast<int>(SA_ONSTACK | SA_RESETHAND);
    sigaction(signal, &action, nullptr);
  }
}

}  // namespace tune::internal
