// The built-in searchers, by name.
#ifndef TUNE_SEARCH_CATALOG_H_
#define TUNE_SEARCH_CATALOG_H_

#include <cstdint>
#include <memory>
#include <optional>
#include <span>

#include "base/setting.h"
#include "search/source_trial.h"
#include "space/space.h"
#include "tune/searcher.h"

namespace tune::internal {

class TrainingPolicy;

// What a searcher's options are read against.
struct SearcherContext {
  Study study;
  std::shared_ptr<const Space> space;
  std::optional<int64_t> trial_count = std::nullopt;  // Nothing for no limit.
  // The scheduler changes configs as they run, so `auto` means `random`.
  bool population = false;
  // Of the `auto` scheduler. It must outlive the searcher.
  TrainingPolicy* policy = nullptr;
  std::span<const SourceTrials> sources = {};  // Of `warm_start`.
};

// `seed`, `num_samples`, `points_to_evaluate` and `searcher`.
SettingList SearchSettings();

const Strings& SearcherNames();

// Reads an object with a `type`. Null stands for random search, which a Plan
// does by itself. Throws InputError.
std::unique_ptr<Searcher> ReadSearcher(const Field& options,
                                       const SearcherContext& context);

}  // namespace tune::internal

#endif  // TUNE_SEARCH_CATALOG_H_
