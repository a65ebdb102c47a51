// Values of `config` that would pass for constants, yet look meant to vary.
#ifndef TUNE_SPACE_LOOKALIKES_H_
#define TUNE_SPACE_LOOKALIKES_H_

#include "base/field.h"

namespace tune::internal {

// Throws InputError if `object`, which is no form of ours, nearly spells one or
// is plainly another tool's range. The set is closed, as a file that loads must
// go on loading: a further lookalike gets a warning.
void RefuseLookalike(const Field& object);

// A warning for each constant of a valid `config` that is like another tool's
// range, or like one of ours without its parameter.
Strings WarnAboutLookalikes(const Field& config);

}  // namespace tune::internal

#endif  // TUNE_SPACE_LOOKALIKES_H_
