// The built-in searchers, by name.
#ifndef TUNE_SEARCH_CATALOG_H_
#define TUNE_SEARCH_CATALOG_H_

#include <memory>

#include "base/field.h"
#include "space/space.h"
#include "tune/searcher.h"

namespace tune::internal {

const Words& SearcherNames();

// Reads an object with a `type`. Null stands for random search, which a Plan
// does by itself. Throws InputError.
std::unique_ptr<Searcher> ReadSearcher(const Field& options);

}  // namespace tune::internal

#endif  // TUNE_SEARCH_CATALOG_H_
