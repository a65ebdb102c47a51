#ifndef TUNE_SPEC_STORED_SPACE_H_
#define TUNE_SPEC_STORED_SPACE_H_

#include "record/reader.h"
#include "space/space.h"

namespace tune::internal {

// The search space of an experiment's last run, for checking and describing
// configs. Its C++ functions are not at hand, so they give null.
Space StoredSpace(RecordReader& reader);

}  // namespace tune::internal

#endif  // TUNE_SPEC_STORED_SPACE_H_
