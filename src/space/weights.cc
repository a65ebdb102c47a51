#include "space/weights.h"

#include <algorithm>
#include <cstdint>
#include <functional>

namespace tune::internal {

Weights::Weights(const Field& list, size_t options) {
  if (list.Items().size() != options) {
    list.Expected(Count(static_cast<int64_t>(options), "weight") +
                  ", one for each item");
  }
  for (const Field& weight : list.Items())
    edges_.push_back(edges_.back() + weight.NumberAbove(0));
  const double sum = edges_.back();
  for (double& edge : edges_) edge /= sum;
  if (std::ranges::adjacent_find(edges_, std::not_fn(std::less())) !=
      edges_.end())
    list.Expected("weights of which none is vanishingly small beside the rest");
}

size_t Weights::OptionAt(double unit) const {
  return std::upper_bound(edges_.begin() + 1, edges_.end() - 1, unit) -
         edges_.begin() - 1;
}

}  // namespace tune::internal
