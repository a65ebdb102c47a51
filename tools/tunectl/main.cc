// Reads the command line.
#include <CLI/CLI.hpp>
#include <map>

#include "tunectl/commands.h"

namespace tune::internal {
namespace {

using Handler = int (*)(const Arguments&);

// Declares every command and flag, and calls the command that was given.
class CommandLine {
 public:
  CommandLine() {
    app_.set_version_flag("--version", "tunectl " TUNE_VERSION);
    app_.footer(
        "`tunectl COMMAND --help` says more.\n"
        "Exit status: 0 done, 1 a trial or the run failed, 2 bad input, 130 "
        "interrupted.");
    app_.require_subcommand(0, 1);
    AddRunning();
    AddSteering();
    AddDebug();
    AddListing();
    AddReading();
    AddDashboard();
    AddCluster();
    AddReport();
    AddForPython();
  }

  int Run(int argc, char** argv) {
    try {
      app_.parse(argc, argv);
    } catch (const CLI::ParseError& error) {
      return app_.exit(error) == 0 ? 0 : kExitBadInput;
    }
    for (const auto& [command, handler] : handlers_) {
      if (command->parsed())
        return Execute(arguments_.locate ? LocateCommand : handler, arguments_);
    }
    std::cerr << app_.help();
    return kExitBadInput;
  }

 private:
  CLI::App& Add(CLI::App& parent, const char* name, Handler handler,
                const char* summary, const char* details) {
    CLI::App* command = parent.add_subcommand(name, summary)->footer(details);
    handlers_[command] = handler;
    return *command;
  }

  static CLI::Option* AddWord(CLI::App& command, const char* flag,
                              std::string& value,
                              const std::vector<std::string>& words,
                              const char* help) {
    return command.add_option(flag, value, help)
        ->transform(CLI::IsMember(words, CLI::ignore_case));
  }

  void AddOverrides(CLI::App& command) {
    command
        .add_option("--set", arguments_.assignments,
                    "Override a setting; / goes into an object, and a VALUE "
                    "that is not JSON is a string")
        ->type_name("KEY=VALUE")
        ->allow_extra_args(false);
    command
        .add_option("--storage", arguments_.storage,
                    "Keep the experiment in DIR/NAME")
        ->type_name("DIR");
  }

  void AddResources(CLI::App& command) {
    command
        .add_option(
            "--cpus", arguments_.cpus,
            "CPUs that this machine offers; may exceed its own, or be 0")
        ->type_name("N");
    command
        .add_option("--gpus", arguments_.gpus, "GPUs that this machine offers")
        ->type_name("N");
    command
        .add_option("--resource", arguments_.resources,
                    "A further resource, such as licence=2 or memory=64Gi")
        ->type_name("NAME=N")
        ->allow_extra_args(false);
  }

  void AddVerbose(CLI::App& command) {
    command.add_flag(
        "-v,--verbose", arguments_.verbosity,
        "Also show the log on standard error; twice for more detail");
  }

