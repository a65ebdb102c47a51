// An experiment, read and checked. Reading starts nothing and writes nothing,
// and every failure is an InputError.
#ifndef TUNE_SPEC_SPEC_H_
#define TUNE_SPEC_SPEC_H_

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/field.h"
#include "follow/progress.h"
#include "model/rules.h"
#include "os/file.h"
#include "search/plan.h"
#include "tune/experiment.h"

namespace tune::internal {

// A path in the settings.
struct NamedPath {
  Path written;
  Path absolute;
};

struct TrainableSpec {
  enum class Kind { kCommand, kPlugin, kLinked };
  Kind kind = Kind::kCommand;
  NamedPath plugin;
  std::string name;  // May be empty for a plugin.
  Strings command;
  std::map<std::string, std::string> stdout_metrics;
};

struct Spec {
  std::string name;
  Path base_dir;
  Path dir;     // STORAGE/NAME
  Json stored;  // The settings as the record keeps them.

  TrainableSpec trainable;
  std::map<std::string, std::string> env;
  std::map<std::string, NamedPath> files;
  bool reuse_processes = false;
  std::string backend;  // Empty without a group.

  std::shared_ptr<const Space> space;
  std::shared_ptr<const Plan> plan;
  Rules rules;
  std::unique_ptr<Searcher> searcher;  // Null for random search.
  std::unique_ptr<Scheduler> scheduler;
  bool scheduler_pauses = false;
  std::vector<std::unique_ptr<Stopper>> stoppers;

  ProgressSpec progress;
  // About settings that are allowed, but probably not meant.
  Strings warnings;
  // Objects with a `type`, for the layers that make them to read.
  Json loggers;
  Json callbacks;
};

// Gives the settings that are stored in an experiment's folder, if any.
using StoredSettings = std::function<std::optional<Json>(const Path& dir)>;

// Without a `seed`, takes the stored one or draws one. Refuses what an
// experiment may not change from run to run.
Spec ReadSpec(const Experiment& experiment,
              const StoredSettings& stored_settings);

// Refuses a command whose program is not on this machine, unless `cluster`
// supplies others.
void RequireRunnable(const Experiment& experiment, const Spec& spec);

// The parts of ReadSpec.
void RequireParameter(const Field& field, const std::string& path,
                      const Space& space);
void ReadTrainable(const Field& root, Spec& spec);
void ReadRules(const Field& root, Rules& rules);
void ReadGroup(const Field& root, const Experiment& experiment, Spec& spec);
void RefuseChanges(const Json& before, const Spec& now);

// A line for each setting that differs, such as `num_samples: 8 -> 16`.
Strings DescribeChanges(const Json& before, const Json& now);

}  // namespace tune::internal

#endif  // TUNE_SPEC_SPEC_H_
