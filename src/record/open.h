#ifndef TUNE_RECORD_OPEN_H_
#define TUNE_RECORD_OPEN_H_

#include <memory>

#include "record/database.h"

namespace tune::internal {

// The experiment's record in the present format, without changing its content.
// An older format is migrated in a temporary copy, which shows the record as of
// this call. Throws InputError if there is no record that this release reads,
// and DatabaseError.
std::unique_ptr<Database> OpenForReading(const Path& experiment);

}  // namespace tune::internal

#endif  // TUNE_RECORD_OPEN_H_
