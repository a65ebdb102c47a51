// What the facts so far tell a searcher.
#ifndef TUNE_SEARCH_HISTORY_H_
#define TUNE_SEARCH_HISTORY_H_

#include <cstdint>
#include <set>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "model/pareto.h"
#include "model/scoring.h"
#include "search/curve.h"
#include "search/encoding.h"
#include "tune/fact.h"

namespace tune::internal {

// Trials to learn from, as parallel lists. Valid until the next fact.
struct Observations {
  std::vector<const Point*> points;
  // Finite. A trial that was cut short has an estimate, and one that failed or
  // ended in NaN has the worst of the others.
  std::vector<Losses> losses;
  std::vector<bool> failed;
  std::vector<Margins> margins = {};
  // Set if a trial breaks an outcome constraint, for which `losses` rank it
  // last.
  std::vector<Losses> reported_losses = {};
  std::vector<double> errors = {};  // Standard errors; NaN where there is none.

  size_t size() const { return points.size(); }
};

// The trials that a searcher has been told of, with their points and losses.
// A trial is settled, and so learned from, once it has failed, or has paused or
// ended with a value for each objective. No call's cost grows with the number
// of trials.
class History {
 public:
  // Models learn from no more trials than this.
  static constexpr size_t kCapacity = 256;

  // `encoding` must outlive this.
  History(const Encoding& encoding, Study study);

  // Whether the fact settled its trial.
  bool Observe(const Fact& fact);

  const Study& study() const { return study_; }
  int64_t settled_count() const { return settled_count_; }

  // Whether a trial was created at `point`.
  bool HasTried(const Point& point) const;

  // The newest trials that are not yet settled, and still may be.
  std::vector<const Point*> Pending() const;

  // The settled trials, oldest first. Past kCapacity: the best, the newest and
  // a random sample of the others.
  Observations GetObservations() const { return GetObservations(pool_); }
  Observations GetObservations(const std::vector<TrialId>& settled) const;

 private:
  struct TrialRecord {
    Point point;
    std::vector<Curve> curves;  // For each objective.
    bool done = false;          // Its last result said so.
    bool halted = false;        // By the scheduler, and has not reported since.
    bool running = false;       // It has reported since it last stopped.
    bool failed = false;
    bool settled = false;
    Margins margins = {};
    std::optional<double> error = std::nullopt;

    bool cut_short() const { return (halted || running) && !done; }
  };

  void Create(const Fact& fact);
  void AddResult(TrialRecord& record, const Result& result);
  bool Settle(TrialId trial, TrialRecord& record);
  void Prune();

  const Encoding* encoding_;
  Study study_;
  std::unordered_map<TrialId, TrialRecord> records_;
  std::unordered_set<uint64_t> tried_;
  std::set<TrialId> pending_;
  std::vector<TrialId> pool_;
  int64_t settled_count_ = 0;
};

}  // namespace tune::internal

#endif  // TUNE_SEARCH_HISTORY_H_
