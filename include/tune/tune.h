// Runs experiments from a C++ program. Link `tune::tune`.
#ifndef TUNE_TUNE_H_
#define TUNE_TUNE_H_

#include <map>
#include <stop_token>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "tune/analysis.h"
#include "tune/control.h"
#include "tune/experiment.h"
#include "tune/list_or.h"
#include "tune/log.h"
#include "tune/trainable.h"

namespace tune {

// Call this first in main if trainables are linked in. Trial processes are this
// program started again, and in those it does not return. So trials see nothing
// that main does later, such as setting a global.
void Init(int argc, char** argv);

// What the flags of `tunectl run` say.
struct RunOptions {
  // What this machine offers, such as {{"cpu", 4}, {"gpu", 1}}. CPUs, GPUs and
  // memory are detected unless given.
  std::map<std::string, double> resources = {};
  // The file from `tunectl cluster init`, to use its workers too.
  std::filesystem::path cluster = {};
  bool retry_failed = false;
  bool quiet = false;          // No progress on standard error.
  LogSink log_sink = nullptr;  // Gets the log too, beside head.log.
  // Run returns once the run has started, which goes on in a process of its
  // own: this program, started again. So it needs Init, and takes no blobs, no
  // `log_sink`, no `stop_token` and none of an Experiment's functions and
  // objects.
  bool detach = false;
  // Accepts a changed `config`, `constraints`, `searcher` or `scheduler`, and
  // keeps the trials so far.
  bool amend = false;
  // A request to stop interrupts the run as SIGINT does: trials get
  // `failure.grace_s` to save, and the status is Cancelled.
  std::stop_token stop_token = {};
  // Whether the run takes over SIGINT, SIGTERM, SIGHUP, SIGPIPE and SIGXFSZ
  // while it lasts. If not, it changes no handler.
  bool handle_signals = true;
};

// Runs, resumes or extends an experiment. Trials that fail show in the
// analysis, not in the status, which is
//   InvalidArgument  for bad input; nothing was started or written;
//   Cancelled        after an interruption;
//   Aborted          if the run itself failed.
// After the last two, the same call continues the experiment.
absl::StatusOr<Analysis> Run(const Experiment& experiment,
                             const RunOptions& options = {});

// As Run, for experiments that share the machines fairly.
ListOr<Analysis> RunAll(const std::vector<Experiment>& experiments,
                        const RunOptions& options = {});

}  // namespace tune

#endif  // TUNE_TUNE_H_
