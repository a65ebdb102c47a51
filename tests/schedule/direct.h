// For tests that talk to a scheduler with no core between.
#ifndef TUNE_TESTS_SCHEDULE_DIRECT_H_
#define TUNE_TESTS_SCHEDULE_DIRECT_H_

#include <fstream>
#include <string>

#include "schedule/catalog.h"

namespace tune::internal::sim {

// The cases of a file of Ray Tune's recorded decisions.
inline Json ReferenceCases(const std::string& name) {
  return Json::parse(std::ifstream(TUNE_TEST_DATA "/" + name + ".json"))
      .at("cases");
}

inline SchedulerChoice ReadFor(const Json& options, Mode mode = Mode::kMax) {
  return ReadScheduler(Field(options, "scheduler"),
                       {.study = {.metric = "score", .mode = mode}});
}

// Takes `mode` out of a case's options.
inline SchedulerChoice ReadWithMode(Json options) {
  const Mode mode =
      options.value("mode", "max") == "max" ? Mode::kMax : Mode::kMin;
  options.erase("mode");
  return ReadFor(options, mode);
}

}  // namespace tune::internal::sim

#endif  // TUNE_TESTS_SCHEDULE_DIRECT_H_
