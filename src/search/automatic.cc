#include "search/automatic.h"

#include <algorithm>
#include <limits>

#include "search/cmaes.h"
#include "search/gp.h"
#include "search/nsga2.h"
#include "search/tpe.h"

namespace tune::internal {
namespace {

constexpr size_t kMostAxesForGp = 64;
// With a budget up to this, too little would be left for a successor.
constexpr int64_t kLongestGpSearch = 500;

// A normal distribution suits axes that are always active and finely divided.
bool SuitsCmaes(const std::vector<Axis>& axes) {
  return axes.size() > 1 && std::ranges::all_of(axes, [](const Axis& axis) {
           return !axis.categorical && !axis.parent &&
                  (axis.size == 0 || axis.size >= 100);
         });
}

// Passes each suggestion to the strategy that suits the space and the number of
// trials so far.
class Automatic : public SearchStrategy {
 public:
  Automatic(const Encoding& encoding, int64_t handover)
      : handover_(handover), gp_(encoding), tpe_(encoding), nsga2_(encoding) {
    if (SuitsCmaes(encoding.axes())) cmaes_.emplace(encoding);
  }

  void OnSettled(const History& history, TrialId trial) override {
    if (!cmaes_ || !history.study().further_objectives.empty()) return;
    if (history.settled_count() == handover_)
      cmaes_->StartFrom(history.GetObservations());
    if (history.settled_count() > handover_) cmaes_->OnSettled(history, trial);
  }

  std::optional<Point> Suggest(const SearchState& state,
                               Random& random) const override {
    return Current(state).Suggest(state, random);
  }

 private:
  const SearchStrategy& Current(const SearchState& state) const {
    if (state.history.settled_count() <
        std::max(handover_, state.startup_trials)) {
      if (state.domain.axes().size() > kMostAxesForGp) return tpe_;
      return gp_;
    }
    if (!state.history.study().further_objectives.empty()) return nsga2_;
    if (cmaes_) return *cmaes_;
    return tpe_;
  }

  int64_t handover_;  // A number of settled trials.
  Gp gp_;
  Tpe tpe_;
  Nsga2 nsga2_;
  std::optional<Cmaes> cmaes_;
};

}  // namespace

std::unique_ptr<SearchStrategy> MakeAutomatic(
    const Encoding& encoding, std::optional<int64_t> trial_count) {
  const bool is_short = trial_count && *trial_count <= kLongestGpSearch;
  return std::make_unique<Automatic>(
      encoding, is_short ? std::numeric_limits<int64_t>::max()
                         : int64_t{History::kCapacity});
}

}  // namespace tune::internal
