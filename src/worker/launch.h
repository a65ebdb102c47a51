// What an attempt's process is started with, and told.
#ifndef TUNE_WORKER_LAUNCH_H_
#define TUNE_WORKER_LAUNCH_H_

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "json/json.h"
#include "os/kept_process.h"
#include "os/private_dir.h"
#include "worker/file_transport.h"

namespace tune::internal {

// What a worker gives all its trials: the Python client and the `tunectl`
// command, in a private folder that also holds their sockets. It outlives the
// worker's sessions, and never changes once it is made.
class TrialRuntime {
 public:
  // `gpus` are the names that CUDA knows this node's cards by.
  explicit TrialRuntime(std::vector<std::string> gpus);

  const Path& dir() const { return dir_.path(); }
  const Path& keeper() const { return keeper_; }
  const Environment& environment() const { return environment_; }
  const std::vector<std::string>& gpus() const { return gpus_; }

  // Adds the worker's variables that the line does not set, and the search
  // paths of the client and the command.
  ProgramLine Complete(ProgramLine line) const;

 private:
  PrivateDir dir_;
  Path keeper_;
  Environment environment_;
  std::vector<std::string> gpus_;
};

// How to start one attempt's process, or to hand the attempt to an idle one.
struct Launch {
  // Without the variables of the TrialRuntime and of `description`, and without
  // TUNE_SOCKET: a process that is reused needs none of them.
  ProgramLine line;
  // The protocol's `trial` message.
  Json description;
  // Attempts with equal keys can share a process.
  std::string reuse_key;
  Path metrics_file = {};  // Empty if there is none.
};

// `cards` are those behind the GPUs of `start`.
Launch PlanLaunch(const TrialRuntime& runtime,
                  const std::vector<std::string>& cards,
                  const wire::Experiment& experiment,
                  const wire::AttemptKey& key, const wire::Start& start,
                  const wire::Go& go, const Workspace& workspace,
                  std::optional<int64_t> budget);

// How a plugin or a linked program is started in a mode of Serve.
ProgramLine ServingLine(const wire::Experiment& experiment, const Path& program,
                        const std::string& mode, Environment environment);

}  // namespace tune::internal

#endif  // TUNE_WORKER_LAUNCH_H_
