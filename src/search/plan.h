#ifndef TUNE_SEARCH_PLAN_H_
#define TUNE_SEARCH_PLAN_H_

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "model/entry.h"
#include "search/encoding.h"
#include "space/space.h"
#include "tune/searcher.h"

namespace tune::internal {

// Says what trial N is. The plan is a sequence of slots: first each point to
// evaluate, crossed with the grid keys that it leaves open, and then one pass
// over the grid for each further sample. Cells that the constraints rule out
// have no slot. Trials fill the slots in order, but skip those that a point or
// a trial of an earlier run has taken. Its const methods are thread-safe.
class Plan {
 public:
  // Throws InputError if the constraints rule out a point, or everything.
  Plan(std::shared_ptr<const Space> space, std::vector<Json> points,
       uint64_t seed);

  // Trials in so many samples, no fewer than there are points. Saturates.
  int64_t TrialCount(int64_t samples) const;

  // Gives slots to the trials of earlier runs, which began with these configs.
  // They are matched by their values and not by their numbers, so the points
  // and the cells may have changed since. Takes a result of TrialCount, if
  // there is a limit, and returns the number of trials that the experiment now
  // ends with.
  std::optional<int64_t> ResumeAfter(const std::vector<ConfigPtr>& trials,
                                     std::optional<int64_t> trial_count);

  // Keeps random draws from giving these configs again, while others are easy
  // to find. They are those from before an amendment.
  void Avoid(std::span<const ConfigPtr> configs);

  // For a trial that no earlier run created. Without a searcher, all is drawn
  // at random. Nothing if the searcher has exhausted the space.
  std::optional<TrialCreated> Create(TrialId trial,
                                     const Searcher* searcher) const;

  // Makes the next trial from the user's values. It takes no slot.
  TrialCreated CreateAdded(TrialId trial, Addition addition,
                           const Searcher* searcher);
  // After ResumeAfter, for the added trials of earlier runs, which it must not
  // be given.
  void SkipTrials(int64_t count) { earlier_trials_ += count; }

  // Gives the next trial a distant cell of the grid, out of turn: the last for
  // `index` 0, and for later ones cells spread over the rest. The trials after
  // it fill the other slots in order. Does nothing without a grid.
  void BringForward(TrialId next, int index,
                    std::optional<int64_t> trial_count);

  // Whether Create may take long even without a searcher.
  bool has_narrow_cells() const;

 private:
  // The slots of one point, or of one pass over the grid.
  struct Pass {
    int64_t first_slot = 0;
    int64_t size = 0;
    std::vector<int64_t> cells = {};  // Sorted; empty without constraints.
    std::vector<int64_t> narrow_cells = {};  // Plain draws miss these.

    int64_t CellAt(int64_t position) const;
    std::optional<int64_t> PositionOf(int64_t cell) const;
  };

  // How often each position of the grid's pass has been taken.
  using Tally = std::map<int64_t, int64_t>;

  void AddPass(const Json* point);
  void TakeCellsOfPoints();
  // Where in the pass of `point`, or of the grid, a config may belong.
  std::vector<int64_t> PositionsOf(const Pass& pass, const Config& config,
                                   const Json* point) const;
  // Counts a config towards its cell in the grid's pass, if it has one.
  void TallyCell(const Config& config, Tally& tally) const;
  void SetTakenSlots(const std::set<int64_t>& of_points, const Tally& tally);
  int64_t CountTrialsBefore(int64_t slot) const;
  int64_t SlotOf(TrialId trial) const;
  std::optional<Config> Draw(TrialId trial, uint64_t seed,
                             const Searcher* searcher) const;

  std::shared_ptr<const Encoding> encoding_;
  std::vector<Json> points_;
  uint64_t seed_;
  std::vector<Pass> passes_;  // For each point, and then for the grid.
  // Each point fixes a grid key, so the grid needs a pass in any case.
  bool points_leave_cells_ = false;
  std::set<int64_t> repeated_slots_;  // Of points that repeat an earlier one.
  Tally cells_of_points_;
  std::vector<int64_t> taken_slots_;  // Sorted.
  int64_t earlier_trials_ = 0;
  std::set<std::string> avoided_;  // Configs, as text.
  // The last trial that was brought forward, and its slot.
  std::optional<std::pair<TrialId, int64_t>> brought_forward_;
};

// `points_to_evaluate` of `settings`. Throws InputError.
std::vector<Json> ReadPoints(const Field& settings, const Space& space);

// A warning for each value of these points that is outside the space.
Strings WarnAboutPoints(const std::vector<Json>& points, const Space& space);

// `num_samples`, within which so many points count; nothing for no limit.
// Throws InputError.
std::optional<int64_t> ReadNumSamples(const Field& given, size_t points);

}  // namespace tune::internal

#endif  // TUNE_SEARCH_PLAN_H_
