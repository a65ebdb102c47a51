#ifndef TUNE_DASHBOARD_RANKED_RECORD_H_
#define TUNE_DASHBOARD_RANKED_RECORD_H_

#include <cstdint>
#include <map>
#include <optional>
#include <utility>
#include <vector>

#include "model/ranking.h"
#include "record/reader.h"

namespace tune::internal {

// A record's trials with their ranking, which all parts of the page share. The
// reader must outlive it, and stay frozen.
struct RankedRecord {
  explicit RankedRecord(RecordReader& frozen);

  // The result that a trial is shown by: that on the Pareto front, or else the
  // one that it counts as. Nothing if it has not reported the metric.
  std::optional<Result> ShownResult(TrialId trial) const;

  // The best, then the front and those that beat all before them, and then the
  // rest in a random order that stays the same from page to page.
  std::vector<TrialId> ByPriority() const;

  // A time in seconds since 1970, as the page has it: from the first attempt.
  double SinceStart(double time) const;

  RecordReader& reader;
  Study study;
  bool is_live;
  double now;
  double start;
  // From and to, for each time between two runs. SinceStart leaves these out.
  std::vector<std::pair<double, double>> pauses;
  // These three are by id. A rank is from 1, or 0 for a trial without a valid
  // value; the repeats of a config share theirs.
  std::vector<TrialSummary> trials;
  std::vector<RankKey> keys;
  std::vector<int64_t> ranks;
  // With several objectives: the sequence of each result on the front.
  std::map<TrialId, int64_t> front;
};

}  // namespace tune::internal

#endif  // TUNE_DASHBOARD_RANKED_RECORD_H_
