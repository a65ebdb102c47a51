#include "search/plan.h"

#include <algorithm>
#include <limits>

#include "base/error.h"

namespace tune::internal {
namespace {

constexpr int64_t kMost = std::numeric_limits<int64_t>::max();

int64_t SaturatingSum(int64_t a, int64_t b) {
  return a > kMost - b ? kMost : a + b;
}

}  // namespace

Plan::Plan(std::shared_ptr<const Space> space, std::vector<Json> points,
           uint64_t seed)
    : space_(std::move(space)), points_(std::move(points)), seed_(seed) {
  int64_t end = 0;
  for (const Json& point : points_) {
    end = SaturatingSum(end, GridSize(*space_, &point));
    point_ends_.push_back(end);
  }
}

int64_t Plan::TrialCount(int64_t samples) const {
  int64_t drawn = 0;
  if (__builtin_mul_overflow(samples - std::ssize(points_), GridSize(*space_),
                             &drawn)) {
    return kMost;
  }
  return SaturatingSum(points_.empty() ? 0 : point_ends_.back(), drawn);
}

std::optional<TrialCreated> Plan::Create(TrialId trial,
                                         const Searcher* searcher) const {
  const uint64_t seed = DeriveSeed(DeriveSeed(seed_, "trial"), trial);
  const auto index =
      std::ranges::upper_bound(point_ends_, trial) - point_ends_.begin();
  const int64_t cell = trial - (index == 0 ? 0 : point_ends_[index - 1]);
  Preset preset;
  std::optional<Config> proposal;
  if (index < std::ssize(points_)) {
    preset.point = &points_[index];
  } else if (searcher != nullptr) {
    proposal = searcher->Propose({trial, seed});
    if (!proposal) return std::nullopt;
    if (!proposal->is_object()) {
      throw Error("it proposed " + Quote(*proposal) + ", which is no object");
    }
    preset.proposal = &*proposal;
  }
  const Json config =
      Sample(*space_, seed, cell % GridSize(*space_, preset.point), preset);
  // 31 bits suit every framework's seeding function.
  return TrialCreated{trial,
                      static_cast<uint32_t>(DeriveSeed(seed, "seed") >> 33),
                      std::make_shared<const Config>(config)};
}

}  // namespace tune::internal
