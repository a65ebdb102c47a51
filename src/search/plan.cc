#include "search/plan.h"

#include <fmt/format.h>

#include <algorithm>
#include <limits>
#include <utility>

#include "base/error.h"

namespace tune::internal {
namespace {

constexpr int64_t kMost = std::numeric_limits<int64_t>::max();
constexpr int64_t kMostCheckedCells = 1'000'000;
constexpr int64_t kMostDraws = 200'000;
constexpr int64_t kMostProposals = 1000;

int64_t SaturatingSum(int64_t a, int64_t b) {
  return a > kMost - b ? kMost : a + b;
}

}  // namespace

Plan::Plan(std::shared_ptr<const Space> space, std::vector<Json> points,
           uint64_t seed)
    : space_(std::move(space)), points_(std::move(points)), seed_(seed) {
  int64_t end = 0;
  for (const Json& point : points_) {
    walks_.push_back(WalkFor(&point));
    end = SaturatingSum(end, walks_.back().size);
    point_ends_.push_back(end);
  }
  walks_.push_back(WalkFor(nullptr));
}

Plan::Walk Plan::WalkFor(const Json* point) const {
  const int64_t size = GridSize(*space_, point);
  if (space_->constraints.empty()) return {size, {}};
  if (size > kMostCheckedCells) {
    throw InputError(
        fmt::format("constraints: the grid has {} cells, and no more than {} "
                    "can be checked; use `choice` for some keys",
                    size, kMostCheckedCells),
        "constraints");
  }
  // No cell depends on the experiment's seed, nor therefore the trial count.
  const int64_t draws =
      HasRandomPart(*space_)
          ? std::clamp<int64_t>(kMostCheckedCells / size, 20, kMostDraws / 20)
          : 1;
  Walk walk;
  for (int64_t cell = 0; cell < size; ++cell) {
    for (int64_t draw = 0; draw < draws; ++draw) {
      if (Admits(*space_, Sample(*space_, draw, cell, {.point = point}))) {
        walk.cells.push_back(cell);
        break;
      }
    }
  }
  walk.size = std::ssize(walk.cells);
  if (walk.size > 0) return walk;
  if (point != nullptr) {
    throw InputError(
        "points_to_evaluate: " + Quote(*point) + " breaks the constraints",
        "points_to_evaluate");
  }
  throw InputError(
      "constraints: no config meets them, or too few to be found by drawing; "
      "narrow the ranges, or compute a parameter with `expr`",
      "constraints");
}

int64_t Plan::TrialCount(int64_t samples) const {
  int64_t drawn = 0;
  if (__builtin_mul_overflow(samples - std::ssize(points_), walks_.back().size,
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
  const Walk& walk = walks_[index];
  int64_t cell =
      (trial - (index == 0 ? 0 : point_ends_[index - 1])) % walk.size;
  if (!walk.cells.empty()) cell = walk.cells[cell];
  const Json* point = index < std::ssize(points_) ? &points_[index] : nullptr;
  const bool asks = point == nullptr && searcher != nullptr;

  Json config;
  for (int64_t draw = 0; draw < (asks ? kMostProposals : kMostDraws); ++draw) {
    const uint64_t draw_seed = draw == 0 ? seed : DeriveSeed(seed, draw);
    std::optional<Config> proposal;
    if (asks) {
      proposal = searcher->Propose({trial, draw_seed, cell});
      if (!proposal) return std::nullopt;
      if (!proposal->is_object()) {
        throw Error("it proposed " + Quote(*proposal) + ", which is no object");
      }
    }
    config =
        Sample(*space_, draw_seed, cell, {point, asks ? &*proposal : nullptr});
    if (!Admits(*space_, config)) continue;
    // 31 bits suit every framework's seeding function.
    return TrialCreated{trial,
                        static_cast<uint32_t>(DeriveSeed(seed, "seed") >> 33),
                        std::make_shared<const Config>(std::move(config))};
  }
  throw Error(fmt::format(
      "every config for trial {} broke the constraints; the last was {}", trial,
      Quote(config)));
}

std::vector<Json> ReadPoints(const Field& settings, const Space& space) {
  std::vector<Json> points;
  if (const auto given = settings.Find("points_to_evaluate")) {
    for (const Field& point : given->Items()) {
      if (!point.json().is_object()) point.Expected("an object of parameters");
      CheckPoint(space, point);
      points.push_back(point.json());
    }
  }
  return points;
}

std::optional<int64_t> ReadNumSamples(const Field& given, size_t points) {
  const int64_t samples = given.Integer();
  if (samples == -1) return std::nullopt;
  if (samples < 1)
    given.Expected("a whole number of 1 or more, or -1 for no limit");
  if (std::cmp_less(samples, points)) {
    given.Expected(fmt::format(
        "at least {}, as points_to_evaluate count towards it", points));
  }
  return samples;
}

}  // namespace tune::internal
