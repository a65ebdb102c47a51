#ifndef TUNE_SEARCH_COMPLETE_H_
#define TUNE_SEARCH_COMPLETE_H_

#include "search/encoding.h"
#include "tune/searcher.h"

namespace tune::internal {

// A whole config with the values of `given`, whatever their ranges. The
// other values, a grid's too, are the searcher's, or drawn if it is null or has
// run out. They meet the constraints wherever the given ones let them.
Config CompleteConfig(const Encoding& encoding, const Json& given, Query query,
                      const Searcher* searcher);

}  // namespace tune::internal

#endif  // TUNE_SEARCH_COMPLETE_H_
