// Starting programs without forking, which a process with threads must avoid.
#ifndef TUNE_OS_PROCESS_H_
#define TUNE_OS_PROCESS_H_

#include <sys/types.h>

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "os/file.h"

namespace tune::internal {

using Environment = std::map<std::string, std::string>;

Environment CurrentEnvironment();

// Starts arguments[0], a path, with default signal handling, and in a session
// of its own unless it `shares_terminal`. The child's descriptor N is
// descriptors[N], and it has no others.
pid_t Spawn(const std::vector<std::string>& arguments,
            const Environment& environment, const std::vector<int>& descriptors,
            bool shares_terminal = false);

// Waits for a child, and returns its status as waitpid gives it.
int Reap(pid_t pid);

// Such as "exited with status 3" or "was killed by SIGSEGV (...)".
std::string DescribeExit(int status);

// Owns both ends of a new pipe.
struct Pipe {
  Pipe();
  Fd read;
  Fd write;
};

// Where a shell in `dir` with this PATH would find the program.
std::optional<Path> FindProgram(const std::string& name, const Path& dir,
                                const std::string& search_path);

// The file that this process runs.
Path OwnProgram();

// One of tunectl's programs: beside this one, where the build system said that
// they are, or on the PATH.
std::optional<Path> FindTool(const std::string& name);

// As FindTool, but throws if it is missing.
Path RequireTool(const std::string& name);

}  // namespace tune::internal

#endif  // TUNE_OS_PROCESS_H_