  void AddRunning() {
    CLI::App& run = Add(
        app_, "run", RunCommand, "Run experiments, or resume or extend them",
        "The same command again continues where the last run stood, however it "
        "ended.\n"
        "Raise num_samples or a bound to extend a finished experiment.\n"
        "Ctrl-C lets trials save; a second ends the run at once.\n"
        "Progress goes to standard error, and the best trial to standard "
        "output.");
    run.add_option("FILE", arguments_.files,
                   "Experiment files; several share the machines")
        ->required()
        ->type_name("");
    AddOverrides(run);
    AddResources(run);
    run.add_option("--cluster", arguments_.cluster,
                   "Also use the workers that share this cluster file")
        ->type_name("FILE");
    run.add_flag("--retry-failed", arguments_.retry_failed,
                 "Run failed trials again, from their newest checkpoints");
    run.add_flag("--detach", arguments_.detach,
                 "Return once the run has started; it outlives the terminal");
    run.add_flag("--amend", arguments_.amend,
                 "Accept a changed config, constraints, searcher or "
                 "scheduler, and keep the trials so far");
    run.add_flag("--quiet", arguments_.quiet,
                 "Show warnings and errors, but no progress");
    AddVerbose(run);

    CLI::App& check =
        Add(app_, "check", CheckCommand,
            "Validate an experiment file, and show what it would run",
            "Shows the trial count, each range with its true ends, and sample "
            "configs and commands.\nWrites nothing.");
    check.add_option("FILE", arguments_.files, "The experiment file")
        ->required()
        ->expected(1)
        ->type_name("");
    AddOverrides(check);
    check.add_flag("--amend", arguments_.amend,
                   "Accept what run --amend would");

    CLI::App& importing =
        Add(app_, "import", ImportCommand,
            "Print the experiment for a W&B, NNI, Katib or Hydra sweep",
            "Comments say what is still needed, what changed and what was "
            "dropped.\nStarts and contacts nothing.");
    importing.add_option("FILE", arguments_.files, "The other tool's file")
        ->required()
        ->expected(1)
        ->type_name("");
    importing
        .add_option("--program", arguments_.program,
                    "The Python script to run, if the file names none")
        ->type_name("FILE");
    AddWord(importing, "--format", arguments_.format, {"yaml", "json"},
            "With json, the comments go to standard error");

    CLI::App& stop =
        Add(app_, "stop", StopCommand,
            "Stop one trial for good, or the run and all its trials",
            "Without TRIAL, it returns once trials have saved and the run has "
            "ended.\nGive it on the host of the run's head.");
    AddDir(stop);
    stop.add_option("TRIAL", arguments_.trial, "The trial's id")->type_name("");
  }

  void AddSteering() {
    AddDir(Add(app_, "watch", WatchCommand,
               "Show a run's live table until it ends",
               "Ctrl-C ends the watching, and leaves the run going."));
    CLI::App& add =
        Add(app_, "add", AddCommand, "Queue a trial of your own to start next",
            "It comes on top of num_samples, and the searcher chooses the keys "
            "that you leave out.\nWith no run going, it waits for the next. A "
            "value outside the space is run, with a warning.");
    AddDir(add);
    add.add_option("PARAMETER", arguments_.assignments,
                   "KEY=VALUE; / goes into an object")
        ->type_name("");
    CLI::App& set = Add(app_, "set", SetCommand, "Change a live run's limits",
                        "The change lasts until this run ends.\nGive it on "
                        "the host of the run's head.");
    AddDir(set);
    set.add_option("SETTING", arguments_.assignments,
                   "KEY=VALUE, for num_samples, max_concurrent_trials, "
                   "time_budget_s or goal; null lifts one of the last three")
        ->required()
        ->type_name("");
    for (CLI::App* command :
         {&Add(app_, "pause", PauseCommand,
               "Have a trial save and give up its resources",
               "It stays paused until `resume` or `stop`, and the run waits "
               "for it."),
          &Add(app_, "resume", ResumeCommand, "Let a paused trial go on",
               "To resume a whole experiment, give its `run` command "
               "again.")}) {
      AddDir(*command);
      command->add_option("TRIAL", arguments_.trial, "The trial's id")
          ->required()
          ->type_name("");
    }
  }

  void AddDir(CLI::App& command) {
    command
        .add_option("DIR", arguments_.dir,
                    "The experiment's folder, STORAGE/NAME")
        ->required()
        ->type_name("");
  }

  CLI::App& AddReader(const char* name, Handler handler, const char* summary,
                      const char* details) {
    CLI::App& command = Add(app_, name, handler, summary, details);
    AddDir(command);
    AddFormat(command);
    return command;
  }

  void AddFormat(CLI::App& command) {
    AddWord(command, "--format", arguments_.format, {"table", "json", "csv"},
            "A table is for people; json and csv are whole and exact");
  }

  void AddDebug() {
    CLI::App& debug =
        Add(app_, "debug", DebugCommand,
            "Run one trial in the foreground, on this terminal",
            "Given an experiment's folder and TRIAL, it runs that trial again "
            "with its config, seed and environment.\n"
            "Given a file alone, it runs one sampled config.\n"
            "It prints each report, exits as the trial does, and changes "
            "nothing in the experiment.");
    debug
        .add_option("FILE", arguments_.files,
                    "The experiment's folder, or its file")
        ->required()
        ->expected(1)
        ->allow_extra_args(false)
        ->type_name("");
    debug.add_option("TRIAL", arguments_.trial, "The trial's id")
        ->type_name("");
    debug.add_flag("--from-checkpoint", arguments_.from_checkpoint,
                   "Start from the trial's newest checkpoint");
    debug
        .add_option(
            "--under", arguments_.under,
            "A debugger to put in front of the command, such as \"gdb --args\"")
        ->type_name("COMMAND");
    debug
        .add_option("--file", arguments_.file,
                    "The experiment's file, if it has moved; it gives the "
                    "values of env")
        ->type_name("FILE");
    AddOverrides(debug);
  }

