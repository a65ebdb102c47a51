#ifndef TUNE_RPC_CONTROL_H_
#define TUNE_RPC_CONTROL_H_

#include <optional>

#include "os/file.h"
#include "tune/types.h"
#include "wire.pb.h"

namespace tune::internal {

// Asks the head that runs the experiment in `dir` to stop a trial, or the run.
// Returns once that is recorded. Throws InputError for a trial that cannot be
// stopped, and Error if no head on this host runs the experiment.
void AskHead(const Path& dir, std::optional<TrialId> trial,
             wire::StopRequest::How how = wire::StopRequest::GRACEFULLY);

}  // namespace tune::internal

#endif  // TUNE_RPC_CONTROL_H_
