// Workers as Slurm's batch jobs, or as steps of the job that runs the head.
#include <fmt/format.h>
#include <re2/re2.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <future>
#include <map>
#include <set>
#include <sstream>
#include <string>
#include <thread>

#include "launch/allocation.h"
#include "launch/launcher.h"
#include "launch/slurm_commands.h"
#include "os/pause.h"
#include "os/run_program.h"

namespace tune::internal {
namespace {

using Stage = JobState::Stage;

Strings LinesOf(const std::string& text) {
  std::istringstream stream(text);
  Strings lines;
  for (std::string line; std::getline(stream, line);) lines.push_back(line);
  return lines;
}

Stage StageOf(const std::string& state) {
  static const std::map<std::string, Stage> kStages = {
      {"BOOT_FAIL", Stage::kFailed}, {"CANCELLED", Stage::kOver},
      {"COMPLETED", Stage::kOver},   {"COMPLETING", Stage::kRunning},
      {"DEADLINE", Stage::kFailed},  {"FAILED", Stage::kFailed},
      {"NODE_FAIL", Stage::kOver},   {"OUT_OF_MEMORY", Stage::kFailed},
      {"PREEMPTED", Stage::kOver},   {"RUNNING", Stage::kRunning},
      {"TIMEOUT", Stage::kOver}};
  const auto found = kStages.find(state);
  return found == kStages.end() ? Stage::kWaiting : found->second;
}

// Whether a job waits, for this reason of squeue's, until a limit is changed.
bool WaitsForEver(const std::string& reason) {
  static const RE2 kLasting(
      "PartitionTimeLimit|PartitionConfig|BadConstraints|MaxMemPerLimit|"
      "DependencyNeverSatisfied|Invalid(Account|QOS)|(Account|QOS)NotAllowed|"
      "QOSMin.*|(QOS|Assoc)Max.*Per(Job|Node).*");
  return RE2::FullMatch(reason, kLasting);
}

// A line of squeue's.
struct QueuedJob {
  static constexpr const char* kFormat =
      "--Format=JobID:32,State:32,PreemptTime:32,Partition:1024,Reason:256";

  explicit QueuedJob(const std::string& line) {
    std::istringstream fields(line);
    fields >> id >> state >> preempt_time >> partition >> std::ws;
    std::getline(fields, reason);
    reason.erase(reason.find_last_not_of(' ') + 1);
  }

  bool is_preempted() const {
    return preempt_time.find(':') != std::string::npos;
  }
  // With several partitions, the reason may be that of only one.
  bool is_stuck() const {
    return state == "PENDING" && partition.find(',') == std::string::npos &&
           WaitsForEver(reason);
  }

  std::string id;
  std::string state;
  std::string preempt_time;
  std::string partition;
  std::string reason;
};

// sbatch takes only the last --exclude, so ours repeats the user's.
std::string ExcludeOption(const Strings& options, const Strings& nodes) {
  std::string option = "--exclude=";
  for (const std::string& given : options) {
    if (given.starts_with("--exclude=")) option = given + ",";
  }
  return option + Join(nodes, ",");
}

// Submits each worker as a Slurm job of its own, with sbatch.
class BatchLauncher : public Launcher {
 public:
  explicit BatchLauncher(LaunchContext context)
      : context_(std::move(context)) {}

  void Submit(int number) override {
    MakeDirs(context_.log_dir);
    try {
      SubmitJob(number);
    } catch (const Error&) {
      // The partition may have no other node, so the next try takes any.
      excluded_.clear();
      throw;
    }
  }

  std::map<int, JobState> Poll() override {
    std::map<std::string, QueuedJob> by_id;
    for (const std::string& line : Queue({"--states=all"})) {
      const QueuedJob job(line);
      by_id.emplace(job.id, job);
    }
    std::map<int, JobState> jobs;
    for (const auto& [number, id] : ids_) {
      if (by_id.contains(id)) jobs[number] = Follow(by_id.at(id));
    }
    return jobs;
  }

  void Cancel(int number) override {
    AskSlurm({"scancel", "--quiet", ids_.at(number)});
    warned_.erase(ids_.at(number));
    ids_.erase(number);
    KeepIds();
  }

  // A worker puts its node's name before its own.
  void AvoidMachineOf(int /*number*/, const std::string& worker) override {
    if (const size_t end = worker.rfind("-worker-"); end != std::string::npos)
      excluded_.push_back(worker.substr(0, end));
  }