  void AddListing() {
    CLI::App& list =
        Add(app_, "list", ListCommand, "List the experiments in a folder",
            "With each one's state, trials, best value and the time since it "
            "last changed.");
    list.add_option("DIR", arguments_.storage,
                    "The storage folder (default: results)")
        ->type_name("");
    AddFormat(list);
    CLI::App& trials =
        AddReader("trials", TrialsCommand, "List the trials",
                  "With each one's status, config, seed, last result, newest "
                  "checkpoint and error.\n"
                  "A KEY is a parameter, a metric, or a field such as status.");
    trials
        .add_option("--where", arguments_.where,
                    "Only those that meet a formula, such as '{lr} < 0.01'")
        ->type_name("FORMULA");
    trials
        .add_option("--sort", arguments_.sort,
                    "The metric sorts best first, and others ascending; add "
                    ":asc or :desc to choose")
        ->type_name("KEY");
    trials
        .add_option("--top", arguments_.top,
                    "Only the first so many; without --sort, the best")
        ->type_name("N");
    trials
        .add_option("--columns", arguments_.columns,
                    "Only these keys, with commas between them")
        ->delimiter(',')
        ->allow_extra_args(false)
        ->type_name("KEYS");
  }

  void AddReading() {
    AddReader("status", StatusCommand, "Show how far an experiment is",
              "While it runs: also each node's free resources, and why each "
              "pending trial waits.");
    CLI::App& best = AddReader(
        "best", BestCommand, "Show the best trial",
        "NaN never wins. A trial that failed, or that the scheduler cut early, "
        "wins only if there is nothing else.\nThe checkpoint is shown only "
        "if it was saved with that very result.");
    best.add_option("--metric", arguments_.metric,
                    "Rank by another metric; needs --mode")
        ->type_name("NAME");
    AddWord(best, "--mode", arguments_.mode, {"min", "max"},
            "Whether lower or higher is better");
    AddWord(best, "--scope", arguments_.scope, {"last", "all"},
            "Pick among each trial's last result, or among all (default: as "
            "the experiment's `scope`)");
    best.add_flag("--any-trial", arguments_.any_trial,
                  "Let trials that failed or were cut early win too");
    best.add_flag("--config", arguments_.only_config,
                  "Print only the winner's config, as JSON")
        ->excludes("--format");
    best.add_flag("--command", arguments_.only_command,
                  "Print only the winner's command line, for a shell")
        ->excludes("--format", "--config");
    AddReader("results", ResultsCommand, "List every reported result",
              "In trial and then sequence order. Steps that a crash undid are "
              "left out.")
        .add_option("--trial", arguments_.trial, "Only this trial's")
        ->type_name("N");
    CLI::App& lineage =
        AddReader("lineage", LineageCommand,
                  "List which trials copied which under pbt and pb2",
                  "At `iteration`, `trial` went on from `donor`'s checkpoint "
                  "with a new config.");
    lineage
        .add_option("--trial", arguments_.trial,
                    "Only those that made this trial's weights")
        ->type_name("N");
    lineage
        .add_flag("--policy", arguments_.policy,
                  "Print the best trial's, or --trial's, as a policy_file for "
                  "pbt_replay")
        ->excludes("--format");
    CLI::App& events =
        AddReader("events", EventsCommand, "List what happened, and why",
                  "Attempts that started and ended, the scheduler's decisions, "
                  "and nodes that joined and left.");
    events.add_option("--trial", arguments_.trial, "Only this trial's")
        ->type_name("N");
    events.add_flag("--follow", arguments_.follow,
                    "Go on listing until the run ends");
    CLI::App& logs =
        AddReader("logs", LogsCommand, "Print what a trial has printed",
                  "Its standard output, and then its standard error.");
    logs.add_flag("--follow", arguments_.follow,
                  "Go on printing until the trial ends");
    logs.add_option("TRIAL", arguments_.trial, "The trial's id")
        ->required()
        ->type_name("");
  }

