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
// Cells that the constraints rule out are left out of the walk.
class Plan {
 public:
  // Throws InputError if the constraints rule out a point, or everything.
  Plan(std::shared_ptr<const Space> space, std::vector<Json> points,
       uint64_t seed);

  // Trials in so many samples, no fewer than there are points. Saturates.
  int64_t TrialCount(int64_t samples) const;

  // Without a searcher, all is drawn at random. Nothing if the searcher has
  // exhausted the space.
  std::optional<TrialCreated> Create(TrialId trial,
                                     const Searcher* searcher) const;

 private:
  // The cells that one sample visits.
  struct Walk {
    int64_t size = 0;
    std::vector<int64_t> cells;  // Empty if there are no constraints.
  };

  Walk WalkFor(const Json* point) const;

  std::shared_ptr<const Space> space_;
  std::vector<Json> points_;
  std::vector<Walk> walks_;  // For each point, and then for the other samples.
  std::vector<int64_t> point_ends_;  // The first trial after each point's.
  uint64_t seed_;
};

// `points_to_evaluate` of `settings`. Throws InputError.
std::vector<Json> ReadPoints(const Field& settings, const Space& space);

// `num_samples`, within which so many points count; nothing for no limit.
// Throws InputError.
std::optional<int64_t> ReadNumSamples(const Field& given, size_t points);

}  // namespace tune::internal

#endif  // TUNE_SEARCH_PLAN_H_
