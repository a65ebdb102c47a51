#ifndef TUNE_OS_RUN_PROGRAM_H_
#define TUNE_OS_RUN_PROGRAM_H_

#include <stop_token>
#include <string>
#include <vector>

#include "os/file.h"
#include "os/process.h"

namespace tune::internal {

// What RunProgram runs, with its standard input and its time limit.
struct ProgramCall {
  std::vector<std::string> arguments;  // No shell sees them.
  Path dir = ".";
  std::string input;
  double timeout_s = 60;
  Environment environment = CurrentEnvironment();
};

// Runs a program to its end, and returns its
// standard output. Unless it exits with 0, throws an Error that has the
// program's name and the end of its standard error, but no argument. Neither
// the time-out, a stop nor this process's death leaves any of it running.
std::string RunProgram(const ProgramCall& call,
                       const std::stop_token& stop = {});

}  // namespace tune::internal

#endif  // TUNE_OS_RUN_PROGRAM_H_
