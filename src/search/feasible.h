#ifndef TUNE_SEARCH_FEASIBLE_H_
#define TUNE_SEARCH_FEASIBLE_H_

#include <cstdint>
#include <optional>
#include <vector>

#include "base/random.h"
#include "search/encoding.h"

namespace tune::internal {

// The configs in one cell of the grid that meet the constraints. It samples
// them even where plain draws never hit one: a local search from a random
// config gets inside, and slice sampling along random lines (Neal, 2003) then
// spreads the result as plain draws would be, were the misses thrown away.
class FeasibleRegion {
 public:
  enum class Extent {
    kWide,    // Plain draws hit it.
    kNarrow,  // Only a search finds it.
    kEmpty,   // As far as could be found.
  };

  static constexpr int64_t kFullEffort = 50'000;

  // `point` may be null. Otherwise it fixes some values, and `cell` counts in
  // the grid that it leaves open. `encoding` and `point` must outlive this.
  FeasibleRegion(const Encoding& encoding, int64_t cell,
                 const Json* point = nullptr);

  // Tries at most twice `effort` configs, which are the same in every run.
  Extent Measure(int64_t effort = kFullEffort) const;

  // A function of `seed`. Never nothing if Measure found the region narrow.
  std::optional<Json> Draw(uint64_t seed) const;

 private:
  // A config, as a number in [0, 1) for each of `free_axes_`. Even numbers give
  // the space's own distribution.
  struct Position {
    std::vector<double> units;
    uint64_t function_seed = 0;
  };

  Json ConfigAt(const Position& position) const;
  // 0 inside the region, and higher the further outside.
  double ViolationAt(const Position& position) const;

  std::optional<Position> Find(uint64_t seed, int64_t effort) const;
  Position Perturb(Position position, Random& random) const;
  // Moves to a random place inside the region, on a line along which the unit
  // of `other` changes by `slope` times that of `axis`.
  void MoveAlongLine(Position& position, size_t axis, size_t other,
                     double slope, Random& random) const;
  double WidthOf(size_t axis) const;

  const Encoding* encoding_;
  int64_t cell_;
  const Json* point_;
  std::vector<size_t> free_axes_;  // All but the grid's.
};

}  // namespace tune::internal

#endif  // TUNE_SEARCH_FEASIBLE_H_
