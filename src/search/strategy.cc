#include "search/strategy.h"

#include <algorithm>
#include <map>
#include <utility>

#include "search/feasible.h"

namespace tune::internal {
namespace {

// A Searcher made of a strategy: it turns facts into a history, and the
// strategy's points into configs.
class StrategySearcher : public Searcher {
 public:
  StrategySearcher(std::unique_ptr<SearchStrategy> strategy,
                   std::shared_ptr<const Encoding> encoding, const Study& study,
                   int64_t startup_trials)
      : encoding_(std::move(encoding)),
        strategy_(std::move(strategy)),
        history_(*encoding_, study),
        cells_(GridSize(encoding_->space())),
        startup_trials_(startup_trials) {}

  void Observe(const Fact& fact) override {
    if (history_.Observe(fact)) strategy_->OnSettled(history_, fact.trial);
  }

  std::optional<Config> Propose(const Query& query) const override {
    Random random(DeriveSeed(query.seed, "proposal"));
    std::optional<int64_t> cell;
    if (query.given.is_null()) cell = query.cell.value_or(query.trial) % cells_;
    Domain domain(*encoding_, history_, query.seed, cell);
    if (!cell) domain.Fix(query.given, random);
    auto point = strategy_->Suggest(
        {history_, domain, query.trial / cells_, startup_trials_}, random);
    if (!point)
      point = domain.FindAny(random, [&] { return cell && IsNarrow(*cell); });
    if (!point && MustRepeat(query, random)) point = domain.Draw(random);
    if (!point) return std::nullopt;
    return encoding_->Decode(*point, query.seed);
  }

 private:
  // This trial's cell has run out, yet the search must go on.
  bool MustRepeat(const Query& query, Random& random) const {
    return encoding_->has_functions() ||
           (cells_ > 1 && Domain(*encoding_, history_, query.seed, std::nullopt)
                              .FindAny(random, [] { return false; }));
  }

  bool IsNarrow(int64_t cell) const {
    const auto [known, is_new] = narrow_cells_.try_emplace(cell);
    if (is_new) {
      known->second = FeasibleRegion(*encoding_, cell).Measure() ==
                      FeasibleRegion::Extent::kNarrow;
    }
    return known->second;
  }

  std::shared_ptr<const Encoding> encoding_;
  std::unique_ptr<SearchStrategy> strategy_;
  History history_;
  int64_t cells_;
  int64_t startup_trials_;
  mutable std::map<int64_t, bool> narrow_cells_;  // A cache.
};

}  // namespace

std::optional<Point> BestAccepted(
    const Domain& domain, std::vector<std::pair<double, Point>> scored) {
  std::ranges::stable_sort(scored, std::greater(),
                           &std::pair<double, Point>::first);
  for (auto& [score, point] : scored) {
    if (domain.Accepts(point)) return std::move(point);
  }
  return std::nullopt;
}

std::unique_ptr<Searcher> SearchBy(std::unique_ptr<SearchStrategy> strategy,
                                   std::shared_ptr<const Encoding> encoding,
                                   const Study& study, int64_t startup_trials) {
  return std::make_unique<StrategySearcher>(
      std::move(strategy), std::move(encoding), study, startup_trials);
}

}  // namespace tune::internal
