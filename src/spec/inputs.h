// The programs and files that an experiment's trials depend on.
#ifndef TUNE_SPEC_INPUTS_H_
#define TUNE_SPEC_INPUTS_H_

#include <map>
#include <span>
#include <string>

#include "files/tree.h"
#include "json/json.h"
#include "spec/checked_experiment.h"
#include "spec/input_watch.h"
#include "wire.pb.h"

namespace tune::internal {

// Adds, as files without a name, the scripts that the command names by a
// relative path.
void AddScripts(wire::Experiment& deployment);

// Writes a blob into the experiment's folder for this run, as one more file.
void AddBlob(const std::string& name, std::span<const std::byte> bytes,
             wire::Experiment& deployment);

// Makes trials and probes run the program as it is now, from under `dir`, and
// returns a watch on it and on the other inputs.
InputWatch PinInputs(CheckedExperiment& checked, const Path& dir);

// Something that changes with each input, by its path as written. Large inputs
// are judged by their sizes and times.
Json Fingerprints(const wire::Experiment& deployment);

// Gives each input its digest, and returns the trees by digest. The program and
// small inputs are copied first, so a node that joins late gets the same as the
// rest.
std::map<std::string, Tree> SnapshotInputs(wire::Experiment& deployment);

}  // namespace tune::internal

#endif  // TUNE_SPEC_INPUTS_H_
