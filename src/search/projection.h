#ifndef TUNE_SEARCH_PROJECTION_H_
#define TUNE_SEARCH_PROJECTION_H_

#include <optional>

#include "search/encoding.h"

namespace tune::internal {

// As Encoding::Encode, for a config that may come from another space. An axis
// for which it has no value, or an unlisted choice, is inactive. The point is
// exact only if the space could give that very config. Nothing if it says
// nothing about any axis, or lies so far beyond a range that its result would
// mislead a model about the range's end.
std::optional<Encoding::Encoded> Project(const Encoding& encoding,
                                         const Json& config);

}  // namespace tune::internal

#endif  // TUNE_SEARCH_PROJECTION_H_
