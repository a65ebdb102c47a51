#ifndef TUNE_RECORD_MIGRATE_H_
#define TUNE_RECORD_MIGRATE_H_

#include "record/database.h"

namespace tune::internal {

bool IsOutdated(Database& database);

// Brings a record of an older format to kFormatVersion, in one transaction.
// Does nothing to a current one.
void Migrate(Database& database);

}  // namespace tune::internal

#endif  // TUNE_RECORD_MIGRATE_H_
