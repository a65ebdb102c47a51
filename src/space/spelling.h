// Tells 1 from 1.0. They are equal as JSON, but a program may give them two
// meanings, as scikit-learn's max_features does.
#ifndef TUNE_SPACE_SPELLING_H_
#define TUNE_SPACE_SPELLING_H_

#include "space/space.h"

namespace tune::internal {

// Of two equal values: whether they have their integers in the same places.
bool IsSpelledAlike(const Json& a, const Json& b);

// `config` with its values spelled as `space` gives them: 16 for 16.0, if that
// is from a range with whole steps.
Json Respell(const Space& space, Json config);

}  // namespace tune::internal

#endif  // TUNE_SPACE_SPELLING_H_
