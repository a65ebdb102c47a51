#ifndef TUNE_UPLOAD_RECOVERY_H_
#define TUNE_UPLOAD_RECOVERY_H_

#include "upload/settings.h"

namespace tune::internal {

// Fetches what the experiment's folder `dir` lacks and its store has: on an
// empty disk, all of it. True if the record came from the store. Throws Error
// if the store cannot say what it has.
bool RecoverFromStore(const Upload& upload, const Path& dir, bool quiet);

}  // namespace tune::internal

#endif  // TUNE_UPLOAD_RECOVERY_H_
