// run and check.
#include <fmt/format.h>

#include <variant>

#include "analysis/queries.h"
#include "base/table.h"
#include "files/layout.h"
#include "head/head.h"
#include "head/recovery.h"
#include "space/placeholders.h"
#include "tunectl/common.h"
#include "tunectl/detach.h"

namespace tune::internal {
namespace {

// Whether a trial has ended without the metric, and none has reported it.
bool MetricSeemsMisspelled(const Path& dir) {
  RecordReader reader(dir);
  bool is_reported = false;
  reader.ReadTrials([&](TrialSummary&& trial) {
    if (trial.objective) is_reported = true;
  });
  if (is_reported) return false;
  bool is_missed = false;
  reader.ReadFacts(0, reader.LastId(), [&](double /*time*/, Entry&& entry) {
    const auto* ended = std::get_if<TrialEnded>(&entry);
    if (ended != nullptr && ended->metric_missing) is_missed = true;
  });
  return is_missed;
}

// Says how an experiment ended, and returns its exit status.
int Conclude(const RunReport& report, const Arguments& arguments) {
  const std::string name = report.dir.filename();
  if (report.outcome != Outcome::kFinished) {
    const bool failed = report.outcome == Outcome::kFailed;
    Note(fmt::format("{}: {}: {}\nThe same command resumes it.", name,
                     failed ? "the run failed" : "interrupted", report.reason));
    return failed ? kExitFailed : kExitInterrupted;
  }
  if (!report.reason.empty())
    Note(fmt::format("{}: ended: {}", name, report.reason));
  if (!RecordReader(report.dir).ReadStudy().metric.empty()) {
    try {
      if (arguments.files.size() > 1) PrintLines({name + ":"});
      BestCommand({.dir = report.dir});
    } catch (const NotFoundError& error) {
      Note(fmt::format("{}: {}", name, error.what()));
    }
  }
  if (report.failed_trials == 0) return 0;
  if (MetricSeemsMisspelled(report.dir)) {
    Note(fmt::format(
        "{}: {} failed, and none has reported the metric. `tunectl trials {}` "
        "shows what they reported. If `metric` is misspelled, correct it and "
        "give the experiment another `name`.",
        name, Count(report.failed_trials, "trial"), ShellWord(report.dir)));
    return kExitFailed;
  }
  Note(fmt::format(
      "{}: {} failed. `tunectl trials {}` says why, and {} runs them again.",
      name, Count(report.failed_trials, "trial"), ShellWord(report.dir),
      arguments.caller ? "retry_failed=True" : "--retry-failed"));
  return kExitFailed;
}

std::string DescribeCount(const Spec& spec) {
  const int64_t grid = GridSize(*spec.space);
  const std::optional<RepeatRules>& repeats = spec.rules.repeats;
  const std::string noun = repeats ? "config" : "trial";
  std::string count = spec.rules.trial_count
                          ? Count(*spec.rules.trial_count, noun)
                          : noun + "s without limit";
  if (repeats) {
    count += fmt::format(
        ", each run {}{}",
        repeats->min < repeats->max ? fmt::format("{} to ", repeats->min) : "",
        Count(repeats->max, "time"));
  }
  return grid > 1 ? fmt::format("{}, over a grid of {}", count, grid) : count;
}

void PrintSamples(const Spec& spec) {
  constexpr int64_t kSamples = 3;
  Print("\nSample trials:\n");
  for (TrialId id = 0;
       id < std::min(kSamples, spec.rules.trial_count.value_or(kSamples));
       ++id) {
    const auto trial = spec.plan->Create(id, nullptr);
    if (!trial) break;
    PrintLines({fmt::format("  {}: {}", id, Dump(*trial->config))});
    Strings words = ExpandCommand(
        spec.trainable.command,
        {trial->config.get(), id, trial->seed, TrialDir(spec.dir, id)});
    for (std::string& word : words) word = ShellWord(word);
    if (!words.empty()) PrintLines({"     " + Join(words, " ")});
  }
}

std::vector<RunReport> RunFiles(const Arguments& arguments,
                                const HeadOptions::OnStart& on_start) {
  HeadOptions options{.resources = DeclaredResources(arguments),
                      .retry_failed = arguments.retry_failed,
                      .quiet = arguments.quiet,
                      .log = {arguments.verbosity},
                      .on_start = on_start};
  if (!arguments.cluster.empty())
    options.cluster = Cluster::Read(arguments.cluster);
  std::vector<CheckedExperiment> experiments = CheckAndRecover(
      arguments.files.size(),
      [&](size_t i) { return LoadExperiment(arguments.files[i], arguments); },
      arguments.quiet);
  return RunHead(std::move(experiments), options);
}

}  // namespace

int RunCommand(const Arguments& arguments) {
  if (arguments.detach) {
    return RunDetached(
        [&](const auto& on_start) { RunFiles(arguments, on_start); },
        arguments.quiet);
  }
  int status = 0;
  for (const RunReport& report : RunFiles(arguments, nullptr))
    status = std::max(status, Conclude(report, arguments));
  return status;
}

int CheckCommand(const Arguments& arguments) {
  const CheckedExperiment checked =
      LoadExperiment(arguments.files.at(0), arguments);
  const Spec& spec = checked.spec;
  const Rules& rules = spec.rules;
  for (const std::string& notice : spec.notices)
    Note(spec.name + ": " + notice);
  for (const std::string& warning : spec.warnings)
    Note(spec.name + ": " + warning);
  std::vector<Strings> rows = {
      {"folder", spec.dir.string() + (exists(spec.dir / "experiment.db")
                                          ? " (exists; run resumes it)"
                                          : "")},
      {"searcher", FormatValue(spec.stored["searcher"]["type"])},
      {"scheduler", FormatValue(spec.stored["scheduler"]["type"])}};
  if (!spec.trainable.name.empty())
    rows.push_back({"trainable", spec.trainable.name});
  if (!rules.study.metric.empty())
    rows.push_back({"metric", FormatValue(spec.stored["metric"]) + ", " +
                                  FormatValue(spec.stored["mode"])});
  if (rules.computed_requests) {
    rows.push_back({"resources", "computed by the trainable"});
  } else {
    rows.push_back(
        {"resources",
         rules.resources.paths().empty()
             ? Describe(rules.resources.least())
             : Dump(spec.stored[spec.stored.value("scaling", Json()).is_null()
                                    ? "resources"
                                    : "scaling"])});
  }
  PrintLines({fmt::format("{}: {}", spec.name, DescribeCount(spec))});
  PrintLines(AlignColumns(rows));
  rows.clear();
  for (const ParameterInfo& parameter : DescribeParameters(*spec.space))
    rows.push_back({"", parameter.path, parameter.range});
  if (!rows.empty()) Print("\nParameters:\n");
  PrintLines(AlignColumns(rows));
  PrintSamples(spec);
  return 0;
}

}  // namespace tune::internal
