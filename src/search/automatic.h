#ifndef TUNE_SEARCH_AUTOMATIC_H_
#define TUNE_SEARCH_AUTOMATIC_H_

#include <memory>
#include <optional>

#include "search/strategy.h"

namespace tune::internal {

// The searcher `auto`: a Gaussian process, which makes the most of few trials,
// and in a long search then a cheaper strategy that suits the space.
std::unique_ptr<SearchStrategy> MakeAutomatic(
    const Encoding& encoding, std::optional<int64_t> trial_count);

}  // namespace tune::internal

#endif  // TUNE_SEARCH_AUTOMATIC_H_
