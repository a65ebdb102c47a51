#include "tune/tune.h"

#include <cstdlib>

#include "base/status.h"
#include "head/head.h"
#include "trial/registry.h"

namespace tune {

void Init(int argc, char** argv) {
  const char* order = std::getenv(internal::kServeVariable);
  if (order == nullptr)
    return internal::AllowLinkedTrainables(
        {argv + std::min(argc, 1), argv + argc});
  const std::string text = order;
  // A trial may start programs that use tunectl themselves.
  unsetenv(internal::kServeVariable);
  const size_t space = text.find(' ');
  std::exit(internal::Serve(text.substr(0, space), text.substr(space + 1)));
}

absl::StatusOr<std::vector<Analysis>> RunAll(
    const std::vector<Experiment>& experiments, const RunOptions& options) {
  using internal::Outcome;
  const auto reports = internal::CatchAsStatus([&] {
    internal::HeadOptions head{.resources = options.resources,
                               .retry_failed = options.retry_failed,
                               .quiet = options.quiet};
    if (!options.cluster.empty())
      head.cluster = internal::Cluster::Read(options.cluster);
    std::vector<internal::JobOrder> orders;
    for (const Experiment& experiment : experiments) {
      orders.push_back(internal::CheckExperiment(experiment));
      if (!head.cluster)
        internal::RequireRunnable(experiment, orders.back().spec);
    }
    return internal::RunHead(std::move(orders), head);
  });
  if (!reports.ok()) return reports.status();
  std::vector<Analysis> analyses;
  for (const internal::RunReport& report : *reports) {
    if (report.outcome == Outcome::kFailed)
      return absl::AbortedError(report.reason);
    if (report.outcome == Outcome::kInterrupted)
      return absl::CancelledError("interrupted: " + report.reason);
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
