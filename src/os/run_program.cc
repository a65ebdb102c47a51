#include "os/run_program.h"

#include <fmt/format.h>
#include <sys/mman.h>
#include <unistd.h>

#include "os/kept_process.h"

namespace tune::internal {

std::string RunProgram(const ProgramCall& call, const std::stop_token& stop) {
  const std::string& name = call.arguments.at(0);
  const Fd input(memfd_create("input", MFD_CLOEXEC));
  if (!input) throw SystemError("make", "the input of " + name);
  WriteAll(input.get(), call.input, "the input of " + name);
  lseek(input.get(), 0, SEEK_SET);

  EventLoop loop;
  std::string output;
  std::string complaint;
  KeptProcess process(
      loop, {call.arguments, call.environment, call.dir},
      {.keeper = RequireTool("tune-keeper"), .input = input.get()},
      {.started = [](pid_t /*pid*/) {},
       .output =
           [&](bool is_stderr, std::string_view text) {
             constexpr size_t kLongestComplaint = 1024;
             (is_stderr ? complaint : output) += text;
             if (complaint.size() > kLongestComplaint)
               complaint.erase(0, complaint.size() - kLongestComplaint);
           },
       .ended = [] {}});
  bool late = false;
  const auto timer = loop.After(call.timeout_s, [&] { late = true; });
  const std::stop_callback wake(stop, [&] { loop.Post([] {}); });
  while (!process.ended()) {
    if (stop.stop_requested()) throw Error(name + " was cancelled");
    if (late)
      throw Error(fmt::format("{} took over {:g} s", name, call.timeout_s));
    loop.Turn();
  }
  if (process.status() == 0) return output;
  complaint.erase(complaint.find_last_not_of(" \r\n") + 1);
  throw Error(fmt::format("{} {}{}{}", name, process.Fate(),
                          complaint.empty() ? "" : ": ", complaint));
}

}  // namespace tune::internal
