#ifndef TUNE_OS_SIGNALS_H_
#define TUNE_OS_SIGNALS_H_

#include <csignal>
#include <stop_token>

namespace tune::internal {

// While any exists, SIGINT, SIGTERM and SIGHUP are counted and end nothing, and
// a write to a closed pipe or past the file size limit fails with an error. The
// earlier handlers return with the last one's end.
class SignalCounter {
 public:
  // Without `handles`, it changes no handler and counts no signal. A request of
  // `stop` counts as one.
  explicit SignalCounter(bool handles = true, std::stop_token stop = {});
  SignalCounter(const SignalCounter&) = delete;
  SignalCounter& operator=(const SignalCounter&) = delete;
  ~SignalCounter();

  // How many have come since this was made.
  int count() const;
  // Whether the last one was SIGINT, as Ctrl-C sends.
  static bool LastWasInterrupt();
  // Whether any has been counted in this process, ever.
  static bool AnyHasCome();

 private:
  const bool handles_;
  const std::stop_token stop_;
  int before_;
};

// While it exists, a write to a closed pipe or past the file size limit fails
// with an error, on this thread and on those that it starts. No handler
// changes.
class BlockedWriteSignals {
 public:
  BlockedWriteSignals();
  BlockedWriteSignals(const BlockedWriteSignals&) = delete;
  BlockedWriteSignals& operator=(const BlockedWriteSignals&) = delete;
  ~BlockedWriteSignals();

 private:
  sigset_t blocked_{};  // Those that were not blocked already.
};

}  // namespace tune::internal

#endif  // TUNE_OS_SIGNALS_H_
