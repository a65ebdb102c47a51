#ifndef TUNE_TRIAL_BACKTRACE_H_
#define TUNE_TRIAL_BACKTRACE_H_

namespace tune::internal {

// From now on, a crash of this process first prints its stack to standard
// error. A signal that already has a handler, such as a sanitizer's, keeps it.
void PrintBacktraceOnCrash();

}  // namespace tune::internal

#endif  // TUNE_TRIAL_BACKTRACE_H_
