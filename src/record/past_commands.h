// A later run may change `command`, so a trial need not have run the present
// one.
#ifndef TUNE_RECORD_PAST_COMMANDS_H_
#define TUNE_RECORD_PAST_COMMANDS_H_

#include <map>
#include <memory>

#include "base/text.h"
#include "record/reader.h"

namespace tune::internal {

// The `command` of stored settings, with its placeholders. Empty for C++ code.
Strings CommandIn(const Json& settings);

// For each trial that has started, that of its last attempt. Reads all facts.
std::map<TrialId, std::shared_ptr<const Strings>> ReadPastCommands(
    RecordReader& reader);

}  // namespace tune::internal

#endif  // TUNE_RECORD_PAST_COMMANDS_H_
