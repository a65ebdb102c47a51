// How a head takes in a worker whose session began under an earlier head.
#ifndef TUNE_HEAD_READMISSION_H_
#define TUNE_HEAD_READMISSION_H_

#include <cstdint>
#include <deque>
#include <vector>

#include "core/core.h"
#include "head/driver.h"
#include "wire.pb.h"

namespace tune::internal {

// Whether each number by which the worker knows an experiment means the same
// one to this head, or none.
bool NumbersExperimentsAlike(const wire::Rejoin& rejoin,
                             const std::deque<Driver>& drivers);

// Has the core adopt what it can. The node must just have been added to it.
wire::Adopted AdoptAttempts(Core& core, NodeId node,
                            const wire::Rejoin& rejoin);

// A worker sends the next head all output that was not acknowledged, though
// most of it is in the logs already. These two keep count of what is, in the
// work folder of `experiment`. The first never throws.
void NoteWrittenOutput(const Path& experiment, NodeId node,
                       const std::vector<wire::Message>& messages);
uint64_t WrittenOutputOf(const Path& experiment, NodeId node);

}  // namespace tune::internal

#endif  // TUNE_HEAD_READMISSION_H_
