// Finds the trainable that an order names, in a plugin or in this program.
#ifndef TUNE_HEAD_TRAINABLES_H_
#define TUNE_HEAD_TRAINABLES_H_

#include <optional>
#include <string>
#include <vector>

#include "head/job_order.h"

namespace tune::internal {

// Asks the trainable what it can do, notes that in `order`, and refuses the
// settings that need more. Throws InputError.
void CheckTrainable(const Field& root, JobOrder& order);

// Lets trials' tasks name the functions of a plugin, or else of this program.
// Returns their names. Throws InputError.
Words AttachFunctions(JobOrder& order, const std::optional<Path>& plugin);

// Remembers this program's arguments, with which its trials are started.
void AllowLinkedTrainables(std::vector<std::string> arguments);

}  // namespace tune::internal

#endif  // TUNE_HEAD_TRAINABLES_H_
