// A trial's command, to run by hand.
#ifndef TUNE_ANALYSIS_COMMAND_LINE_H_
#define TUNE_ANALYSIS_COMMAND_LINE_H_

#include <string>

#include "base/text.h"
#include "record/reader.h"
#include "tune/analysis.h"

namespace tune::internal {

// A line for a shell, and what the user should know before running it.
struct PastableCommand {
  std::string line;
  Strings notes;
};

// As Analysis::CommandLine. Throws InputError if the trainable is no command.
PastableCommand CommandLineOf(RecordReader& reader, const Best& best);

}  // namespace tune::internal

#endif  // TUNE_ANALYSIS_COMMAND_LINE_H_