  void AddDashboard() {
    CLI::App& dashboard =
        Add(app_, "dashboard", DashboardCommand,
            "Write one HTML page of charts and trials",
            "The page needs no network and no server. Its path is printed.");
    AddDir(dashboard);
    dashboard
        .add_option("OTHERS", arguments_.files,
                    "Further experiments, to compare with it; needs --out")
        ->type_name("");
    dashboard
        .add_option("--out", arguments_.out,
                    "The file to write (default: DIR/dashboard.html)")
        ->type_name("FILE");
    dashboard.add_flag("--watch", arguments_.watch,
                       "Keep the page current until the run ends");
  }

  void AddCluster() {
    CLI::App* cluster = app_.add_subcommand("cluster", "Set a cluster up")
                            ->require_subcommand(1)
                            ->footer("");
    CLI::App& init = Add(
        *cluster, "init", ClusterInitCommand,
        "Write the address and credentials that a head and its workers share",
        "Whoever can read the file can run code on the workers: it gets mode "
        "0600.");
    init.add_option("--address", arguments_.address,
                    "Where workers reach the head")
        ->required()
        ->type_name("HOST:PORT");
    init.add_option("--out", arguments_.out, "The file to write")
        ->required()
        ->type_name("FILE");
    init.add_option("--timeout", arguments_.timeout,
                    "A worker that is silent for so long is lost (default 30)")
        ->type_name("SECONDS");
    init.add_option("--outlive", arguments_.outlive,
                    "Workers keep their trials for so long without a head, "
                    "for the next run to adopt (default 0)")
        ->type_name("SECONDS");

    CLI::App& worker = Add(
        app_, "worker", WorkerCommand, "Offer this machine to a cluster's head",
        "It may start before the head, and serves one experiment after "
        "another.\n"
        "SIGTERM or Ctrl-C drains it: trials save and move to other nodes.");
    worker
        .add_option("--cluster", arguments_.cluster,
                    "The file from `tunectl cluster init`")
        ->required()
        ->type_name("FILE");
    AddResources(worker);
    AddVerbose(worker);
    // Between a launcher and its workers, so it is not listed.
    worker.add_flag("--launched", arguments_.launched)->group("");
    worker
        .add_option(
            "--work-dir", arguments_.work_dir,
            "For trials' files and the cache (default: under ~/.cache/tunectl)")
        ->type_name("DIR");
    worker
        .add_option("--name", arguments_.name,
                    "The node's name (default: the host's)")
        ->type_name("NAME");
  }

  void AddReport() {
    CLI::App& report = Add(
        app_, "report", ReportCommand, "Report one step from a shell trial",
        "Exits 0 to go on and 3 to stop, so write: tunectl report loss=$loss "
        "|| exit 0\n"
        "done=true ends the trial. Outside a trial, it prints the metrics.");
    report
        .add_option("METRIC", arguments_.assignments,
                    "KEY=VALUE: a number, true, false or text")
        ->type_name("");
    report
        .add_option("--checkpoint", arguments_.checkpoint,
                    "A folder to copy as this step's checkpoint")
        ->type_name("DIR");
  }

  // An empty group keeps each of these out of the help.
  void AddForPython() {
    app_.add_option("--caller", arguments_.caller)->group("");
    CLI::App& run = *app_.get_subcommand("run");
    run.add_option("--settings", arguments_.settings)->group("");
    run.add_flag("--locate", arguments_.locate)->group("");
    AddReader("importance", ImportanceCommand, "", "").group("");
    Add(app_, "advise", AdviseCommand, "", "").group("");
  }

  CLI::App app_{"tunectl tunes hyperparameters, on one machine or a cluster.",
                "tunectl"};
  Arguments arguments_;
  std::map<CLI::App*, Handler> handlers_;
};

}  // namespace
}  // namespace tune::internal

int main(int argc, char** argv) {
  return tune::internal::CommandLine().Run(argc, argv);
}
