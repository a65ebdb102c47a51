#ifndef TUNE_OS_KEPT_PROCESS_H_
#define TUNE_OS_KEPT_PROCESS_H_

#include <array>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "os/event_loop.h"
#include "os/process.h"

namespace tune::internal {

// A command line, with the environment and the folder to run it in.
struct ProgramLine {
  std::vector<std::string> arguments;  // The first is looked for on its PATH.
  Environment environment;
  Path dir;
};

// A program under a tune-keeper, which leaves none of its descendants behind,
// even if this process is killed. Handlers run on the loop, and must not
// destroy this object.
class KeptProcess {
 public:
  struct Handlers {
    std::function<void(pid_t)> started;
    std::function<void(bool is_stderr, std::string_view text)> output;
    // After the last output, once all descendants are gone.
    std::function<void()> ended;
  };
  struct Setting {
    Path keeper;
    int input = -1;  // Standard input; by default nothing.
    int lock = -1;   // The keeper holds this open for as long as it lives.
    // It stays in this process's group, and so under its terminal's control.
    bool shares_terminal = false;
    // It writes where this process does, and `output` is never called.
    bool shares_output = false;
  };

  KeptProcess(EventLoop& loop, const ProgramLine& line, const Setting& setting,
              Handlers handlers);
  KeptProcess(const KeptProcess&) = delete;
  KeptProcess& operator=(const KeptProcess&) = delete;
  // Kills, and waits until all are gone.
  ~KeptProcess();

  // SIGTERM to the program's process group.
  void Terminate() { Order('T'); }
  void Kill() {
    was_told_to_kill_ = true;
    Order('K');
  }
  // SIGSTOP or SIGCONT to the program and all its descendants.
  void SetFrozen(bool is_frozen) { Order(is_frozen ? 'S' : 'C'); }

  // While output is held, a program that writes much will block.
  void HoldOutput(bool hold);
  // Passes on what has been written so far, held or not.
  void DrainOutput();

  pid_t pid() const { return pid_; }  // 0 until it has started.
  pid_t keeper() const { return keeper_; }
  bool was_told_to_kill() const { return was_told_to_kill_; }
  bool ended() const { return !control_; }
  // Once ended: as waitpid gives it,
  int status() const { return status_; }
  // and in words, such as "exited with status 3".
  std::string Fate() const;
  // The errno for which it could not start, or 0.
  int start_error() const { return start_error_; }
  // Once ended: the CPU time of all its processes, and the most bytes that one
  // had resident. Both are 0 if the keeper itself was killed.
  double cpu_s() const { return static_cast<double>(cpu_micros_) * 1e-6; }
  int64_t peak_resident() const { return peak_resident_; }

 private:
  void Order(char letter);
  void OnControl();
  size_t ReadOutput(size_t stream);

  EventLoop& loop_;
  Handlers handlers_;
  std::string program_;
  pid_t keeper_ = 0;
  pid_t pid_ = 0;
  int status_ = 0;
  int start_error_ = 0;
  int64_t cpu_micros_ = 0;
  int64_t peak_resident_ = 0;
  bool was_told_to_kill_ = false;
  bool keeper_concluded_ = false;
  std::string unread_;
  Fd control_;
  std::array<Fd, 2> pipes_;
  EventLoop::Subscription control_watch_;
  std::array<EventLoop::Subscription, 2> pipe_watches_;
};

// Keeps the last lines of a stream, for an error message.
class OutputTail {
 public:
  void Add(std::string_view text);
  // `message`, followed by the lines if there are any.
  std::string After(const std::string& message) const;
  const std::string& text() const { return text_; }

 private:
  std::string text_;
};

}  // namespace tune::internal

#endif  // TUNE_OS_KEPT_PROCESS_H_
