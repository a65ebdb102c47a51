#ifndef TUNE_SPEC_CHECKED_EXPERIMENT_H_
#define TUNE_SPEC_CHECKED_EXPERIMENT_H_

#include <memory>
#include <optional>
#include <vector>

#include "backend/group_layout.h"
#include "files/tree.h"
#include "launch/rules.h"
#include "loggers/loggers.h"
#include "os/kept_process.h"
#include "spec/rerun.h"
#include "spec/spec.h"
#include "wire.pb.h"

namespace tune::internal {

class ExperimentRun;

// Creates an experiment's trials in place of a searcher. Called on the head's
// thread.
class TrialSource {
 public:
  // Runs a task on the head's thread. Any thread may call it, until Detach.
  using PostToRun = std::function<void(std::function<void(ExperimentRun&)>)>;

  // What such a task may ask of the head.
  struct HeadServices {
    // Lets workers fetch a tree by its digest.
    std::function<void(const std::string& digest, Tree tree)> add_input;
    std::function<Json()> available_resources;
  };

  virtual ~TrialSource() = default;
  virtual void Connect(HeadServices services) = 0;  // Before Attach.
  // Turns the names that the record has for a task's functions and checkpoint
  // into what a worker needs to find them.
  virtual void Resolve(wire::Task& task) = 0;
  virtual void Attach(ExperimentRun& run, PostToRun post) = 0;
  virtual void Detach() = 0;
};

// An experiment that has passed every check that needs no write.
struct CheckedExperiment {
  Spec spec;
  wire::Experiment deployment;  // What workers are told.
  // Set if the trainable computes its own request.
  std::optional<ProgramLine> request_probe;
  std::map<std::string, std::span<const std::byte>> blobs;
  GroupLayout layout;
  TrialSource* trial_source = nullptr;
  std::optional<LaunchRules> launch;
  Loggers loggers;
  std::vector<std::shared_ptr<Callback>> callbacks;
  // The record's note "origin": the `file`, the `base_dir`, and the
  // `parameters` that vary, in the order in which they were written.
  Json origin;
};

// Reads the settings, compares them with the experiment's folder, and asks the
// trainable what it is. `amend` is as in RunOptions. Throws InputError.
CheckedExperiment CheckExperiment(const Experiment& experiment,
                                  bool amend = false);

}  // namespace tune::internal

#endif  // TUNE_SPEC_CHECKED_EXPERIMENT_H_
