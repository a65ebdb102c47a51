// The keys that say what a trial runs, and what it is given.
#ifndef TUNE_WORKER_SETTINGS_H_
#define TUNE_WORKER_SETTINGS_H_

#include <map>
#include <string>

#include "base/setting.h"
#include "os/file.h"
#include "space/space.h"
#include "tune/fact.h"

namespace tune::internal {

// `checkpoint.start_from` travels as one more of `files`, under this name.
inline constexpr const char* kStartFromFile = "tunectl:start_from";

// A path in the settings.
struct NamedPath {
  Path written;
  Path absolute;
};

// An experiment's `trainable`.
struct TrainableSpec {
  enum class Kind { kCommand, kPlugin, kLinked };
  Kind kind = Kind::kCommand;
  NamedPath plugin;
  std::string name;  // May be empty for a plugin.
  Strings command;
  std::map<std::string, std::string> stdout_metrics;
  bool stdout_is_json = false;
  std::string metrics_file;
  std::string step_key;

  // Whether its results are read from its output or a file.
  bool is_unchanged() const {
    return !stdout_metrics.empty() || stdout_is_json || !metrics_file.empty();
  }
};

// The values of WorkerSettings.
struct WorkerSpec {
  TrainableSpec trainable;
  std::map<std::string, std::string> env;
  std::map<std::string, NamedPath> files;
  bool reuse_processes = false;

  // Whether {tune.budget} is in the command or the environment.
  bool TakesBudget() const;
};

// What WorkerSettings are checked against.
struct WorkerSpecContext {
  const Path& base_dir;  // Relative paths in the settings start here.
  const Space& space;
  const Study& study;
};

SettingList WorkerSettings();

// Reads WorkerSettings from the top level. Throws InputError.
WorkerSpec ReadWorkerSpec(const Field& root, const WorkerSpecContext& context);

// Blames `command`, in an InputError, if its program is not on this machine.
void RequireProgram(const Field& command, const WorkerSpec& spec,
                    const Path& base_dir);

}  // namespace tune::internal

#endif  // TUNE_WORKER_SETTINGS_H_
