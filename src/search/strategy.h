// The part in which the built-in searchers differ.
#ifndef TUNE_SEARCH_STRATEGY_H_
#define TUNE_SEARCH_STRATEGY_H_

#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "search/domain.h"
#include "search/history.h"
#include "tune/searcher.h"

namespace tune::internal {

struct Trend;

// What a strategy makes one suggestion from.
struct SearchState {
  const History& history;
  const Domain& domain;
  // How often the grid has been walked; without a grid, the trial's id.
  int64_t round = 0;
  int64_t startup_trials = 0;    // 0 leaves the number to the strategy.
  const Trend* trend = nullptr;  // What a warm start expects of the losses.

  // Whether it is too early for a model that usually needs so many trials.
  bool IsStarting(const Observations& observations, size_t usual) const {
    if (startup_trials == 0) return observations.size() < usual;
    return history.settled_count() < startup_trials || observations.size() == 0;
  }
};

// The algorithm of a built-in searcher, which works on encoded points. SearchBy
// makes a Searcher that owns it, and calls it on the searcher's one thread.
class SearchStrategy {
 public:
  virtual ~SearchStrategy() = default;

  // For a strategy that adapts as trials settle.
  virtual void OnSettled(const History& /*history*/, TrialId /*trial*/) {}

  // A point that the domain accepts, or nothing to have one drawn at random.
  virtual std::optional<Point> Suggest(const SearchState& state,
                                       Random& random) const = 0;
};

// Keeps the history, and deals with grids and with a space that runs out.
std::unique_ptr<Searcher> SearchBy(std::unique_ptr<SearchStrategy> strategy,
                                   std::shared_ptr<const Encoding> encoding,
                                   const Study& study,
                                   int64_t startup_trials = 0);

// Of points with their scores, the highest that the domain accepts.
std::optional<Point> BestAccepted(const Domain& domain,
                                  std::vector<std::pair<double, Point>> scored);

// The first of a few results of `make(attempt)` that the domain accepts once
// repaired.
template <typename F>
std::optional<Point> FirstAccepted(const Domain& domain, Random& random,
                                   F make) {
  constexpr int kAttempts = 100;
  for (int attempt = 0; attempt < kAttempts; ++attempt) {
    Point point = domain.Repair(make(attempt), random);
    if (domain.Accepts(point)) return point;
  }
  return std::nullopt;
}

}  // namespace tune::internal

#endif  // TUNE_SEARCH_STRATEGY_H_
