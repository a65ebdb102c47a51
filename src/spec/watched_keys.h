#ifndef TUNE_SPEC_WATCHED_KEYS_H_
#define TUNE_SPEC_WATCHED_KEYS_H_

#include <vector>

#include "core/report_checks.h"
#include "spec/spec.h"

namespace tune::internal {

// The settings, beyond the rules, that name a key of the trials' reports.
std::vector<WatchedKey> WatchedKeysOf(const Spec& spec);

}  // namespace tune::internal

#endif  // TUNE_SPEC_WATCHED_KEYS_H_
