#ifndef TUNE_OS_SIGNALS_H_
#define TUNE_OS_SIGNALS_H_

#include <csignal>

namespace tune::internal {

// While any exists, SIGINT, SIGTERM and SIGHUP are counted and end nothing, and
// a write to a closed pipe or past the file size limit fails with an error. The
// earlier handlers return with the last one's end.
class SignalCounter {
 public:
  SignalCounter();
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
  int before_;
};

}  // namespace tune::internal

#endif  // TUNE_OS_SIGNALS_H_
