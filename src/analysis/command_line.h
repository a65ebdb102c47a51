// A trial's command, to run by hand.
#ifndef TUNE_ANALYSIS_COMMAND_LINE_H_
#define TUNE_ANALYSIS_COMMAND_LINE_H_

#include <map>
#include <memory>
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

// Gives the commands of many trials for one reading of the record's facts. The
// reader must outlive it.
class CommandLines {
 public:
  explicit CommandLines(RecordReader& reader);

  // False if the trial runs C++ code or a Python function.
  bool Has(TrialId trial) const;
  // For a shell in the folder `pasted_in`, or in any if that is empty. Throws
  // InputError if the trial has no command.
  PastableCommand Of(const Best& best, const Path& pasted_in);

 private:
  const Strings& CommandOf(TrialId trial) const;

  RecordReader& reader_;
  Json settings_;
  Strings present_;
  std::map<TrialId, std::shared_ptr<const Strings>> past_;
};

// As Analysis::CommandLine. Throws InputError if the trainable is no command.
PastableCommand CommandLineOf(RecordReader& reader, const Best& best);

}  // namespace tune::internal

#endif  // TUNE_ANALYSIS_COMMAND_LINE_H_