  std::map<int, JobState> TakeOver() override {
    if (!context_.has_last_credentials) return Launcher::TakeOver();
    std::istringstream kept(TryReadFile(IdsFile()).value_or(""));
    std::set<std::string> known;
    int number = 0;
    for (std::string id; kept >> number >> id; known.insert(id))
      ids_[number] = id;
    // The last head may have died between a submission and its note of it.
    for (const std::string& line : Queue({})) {
      if (const QueuedJob job(line); !known.contains(job.id))
        AskSlurm({"scancel", "--quiet", job.id});
    }
    std::map<int, JobState> jobs = Poll();
    for (const auto& [listed, id] : ids_) jobs.try_emplace(listed);
    return jobs;
  }

  void CancelAll() override {
    constexpr int kMostPolls = 8;
    AskSlurm(Own({"scancel", "--quiet"}));
    for (int polls = 1; polls <= kMostPolls && !Queue({}).empty(); ++polls)
      Pause(0.2 * polls, {});
  }

 private:
  void SubmitJob(int number) {
    Strings line = SbatchOptions();
    line.emplace_back("/dev/stdin");
    for (std::string& word : WorkerLine(context_.rules, number, "/dev/stdin"))
      line.push_back(std::move(word));
    // Only its owner and Slurm's operators can read a job's script. The shell
    // expands nothing in a quoted document, and no line of JSON can end one.
    const std::string script =
        "#!/bin/sh\nexec \"$@\" <<'END'\n" + context_.credentials + "\nEND\n";
    const Strings answer = AskSlurm(line, script);
    if (answer.empty()) throw Error("sbatch named no job");
    ids_[number] = answer.back().substr(0, answer.back().find(';'));
    KeepIds();
  }

  // Slurm does not tell which worker a job runs, so the next head reads it
  // here.
  Path IdsFile() const { return context_.kept_dir / "jobs"; }

  void KeepIds() const {
    if (context_.kept_dir.empty()) return;
    std::string text;
    for (const auto& [number, id] : ids_)
      text += fmt::format("{} {}\n", number, id);
    ReplaceFile(IdsFile(), text);
  }

  Strings Own(Strings line) const {
    line.push_back(fmt::format("--user={}", getuid()));
    line.push_back("--name=" + context_.tag);
    return line;
  }

  Strings Queue(Strings options) const {
    options.insert(options.begin(),
                   {"squeue", "--noheader", "--all", QueuedJob::kFormat});
    return AskSlurm(Own(std::move(options)));
  }

  // The job's state. Also tells its worker if it is being pre-empted.
  JobState Follow(const QueuedJob& queued) {
    JobState job{queued.is_stuck() ? Stage::kStuck : StageOf(queued.state),
                 fmt::format("job {} is {} ({})", queued.id, queued.state,
                             queued.reason)};
    if (job.stage == Stage::kFailed) job.reason += LastWords(queued.id);
    if (queued.state != "RUNNING") return job;
    job.grace_s = GraceTimeOf(queued.partition);
    // As the grace begins, Slurm signals a job's steps, but not its script.
    // --batch spares the trials, which can then save.
    if (queued.is_preempted() && !warned_.contains(queued.id)) {
      AskSlurm({"scancel", "--quiet", "--batch", "--signal=TERM", queued.id});
      warned_.insert(queued.id);
    }
    return job;
  }

  double GraceTimeOf(const std::string& partition) {
    static const RE2 kGraceTime(R"(\bGraceTime=(\d+))");
    const auto [known, is_new] = grace_times_.emplace(partition, 0);
    // Asked only once, even if Slurm does not tell.
    if (is_new) {
      RE2::PartialMatch(
          Join(AskSlurm({"scontrol", "--all", "show", "partition", partition})),
          kGraceTime, &known->second);
    }
    return known->second;
  }

  // The user's options come after those that they may override.
  Strings SbatchOptions() const {
    const LaunchRules& rules = context_.rules;
    std::string log_pattern;
    for (const char letter : context_.log_dir.string())
      log_pattern.append(letter == '%' ? 2 : 1, letter);
    Strings line = {
        "sbatch", "--output=" + log_pattern + "/%j.log",
        fmt::format("--cpus-per-task={}", rules.resources.at("cpu") / kWhole)};
    if (const int64_t gpus = AmountOf(rules.resources, "gpu"))
      line.push_back(fmt::format("--gres=gpu:{}", gpus / kWhole));
    if (const int64_t bytes = AmountOf(rules.resources, "memory"))
      line.push_back(fmt::format("--mem={}M", ((bytes - 1) >> 20) + 1));
    if (!rules.partition.empty())
      line.push_back("--partition=" + rules.partition);
    if (!rules.time.empty()) line.push_back("--time=" + rules.time);
    line.insert(line.end(), rules.options.begin(), rules.options.end());
    if (!excluded_.empty())
      line.push_back(ExcludeOption(rules.options, excluded_));
    line.insert(line.end(), {"--job-name=" + context_.tag, "--nodes=1",
                             "--ntasks=1", "--no-requeue", "--parsable"});
    return line;
  }

