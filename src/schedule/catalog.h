// The built-in schedulers, by name.
#ifndef TUNE_SCHEDULE_CATALOG_H_
#define TUNE_SCHEDULE_CATALOG_H_

#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/field.h"
#include "model/words.h"
#include "space/space.h"
#include "tune/scheduler.h"

namespace tune::internal {

// What a scheduler's options are read against.
struct SchedulerSetting {
  Study study;
  std::vector<Bound> stop = {};
  SampleFunctions functions = {};
  std::filesystem::path base_dir = {};
};

// A scheduler, and what it implies for the rest of the experiment.
struct SchedulerChoice {
  std::unique_ptr<Scheduler> scheduler;
  // `max_t`, which workers check like a bound of `stop`.
  std::optional<Bound> limit = std::nullopt;
  bool pauses = false;  // So trials must be able to save.
};

const Words& SchedulerNames();

// Reads an object with a `type`. Throws InputError.
SchedulerChoice ReadScheduler(const Field& options,
                              const SchedulerSetting& setting);

}  // namespace tune::internal

#endif  // TUNE_SCHEDULE_CATALOG_H_
