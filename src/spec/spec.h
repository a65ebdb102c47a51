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

#include "base/error.h"
#include "base/setting.h"
#include "follow/progress.h"
#include "model/rules.h"
#include "os/file.h"
#include "os/mailbox.h"
#include "search/plan.h"
#include "tune/experiment.h"
#include "worker/settings.h"

namespace tune::internal {

class TrainingPolicy;

// An experiment's settings, as the objects and values that run it.
struct Spec : WorkerSpec {
  std::string name;
  Path base_dir;
  Path dir;                // STORAGE/NAME
  Json stored;             // The settings as the record keeps them.
  bool may_amend = false;  // As `amend` in RunOptions.

  std::string backend;  // Empty without a group.

  Json whole_config;  // `config`, with the parameters that the scheduler adds.
  std::shared_ptr<const Space> space;
  std::shared_ptr<const Plan> plan;
  // Checks a value of `num_samples`, as ReadNumSamples does, against the points
  // and the scheduler.
  std::function<std::optional<int64_t>(const Field&)> read_num_samples;
  Rules rules;
  std::shared_ptr<TrainingPolicy> policy;  // Of the `auto` scheduler.
  std::unique_ptr<Searcher> searcher;      // Null for random search.
  std::unique_ptr<Scheduler> scheduler;
  bool scheduler_pauses = false;
  std::vector<std::unique_ptr<Stopper>> stoppers;

  ProgressSpec progress;
  // About settings that are allowed, but probably not meant.
  Strings warnings;
  // Those that show only as the experiment runs, from any thread.
  std::shared_ptr<Mailbox<std::string>> late_warnings =
      std::make_shared<Mailbox<std::string>>();
  Strings notices;  // About what was read, for a run to tell.
  // What the record must keep of what was read, by the notes' keys.
  std::map<std::string, Json> notes;
  // As `missing` in WarmStartSources.
  std::optional<InputError> missing_source;
  // Objects with a `type`, for the layers that make them to read.
  Json loggers;
  Json callbacks;
};

// The keys of an experiment's top level, as the folders declare them.
SettingList ExperimentSettings();

// Gives the settings that are stored in an experiment's folder, if any.
using StoredSettings = std::function<std::optional<Json>(const Path& dir)>;

// Without a `seed`, takes the stored one or draws one. Refuses what an
// experiment may not change from run to run.
Spec ReadSpec(const Experiment& experiment,
              const StoredSettings& stored_settings, bool amend = false);

// Refuses a command whose program is not on this machine, unless `cluster`
// supplies others.
void RequireRunnable(const Experiment& experiment, const Spec& spec);

}  // namespace tune::internal

#endif  // TUNE_SPEC_SPEC_H_