  std::string LastWords(const std::string& id) const {
    const Path log = context_.log_dir / (id + ".log");
    const Strings lines = LinesOf(TryReadFile(log).value_or(""));
    return lines.empty() ? "; it wrote nothing to " + log.string()
                         : ": " + lines.back();
  }

  const LaunchContext context_;
  std::map<int, std::string> ids_;
  Strings excluded_;  // Names of Slurm's nodes.
  std::set<std::string>
      warned_;  // A second SIGTERM would end a worker at once.
  std::map<std::string, double> grace_times_;  // By partition.
};

// Starts a worker with srun on each node of the Slurm allocation that the head
// runs in.
class StepLauncher : public Launcher {
 public:
  explicit StepLauncher(LaunchContext context) : context_(std::move(context)) {}

  void Submit(int number) override {
    const std::string node = FreeNode();
    Strings line = {"srun",
                    "--nodes=1",
                    "--ntasks=1",
                    "--nodelist=" + node,
                    "--overlap",
                    "--whole",
                    "--cpu-bind=none",
                    "--mpi=none",
                    "--job-name=" + StepName(number)};
    // The step would inherit the job's request, which is for all nodes
    // together, or for one of many tasks.
    if (const int64_t gpus = gpus_[node])
      line.push_back(fmt::format("--gpus={}", gpus));
    for (std::string& word : WorkerLine(context_.rules, number, "/dev/stdin"))
      line.push_back(std::move(word));
    constexpr double kWeek = 7 * 86400;
    const ProgramCall call{
        .arguments = line,
        .input = context_.credentials,
        .timeout_s = 3 * kWeek,
        .environment = ForSlurmCommands(CurrentEnvironment())};
    std::packaged_task<void(const std::stop_token&)> run(
        [call](const std::stop_token& stop) { RunProgram(call, stop); });
    steps_[number] = {node, run.get_future().share(),
                      std::jthread(std::move(run))};
  }

  std::map<int, JobState> Poll() override {
    std::map<int, JobState> jobs;
    for (const auto& [number, step] : steps_) {
      try {
        if (step.outcome.wait_for(std::chrono::seconds(0)) ==
            std::future_status::ready) {
          step.outcome.get();
        } else {
          jobs[number] = {Stage::kRunning, "it starts on " + step.node};
        }
      } catch (const Error& error) {
        jobs[number] = {Stage::kFailed, error.what()};
      }
    }
    return jobs;
  }

  void Cancel(int number) override {
    CancelSteps(StepName(number));
    steps_.erase(number);
  }

  void CancelAll() override {
    CancelSteps(context_.tag);
    steps_.clear();
  }

 private:
  // A running srun, and the thread that waits for it.
  struct Step {
    std::string node;
    std::shared_future<void> outcome;
    std::jthread srun;
  };

  std::string StepName(int number) const {
    return fmt::format("{}-{:06}", context_.tag, number);
  }

  std::string FreeNode() {
    if (nodes_.empty()) {
      gpus_ = GpusByNode(job_);
      nodes_ = AskSlurm({"scontrol", "show", "hostnames"});
    }
    std::set<std::string> taken;
    for (const auto& [number, step] : steps_) taken.insert(step.node);
    for (const std::string& node : nodes_) {
      if (!taken.contains(node)) return node;
    }
    throw Error("every node of the allocation has its worker");
  }

  // With SIGTERM, so that a worker tidies its node.
  void CancelSteps(const std::string& name_prefix) const {
    constexpr int kMostPolls = 6;
    for (int polls = 1; polls <= kMostPolls; ++polls) {
      Strings line = {"scancel", "--quiet",
                      polls == kMostPolls ? "--signal=KILL" : "--signal=TERM"};
      const size_t without_steps = line.size();
      for (const std::string& step :
           AskSlurm({"squeue", "--noheader", "--steps", "--format=%j %i",
                     "--jobs=" + job_})) {
        if (step.starts_with(name_prefix))
          line.push_back(step.substr(step.rfind(' ') + 1));
      }
      if (line.size() == without_steps) return;
      AskSlurm(line);
      Pause(0.3 * polls, {});
    }
  }

  const LaunchContext context_;
  const std::string job_ = std::getenv("SLURM_JOB_ID");
  Strings nodes_;
  std::map<std::string, int64_t> gpus_;  // By node.
  std::map<int, Step> steps_;
};

}  // namespace

std::unique_ptr<Launcher> MakeBatchLauncher(const LaunchContext& context) {
  return std::make_unique<BatchLauncher>(context);
}

std::unique_ptr<Launcher> MakeStepLauncher(const LaunchContext& context) {
  return std::make_unique<StepLauncher>(context);
}

}  // namespace tune::internal
