#ifndef TUNE_HEAD_JOB_ORDER_H_
#define TUNE_HEAD_JOB_ORDER_H_

#include <memory>
#include <optional>
#include <vector>

#include "os/kept_process.h"
#include "report/loggers.h"
#include "spec/spec.h"
#include "wire.pb.h"

namespace tune::internal {

// An experiment that has passed every check that needs no write.
struct JobOrder {
  Spec spec;
  wire::Experiment deployment;  // What workers are told.
  // Set if the trainable computes its own request.
  std::optional<ProgramLine> request_probe;
  std::map<std::string, std::span<const std::byte>> blobs;
  Loggers loggers;
  std::vector<std::shared_ptr<Callback>> callbacks;
};

// Reads the settings, compares them with the experiment's folder, and asks the
// trainable what it is. Throws InputError.
JobOrder CheckExperiment(const Experiment& experiment);

// Remembers this program's arguments, with which its trials are started.
void AllowLinkedTrainables(std::vector<std::string> arguments);

}  // namespace tune::internal

#endif  // TUNE_HEAD_JOB_ORDER_H_
