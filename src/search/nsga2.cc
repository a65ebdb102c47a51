#include "search/nsga2.h"

#include <algorithm>
#include <cmath>

namespace tune::internal {
namespace {

// Simulated binary crossover: a child near `own`, at a distance that follows
// the parents'.
double CrossOver(double own, double other, Random& random) {
  constexpr double kPower = 1.0 / (1 + 3);
  const double u = random.Unit();
  const double spread = std::pow(u < 0.5 ? 2 * u : 1 / (2 - 2 * u), kPower);
  return (own + other + spread * (own - other)) / 2;
}

// Polynomial mutation, which moves a stepped value by at least a step.
double MutateOrdered(double x, const Axis& axis, Random& random) {
  constexpr double kPower = 1.0 / (1 + 10);
  const double distance =
      std::max(1 - std::pow(random.Unit(), kPower), axis.spacing());
  return random.Below(2) == 0 ? x - distance : x + distance;
}

Point Breed(Point child, const Point& other, const std::vector<Axis>& axes,
            double mutations, Random& random) {
  for (size_t i = 0; i < axes.size(); ++i) {
    double mate = other[i];
    if (!IsActive(child[i]) || (IsActive(mate) && random.Below(2) == 0)) {
      std::swap(child[i], mate);
    }
    if (!axes[i].categorical && IsActive(mate) && random.Below(2) == 0) {
      child[i] = CrossOver(child[i], mate, random);
    }
    if (random.Unit() * axes.size() < mutations) {
      child[i] = axes[i].categorical ? kInactive
                                     : MutateOrdered(child[i], axes[i], random);
    }
  }
  return child;
}

}  // namespace

std::optional<Point> Nsga2::Suggest(const SearchState& state,
                                    Random& random) const {
  constexpr size_t kInitialTrials = 16;
  constexpr size_t kLargestPopulation = 50;
  const Observations observations = state.history.GetObservations();
  // It grows with the observations, so that a short search selects too.
  const size_t population = std::min<size_t>(
      {kLargestPopulation, std::max<size_t>(observations.size() / 4, 1),
       static_cast<size_t>(std::ranges::count(observations.failed, false))});
  if (state.IsStarting(observations, kInitialTrials) || population == 0) {
    return initial_design_.Suggest(state, random);
  }
  const std::vector<size_t> order = BestFirst(observations.losses);
  const auto tournament = [&]() -> const Point& {
    const uint64_t first = random.Below(population);
    return *observations
                .points[order[std::min(first, random.Below(population))]];
  };
  return FirstAccepted(state.domain, random, [&](int attempt) {
    const Point& mother = tournament();
    const Point& father = tournament();
    return Breed(mother, father, state.domain.axes(), 1 + attempt / 20.0,
                 random);
  });
}

}  // namespace tune::internal
