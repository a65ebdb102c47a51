#ifndef TUNE_HEAD_LAUNCH_PLAN_H_
#define TUNE_HEAD_LAUNCH_PLAN_H_

#include <optional>
#include <vector>

#include "head/head.h"
#include "launch/rules.h"

namespace tune::internal {

// If the experiments have a `cluster`, returns it, gives `options` credentials
// for this run, or the last run's if its workers may be waiting, and keeps
// trials off this machine unless they say otherwise. Throws InputError.
std::optional<LaunchRules> PrepareLaunch(
    const std::vector<CheckedExperiment>& experiments, HeadOptions& options);

}  // namespace tune::internal

#endif  // TUNE_HEAD_LAUNCH_PLAN_H_
