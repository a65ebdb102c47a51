#ifndef TUNE_SEARCH_PLAN_H_
#define TUNE_SEARCH_PLAN_H_

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "model/entry.h"
#include "space/space.h"
#include "tune/searcher.h"

namespace tune::internal {

// Says what trial N is. Each sample walks the grid once; the first samples are
// the points to evaluate, each crossed with the grid keys that it leaves open.
class Plan {
 public:
  Plan(std::shared_ptr<const Space> space, std::vector<Json> points,
       uint64_t seed);

  // Trials in so many samples, no fewer than there are points. Saturates.
  int64_t TrialCount(int64_t samples) const;

  // Without a searcher, all is drawn at random. Nothing if the searcher has
  // exhausted the space.
  std::optional<TrialCreated> Create(TrialId trial,
                                     const Searcher* searcher) const;

 private:
  std::shared_ptr<const Space> space_;
  std::vector<Json> points_;
  std::vector<int64_t> point_ends_;  // The first trial after each point's.
  uint64_t seed_;
};

}  // namespace tune::internal

#endif  // TUNE_SEARCH_PLAN_H_
