#ifndef TUNE_RPC_CONTROL_H_
#define TUNE_RPC_CONTROL_H_

#include <optional>
#include <string>

#include "json/json.h"
#include "os/file.h"
#include "tune/types.h"
#include "wire.pb.h"

namespace tune::internal {

// Asks the head that runs the experiment in `dir` to stop a trial, or the run.
// Returns once that is recorded. Throws InputError for a trial that cannot be
// stopped, and Error if no head on this host runs the experiment.
void AskHead(const Path& dir, std::optional<TrialId> trial,
             wire::StopRequest::How how = wire::StopRequest::GRACEFULLY);

// These return and throw likewise, and give what to tell the user.
std::string AskHeadToSet(const Path& dir, const Json& settings);
std::string AskHeadToPause(const Path& dir, TrialId trial);
std::string AskHeadToResume(const Path& dir, TrialId trial);
// Throws unless its run will make the trials that wait in the folder.
void AskHeadToTakeAdditions(const Path& dir);

// After a stop, so that the next command of a script finds the folder free.
void AwaitEndOfRun(const Path& dir);

}  // namespace tune::internal

#endif  // TUNE_RPC_CONTROL_H_
