#ifndef TUNE_SPACE_STORED_H_
#define TUNE_SPACE_STORED_H_

#include <optional>

#include "space/space.h"

namespace tune::internal {

// The space of settings that a record holds, to read configs by and not to draw
// them: its C++ functions give null. Nothing if it cannot stand alone, as when
// a formula names a key that only the scheduler adds.
std::optional<Space> StoredSpace(const Json& settings);

}  // namespace tune::internal

#endif  // TUNE_SPACE_STORED_H_
