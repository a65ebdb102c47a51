#include "search/warm_strategy.h"

#include <algorithm>
#include <cstdint>
#include <deque>
#include <optional>
#include <utility>
#include <vector>

#include "search/source_model.h"

namespace tune::internal {
namespace {

// How many of the sources' configs are tried, beyond one for each source.
constexpr size_t kFurtherLeaders = 2;
// Nearer configs than this count as one, as a search ends in many such.
constexpr double kLeaderDistance = 0.05;
// The prior of a source's weight: it is likely to help, but may mislead.
constexpr double kTrustMean = 0.5;
constexpr double kTrustSd = 0.5;

// The pairs of trials that `predicted` puts in the right order, less those that
// it puts in the wrong one, as in Kendall's tau.
int64_t Concordance(const Vector& predicted, const std::vector<Losses>& losses,
                    size_t objective) {
  int64_t sum = 0;
  for (Eigen::Index i = 0; i < predicted.size(); ++i) {
    for (Eigen::Index j = 0; j < i; ++j) {
      const double product = (predicted[i] - predicted[j]) *
                             (losses[i][objective] - losses[j][objective]);
      if (product != 0) sum += product > 0 ? 1 : -1;
    }
  }
  return sum;
}

// Tries the leaders, and then passes each suggestion on with the trusted
// sources' trend.
class WarmStrategy : public SearchStrategy {
 public:
  WarmStrategy(std::unique_ptr<SearchStrategy> cold, const Encoding& encoding,
               std::span<const SourceTrials> sources)
      : cold_(std::move(cold)) {
    for (const SourceTrials& trials : sources) {
      if (sources_.emplace_back(encoding, trials).ranked().empty())
        sources_.pop_back();
    }
  }

  void OnSettled(const History& history, TrialId trial) override {
    if (cold_) cold_->OnSettled(history, trial);
  }

  std::optional<Point> Suggest(const SearchState& state,
                               Random& random) const override {
    if (auto leader = UntriedLeader(state)) return leader;
    if (!cold_) return std::nullopt;
    const std::vector<Term> trusted =
        TrustedTerms(state.history.GetObservations(), state.domain.axes());
    if (trusted.empty()) return cold_->Suggest(state, random);
    const auto predict = [&](const Matrix& rows) {
      Matrix terms(rows.rows(), std::ssize(trusted));
      for (Eigen::Index i = 0; i < terms.cols(); ++i)
        terms.col(i) = trusted[i].source->Predict(rows, trusted[i].objective);
      return terms;
    };
    const Trend trend{predict, kTrustMean / static_cast<double>(trusted.size()),
                      kTrustSd};
    SearchState warm = state;
    warm.trend = &trend;
    return cold_->Suggest(warm, random);
  }

 private:
  // A source's model of one objective.
  struct Term {
    const SourceModel* source;
    size_t objective;
  };

  // The leaders are the sources' best configs that the domain allows, taken in
  // turns. What a source leaves open is drawn the same at each call, so that
  // the history knows a leader again.
  std::optional<Point> UntriedLeader(const SearchState& state) const {
    const Domain& domain = state.domain;
    const size_t count = sources_.size() + kFurtherLeaders;
    Random random(DeriveSeed(state.history.study().seed, "leaders"));
    std::vector<Matrix> leaders;
    for (size_t turn = 0;
         turn < History::kCapacity * sources_.size() && leaders.size() < count;
         ++turn) {
      const auto& ranked = sources_[turn % sources_.size()].ranked();
      if (turn / sources_.size() >= ranked.size()) continue;
      Point point = domain.Repair(ranked[turn / sources_.size()], random);
      Matrix row = AsRows({&point}, domain.axes());
      const auto is_near = [&](const Matrix& leader) {
        return SquaredDistance(leader, 0, row, 0) <
               kLeaderDistance * kLeaderDistance;
      };
      if (std::ranges::any_of(leaders, is_near) ||
          !domain.MeetsConstraints(point))
        continue;
      if (domain.Accepts(point)) return point;
      leaders.push_back(std::move(row));
    }
    return std::nullopt;
  }

  // Those that the results so far do not contradict.
  std::vector<Term> TrustedTerms(const Observations& observations,
                                 const std::vector<Axis>& axes) const {
    std::vector<Term> trusted;
    if (observations.size() == 0) return trusted;
    const Matrix rows = AsRows(observations.points, axes);
    for (const SourceModel& source : sources_) {
      for (size_t j = 0; j < observations.losses[0].size(); ++j) {
        if (Concordance(source.Predict(rows, j), observations.losses, j) >= 0)
          trusted.push_back({&source, j});
      }
    }
    return trusted;
  }

  std::unique_ptr<SearchStrategy> cold_;
  std::deque<SourceModel> sources_;
};

}  // namespace

std::unique_ptr<SearchStrategy> StartWarm(
    std::unique_ptr<SearchStrategy> cold, const Encoding& encoding,
    std::span<const SourceTrials> sources) {
  return std::make_unique<WarmStrategy>(std::move(cold), encoding, sources);
}

}  // namespace tune::internal
