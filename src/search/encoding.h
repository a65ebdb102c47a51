// Spaces as models see them: a fixed list of numeric axes.
#ifndef TUNE_SEARCH_ENCODING_H_
#define TUNE_SEARCH_ENCODING_H_

#include <cmath>
#include <cstdint>
#include <limits>
#include <memory>
#include <optional>
#include <unordered_map>
#include <vector>

#include "space/space.h"

namespace tune::internal {

// A coordinate for each axis: a category's index, otherwise a place in [0, 1],
// where draws from the space are even. kInactive in a branch not taken.
using Point = std::vector<double>;

inline constexpr double kInactive = std::numeric_limits<double>::quiet_NaN();
inline bool IsActive(double coordinate) { return !std::isnan(coordinate); }

// A node of the space that has more than one value.
struct Axis {
  const Space* node = nullptr;
  uint64_t size = 0;  // 0 if it is continuous.
  bool categorical = false;
  bool grid = false;
  // It is active if the earlier axis `parent` is at value number `branch`.
  std::optional<size_t> parent = std::nullopt;
  uint64_t branch = 0;

  // For an axis with a size: between coordinates and the numbers of values.
  double At(uint64_t index) const;
  uint64_t IndexOf(double coordinate) const;

  // For a categorical axis: one draw in so many gives this category.
  double RarityOf(uint64_t index) const {
    return node->weights ? 1 / node->weights->ShareOf(index)
                         : static_cast<double>(size);
  }

  // The legal coordinate that is nearest.
  double Snap(double coordinate) const;
  // Turns an even draw from [0, 1) into a draw from the space.
  double FromDraw(double unit) const;
  // Whether it is ordered, with so many values that a model can treat it as
  // continuous.
  bool is_nearly_continuous() const {
    return !categorical && (size == 0 || size > 12);
  }
  // About the distance between values; 0 if it is continuous.
  double spacing() const { return size == 0 ? 0 : 1.0 / size; }
};

// Converts between the configs of a space and points. Immutable, so threads may
// share it.
class Encoding {
 public:
  struct Encoded {
    Point point;
    // Otherwise the config has a number that the space lacks, and `point` is
    // the nearest.
    bool exact = true;
  };

  explicit Encoding(std::shared_ptr<const Space> space);

  const Space& space() const { return *space_; }
  const std::vector<Axis>& axes() const { return axes_; }
  // Sampling functions vary, yet have no axis.
  bool has_functions() const { return has_functions_; }

  // Whether the coordinates before `axis` make it active.
  bool Activates(const Point& point, size_t axis) const;

  // Nothing for a config with an option that the space does not list.
  std::optional<Encoded> Encode(const Json& config) const;

  // `seed` is for the sampling functions. A grid without a coordinate follows
  // `cell`, and the values of `fixed` override all, as in Assemble.
  Json Decode(const Point& point, uint64_t seed, int64_t cell = 0,
              const Json* fixed = nullptr) const;

 private:
  void AddAxes(const Space& node, Axis condition);

  std::shared_ptr<const Space> space_;
  std::vector<Axis> axes_;
  std::unordered_map<const Space*, size_t> axis_of_;
  bool has_functions_ = false;
};

}  // namespace tune::internal

#endif  // TUNE_SEARCH_ENCODING_H_
