// The commands of tunectl. Each returns its exit status, or throws.
#ifndef TUNE_TOOLS_TUNECTL_COMMANDS_H_
#define TUNE_TOOLS_TUNECTL_COMMANDS_H_

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace tune::internal {

inline constexpr int kExitFailed = 1;
inline constexpr int kExitBadInput = 2;
inline constexpr int kExitStopTrial = 3;
inline constexpr int kExitInterrupted = 130;

// As the user typed them. Each command reads those that it offers.
struct Arguments {
  std::vector<std::string> files;
  std::vector<std::string> assignments;
  std::string storage;
  std::optional<std::string> cpus;
  std::optional<std::string> gpus;
  std::vector<std::string> resources;
  std::string cluster;
  std::string program;
  bool retry_failed = false;
  bool amend = false;
  bool detach = false;
  bool quiet = false;
  int verbosity = 0;

  std::string dir;
  std::string format = "table";
  std::optional<std::string> trial;
  std::string metric;
  std::string mode;
  std::string scope;
  bool any_trial = false;
  bool watch = false;
  bool follow = false;
  bool policy = false;
  bool only_config = false;
  bool only_command = false;
  std::string where;
  std::string sort;
  std::optional<int64_t> top;
  std::vector<std::string> columns;

  std::string file;
  std::string under;
  bool from_checkpoint = false;

  std::string address;
  std::string out;
  std::optional<std::string> timeout;
  std::optional<std::string> outlive;
  std::string name;
  std::string work_dir;
  bool launched = false;
  std::string checkpoint;

  // These three are for the Python package.
  int caller = 0;        // Its process id.
  std::string settings;  // A JSON file whose keys replace the experiment's.
  bool locate = false;   // `run` only checks, and prints the folder.
};

int RunCommand(const Arguments& arguments);
int CheckCommand(const Arguments& arguments);
int ImportCommand(const Arguments& arguments);
int DebugCommand(const Arguments& arguments);
int ListCommand(const Arguments& arguments);
int StatusCommand(const Arguments& arguments);
int TrialsCommand(const Arguments& arguments);
int BestCommand(const Arguments& arguments);
int ResultsCommand(const Arguments& arguments);
int LineageCommand(const Arguments& arguments);
int EventsCommand(const Arguments& arguments);
int LogsCommand(const Arguments& arguments);
int DashboardCommand(const Arguments& arguments);
int StopCommand(const Arguments& arguments);
int AddCommand(const Arguments& arguments);
int SetCommand(const Arguments& arguments);
int PauseCommand(const Arguments& arguments);
int ResumeCommand(const Arguments& arguments);
int WatchCommand(const Arguments& arguments);
int ClusterInitCommand(const Arguments& arguments);
int WorkerCommand(const Arguments& arguments);
int ReportCommand(const Arguments& arguments);
int LocateCommand(const Arguments& arguments);
int ImportanceCommand(const Arguments& arguments);
int AdviseCommand(const Arguments& arguments);

// Calls `command`, and turns what it throws into a message and a status.
int Execute(int (*command)(const Arguments&), const Arguments& written);

}  // namespace tune::internal

#endif  // TUNE_TOOLS_TUNECTL_COMMANDS_H_
