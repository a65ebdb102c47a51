// What several commands need.
#ifndef TUNE_TOOLS_TUNECTL_COMMON_H_
#define TUNE_TOOLS_TUNECTL_COMMON_H_

#include <exception>
#include <functional>
#include <map>
#include <string>

#include "base/text.h"
#include "record/reader.h"
#include "spec/checked_experiment.h"
#include "tunectl/commands.h"

namespace tune::internal {

// To standard output.
void Print(std::string_view text);
void PrintLines(const Strings& lines);
// As it is, but for a terminal with its control characters spelled out.
void PrintUsersText(std::string_view text);
// To standard error, with control characters spelled out.
void Note(const std::string& text);

// KEY=VALUE; `what` names the argument in the InputError.
std::pair<std::string, std::string> SplitAssignment(const std::string& text,
                                                    const std::string& what);
// --cpus, --gpus and --resource.
std::map<std::string, double> DeclaredResources(const Arguments& arguments);
// "12", "00012" or "NAME_00012".
std::optional<TrialId> TrialArgument(const Arguments& arguments);
// The same; an InputError if the record has no such trial.
std::optional<TrialId> ExistingTrial(RecordReader& reader,
                                     const Arguments& arguments);
// Reads a file with --set, --settings and --storage, and checks it. With
// --settings, the file `-` is an empty one in the working directory.
CheckedExperiment LoadExperiment(const std::string& file,
                                 const Arguments& arguments);
// Reads it likewise, but passes it to `use`, whose InputError gets its line.
void UseExperiment(const std::string& file, const Arguments& arguments,
                   const std::function<void(const Experiment&)>& use);
// Once that process has gone, this one ends as if by SIGTERM.
void EndWithCaller(int caller);
// As a last line of JSON on standard output, with the error's type.
void TellCallerOfFailure(const std::exception& error);

}  // namespace tune::internal

#endif  // TUNE_TOOLS_TUNECTL_COMMON_H_
