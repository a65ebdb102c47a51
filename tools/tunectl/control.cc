// The commands that talk to a head, or for one.
#include "head/control.h"

#include <fmt/format.h>

#include <chrono>
#include <cstdlib>
#include <thread>

#include "record/owner.h"
#include "record/reader.h"
#include "trial/connection.h"
#include "tunectl/common.h"
#include "worker/daemon.h"

namespace tune::internal {
namespace {

// So that the next command of a script finds the folder free.
void AwaitEndOfRun(const Path& dir) {
  constexpr std::chrono::milliseconds kPause(20);
  constexpr int kMostPausesOnceEnded = 150;
  const auto owner = Owner::Of(dir);
  for (int pauses = 0; pauses < kMostPausesOnceEnded;) {
    const auto now = Owner::Of(dir);
    if (!owner || !now || now->pid != owner->pid) return;
    if (owner->runs_others &&
        (pauses > 0 || !RecordReader(dir).Note("ended").is_null())) {
      ++pauses;
    }
    std::this_thread::sleep_for(kPause);
  }
}

Json ValueToReport(const std::string& text) {
  if (auto number = ParseNumber(text)) return *number;
  if (Lower(text) == "true" || Lower(text) == "false")
    return Lower(text) == "true";
  return text;
}

}  // namespace

int StopCommand(const Arguments& arguments) {
  const auto trial = TrialArgument(arguments);
  AskHead(arguments.dir, trial);
  if (!trial) AwaitEndOfRun(arguments.dir);
  Note(trial ? fmt::format("trial {} is stopped", *trial)
             : "the run has stopped; the command that began it resumes it");
  return 0;
}

int ClusterInitCommand(const Arguments& arguments) {
  Cluster cluster = Cluster::Create(arguments.address);
  if (arguments.timeout)
    cluster.timeout_s =
        Field(Json(*arguments.timeout), "--timeout").NumberIn(1, 86400);
  cluster.Write(arguments.out);
  Note(
      fmt::format("Wrote {0}. It holds the cluster's key: copy it privately to "
                  "each node. Then\n"
                  "  on each node:  tunectl worker --cluster {0}\n"
                  "  on {1}:  tunectl run EXPERIMENT --cluster {0}",
                  ShellWord(arguments.out), cluster.host()));
  return 0;
}

int WorkerCommand(const Arguments& arguments) {
  if (arguments.launched) {
    RunLaunchedDaemon(Cluster::Read(arguments.cluster), arguments.name,
                      DeclaredResources(arguments));
    return 0;
  }
  RunDaemon({Cluster::Read(arguments.cluster),
             NodeOffer::Detect(DeclaredResources(arguments)), arguments.name,
             arguments.work_dir});
  return 0;
}

int ReportCommand(const Arguments& arguments) {
  Json message = {{"type", "report"}, {"metrics", Json::object()}};
  for (const std::string& assignment : arguments.assignments) {
    const auto [key, text] = SplitAssignment(assignment, "a metric");
    message["metrics"][key] = ValueToReport(text);
  }
  if (!arguments.checkpoint.empty())
    message["checkpoint"] =
        std::filesystem::absolute(arguments.checkpoint).string();
  if (std::getenv("TUNE_SOCKET") == nullptr) {
    Print(Dump(message["metrics"]) + '\n');
    return AsNumber(message["metrics"].value("done", Json())).value_or(0) != 0
               ? kExitStopTrial
               : 0;
  }
  TrialConnection connection;
  connection.Greet();
  return connection.Ask(message).at("type") == "continue" ? 0 : kExitStopTrial;
}

}  // namespace tune::internal
