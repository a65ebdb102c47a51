#include "tune/tune.h"

#include <cstdlib>

#include "analysis/edges.h"
#include "api/detached_run.h"
#include "base/status.h"
#include "head/detach.h"
#include "head/head.h"
#include "head/recovery.h"
#include "log/standard_error.h"
#include "os/user_path.h"
#include "spec/named_function.h"
#include "spec/trainables.h"
#include "trial/registry.h"

namespace tune {
namespace internal {
namespace {

void SayEdgeHints(const Path& dir) {
  RecordReader reader(dir);
  for (const std::string& hint : EdgeHints(reader))
    WriteToStderr(dir.filename().string() + ": " + hint + '\n');
  AwaitStderr();
}

std::vector<RunReport> RunHere(const std::vector<Experiment>& experiments,
                               const RunOptions& options,
                               const HeadOptions::OnStart& on_start) {
  HeadOptions head = HeadOptionsFor(options);
  head.on_start = on_start;
  const auto check = [&](size_t i) {
    const Experiment named = WithFunctionNamed(experiments[i]);
    CheckedExperiment checked = CheckExperiment(named, options.amend);
    if (!head.cluster) RequireRunnable(named, checked.spec);
    return checked;
  };
  std::vector<RunReport> reports =
      RunHead(CheckAndRecover(experiments.size(), check, options.quiet), head);
  for (const RunReport& report : reports) {
    if (!options.quiet && report.outcome == Outcome::kFinished)
      SayEdgeHints(report.dir);
  }
  return reports;
}

}  // namespace

HeadOptions HeadOptionsFor(const RunOptions& options) {
  HeadOptions head{.resources = options.resources,
                   .retry_failed = options.retry_failed,
                   .quiet = options.quiet,
                   .log = {.sink = options.log_sink},
                   .stop = options.stop_token,
                   .handles_signals = options.handle_signals};
  if (!options.cluster.empty())
    head.cluster = Cluster::Read(ExpandUnlessPresent(options.cluster, "."));
  return head;
}

absl::Status StatusOf(const RunReport& report) {
  if (report.outcome == Outcome::kFailed)
    return absl::AbortedError(report.reason);
  return report.outcome == Outcome::kInterrupted
             ? absl::CancelledError("interrupted: " + report.reason)
             : absl::OkStatus();
}

}  // namespace internal

void Init(int argc, char** argv) {
  const char* order = std::getenv(internal::kServeVariable);
  if (order == nullptr) {
    const internal::Strings arguments(argv + std::min(argc, 1), argv + argc);
    internal::AllowLinkedTrainables(arguments);
    const auto run = internal::FindDetachedRun(arguments);
    if (!run) return;
    std::exit(internal::ServeDetached([&](const auto& on_start) {
      internal::RunHere(run->experiments, run->options, on_start);
    }));
  }
  const std::string text = order;
  // A trial may start programs that use tunectl themselves.
  unsetenv(internal::kServeVariable);
  const size_t space = text.find(' ');
  std::exit(internal::Serve(text.substr(0, space), text.substr(space + 1)));
}

ListOr<Analysis> RunAll(const std::vector<Experiment>& experiments,
                        const RunOptions& options) {
  const auto reports = internal::CatchAsStatus([&] {
    if (!options.detach) return internal::RunHere(experiments, options, {});
    std::vector<internal::RunReport> started;
    for (const auto& dir : internal::StartDetachedRun({experiments, options}))
      started.push_back({dir});
    return started;
  });
  if (!reports.ok()) return reports.status();
  std::vector<Analysis> analyses;
  for (const internal::RunReport& report : *reports) {
    if (absl::Status status = internal::StatusOf(report); !status.ok())
      return status;
    const auto analysis = Analysis::Open(report.dir);
    if (!analysis.ok()) return analysis.status();
    analyses.push_back(*analysis);
  }
  return analyses;
}

absl::StatusOr<Analysis> Run(const Experiment& experiment,
                             const RunOptions& options) {
  const auto analyses = RunAll({experiment}, options);
  if (!analyses.ok()) return analyses.status();
  return analyses->front();
}

}  // namespace tune
