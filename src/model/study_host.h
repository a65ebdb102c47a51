#ifndef TUNE_MODEL_STUDY_HOST_H_
#define TUNE_MODEL_STUDY_HOST_H_

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>

#include "absl/status/statusor.h"
#include "space/space.h"
#include "tune/scheduler.h"
#include "tune/searcher.h"

namespace tune::internal {

class TrainingPolicy;

// What MakeScheduler and MakeSearcher need of an experiment, to make a built-in
// as the settings would. It lives while a user's factory runs.
struct StudyHost {
  // For a scheduler's factory.
  std::function<absl::StatusOr<std::unique_ptr<Scheduler>>(const Json& options,
                                                           const Study& study)>
      make_scheduler = nullptr;
  // For a searcher's factory, and as in SearcherContext.
  std::shared_ptr<const Space> space = nullptr;
  std::optional<int64_t> trial_count = std::nullopt;
  bool population = false;
  TrainingPolicy* policy = nullptr;
  // What a built-in searcher that learns goes through on its way to the
  // factory.
  std::function<std::unique_ptr<Searcher>(std::unique_ptr<Searcher>)>
      watch_searcher = nullptr;
};

}  // namespace tune::internal

#endif  // TUNE_MODEL_STUDY_HOST_H_
