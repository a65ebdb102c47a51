#ifndef TUNE_SEARCH_DOMAIN_H_
#define TUNE_SEARCH_DOMAIN_H_

#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include "base/random.h"
#include "search/encoding.h"
#include "search/history.h"

namespace tune::internal {

// The points that one proposal may pick from: in the trial's cell of the grid,
// within the constraints, and not yet tried.
class Domain {
 public:
  // Without a cell, the grid's axes are free too. `seed` is the proposal's.
  Domain(const Encoding& encoding, const History& history, uint64_t seed,
         std::optional<int64_t> cell);

  // Also fixes the axes that this part of a config settles.
  void Fix(const Json& given, Random& random);

  const std::vector<Axis>& axes() const { return encoding_->axes(); }
  int64_t cell() const { return cell_; }

  // Whether a searcher may change this coordinate of `point`.
  bool IsFree(const Point& point, size_t axis) const {
    return IsActive(point[axis]) && !IsActive(fixed_[axis]);
  }

  // Makes a point of the cell from any coordinates: it snaps them, clears the
  // inactive ones, and draws those that are missing.
  Point Repair(Point point, Random& random) const;
  Point Draw(Random& random) const;

  // The two halves of Accepts. The first is quick, and misses only a config
  // that several points stand for.
  bool IsUntried(const Point& point) const {
    return !history_->HasTried(point);
  }
  bool MeetsConstraints(const Point& point) const;

  bool Accepts(const Point& point) const;

  // Any acceptable point. Nothing if there is none, or in a large space, none
  // that many tries find. `is_narrow` says whether plain draws miss the
  // constraints in this cell, and is asked only once some have.
  std::optional<Point> FindAny(Random& random,
                               const std::function<bool()>& is_narrow) const;

 private:
  std::optional<Point> FindByDrawing(int draws, Random& random) const;
  std::optional<Point> FindInNarrowRegion(Random& random) const;
  // No fewer than the combinations of the free axes that have a size.
  double CountCombinations() const;
  bool Enumerate(Point& point, size_t axis, Random& random,
                 int64_t& budget) const;

  const Encoding* encoding_;
  const History* history_;
  uint64_t seed_;
  int64_t cell_;
  Point fixed_;  // kInactive on the free axes.
};

}  // namespace tune::internal

#endif  // TUNE_SEARCH_DOMAIN_H_
