// Finds the trainable that an experiment names, in a plugin or in this program.
#ifndef TUNE_SPEC_TRAINABLES_H_
#define TUNE_SPEC_TRAINABLES_H_

#include <optional>
#include <string>
#include <vector>

#include "spec/checked_experiment.h"

namespace tune::internal {

// Asks the trainable what it can do, notes that in `checked`, and refuses the
// settings that need more. Throws InputError.
void CheckTrainable(const Field& root, CheckedExperiment& checked);

// In its place, for an experiment that has been through WithFunctionNamed.
void CheckFunction(const Field& root, const Function& function,
                   CheckedExperiment& checked);

inline constexpr const char* kFunctionNeedsInit =
    "a function runs in this program started again, so call tune::Init first "
    "in main";

// Lets trials' tasks name the functions of a plugin, or else of this program.
// Returns their names. Throws InputError.
Strings AttachFunctions(CheckedExperiment& checked,
                        const std::optional<Path>& plugin);

// Remembers this program's arguments, with which its trials are started.
void AllowLinkedTrainables(std::vector<std::string> arguments);

}  // namespace tune::internal

#endif  // TUNE_SPEC_TRAINABLES_H_
