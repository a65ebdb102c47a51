#ifndef TUNE_HEAD_HEAD_H_
#define TUNE_HEAD_HEAD_H_

#include <functional>
#include <map>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "log/log.h"
#include "rpc/cluster.h"
#include "spec/checked_experiment.h"
#include "tune/tune.h"

namespace tune::internal {

// The flags of `tunectl run`, or a program's RunOptions.
struct HeadOptions {
  using OnStart = std::function<void(const std::vector<Path>& dirs)>;

  std::map<std::string, double>
      resources;  // This machine's, where they are given.
  std::optional<Cluster> cluster;
  bool retry_failed = false;
  bool quiet = false;
  LogOptions log = {};
  // For a detached run. Called once the records say that it has started.
  OnStart on_start = nullptr;
  // As in RunOptions.
  std::stop_token stop = {};
  bool handles_signals = true;
};

// How one experiment's run ended.
struct RunReport {
  Path dir;
  Outcome outcome = Outcome::kFinished;
  std::string reason;
  int64_t failed_trials = 0;
};

// For the library's callers. The first throws InputError.
HeadOptions HeadOptionsFor(const RunOptions& options);
absl::Status StatusOf(const RunReport& report);

// Runs experiments side by side until each has ended. Throws InputError before
// it has changed anything, and Error if the run cannot go on; the experiments
// stay resumable.
std::vector<RunReport> RunHead(std::vector<CheckedExperiment> experiments,
                               HeadOptions options);

}  // namespace tune::internal

#endif  // TUNE_HEAD_HEAD_H_
