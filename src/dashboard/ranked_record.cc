#include "dashboard/ranked_record.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>
#include <variant>

#include "analysis/best.h"
#include "analysis/queries.h"
#include "base/random.h"
#include "os/clock.h"

namespace tune::internal {
namespace {

std::map<TrialId, int64_t> ReadFrontSequences(RecordReader& reader) try {
  std::map<TrialId, int64_t> front;
  for (const Best& best : FindFront(reader, Ranking::Scope::kAsExperiment))
    front[best.id] = best.result["sequence"];
  return front;
} catch (const NotFoundError&) {
  return {};  // No result has every objective yet.
}

// Each is from the last sign of one run until the start of the next.
std::vector<std::pair<double, double>> ReadPauses(RecordReader& reader,
                                                  TrialId trial_count) {
  std::map<double, double> beginnings;  // By the pause's end.
  std::optional<double> last;
  reader.ReadFacts(0, reader.LastId(), [&](double time, Entry&& entry) {
    if (last && std::holds_alternative<RunStarted>(entry))
      beginnings[time] = *last;
    last = time;
  });
  // The last sign of a run that was killed may be a result.
  for (TrialId id = 0; id < trial_count && !beginnings.empty(); ++id) {
    reader.ReadHistory(id, [&](const Result& result) {
      const auto next = beginnings.upper_bound(result.timestamp);
      if (next != beginnings.end())
        next->second = std::max(next->second, result.timestamp);
    });
  }
  std::vector<std::pair<double, double>> pauses;
  pauses.reserve(beginnings.size());
  for (const auto& [end, beginning] : beginnings)
    pauses.emplace_back(beginning, end);
  return pauses;
}

}  // namespace

RankedRecord::RankedRecord(RecordReader& frozen)
    : reader(frozen),
      study(reader.ReadStudy()),
      is_live(IsLive(reader)),
      now(WallTime()),
      start(now) {
  reader.ReadTrials([&](TrialSummary&& trial) {
    keys.push_back(RankKey::Of(study, trial));
    trials.push_back(std::move(trial));
  });
  if (!trials.empty() && trials[0].attempts > 0)
    start = reader.ReadAttempt(0, 1).started;
  pauses = ReadPauses(reader, static_cast<TrialId>(trials.size()));
  if (!study.further_objectives.empty()) front = ReadFrontSequences(reader);

  std::vector<RankKey> sorted = keys;
  std::ranges::sort(sorted);
  ranks.resize(trials.size());
  int64_t last = 0;
  for (const RankKey& key : sorted) {
    if (key.unscored) break;
    ranks[key.trial] = key.is_further_repeat
                           ? ranks[trials[key.trial].repeat->pooled.shown]
                           : ++last;
  }
}

std::optional<Result> RankedRecord::ShownResult(TrialId trial) const {
  if (!trials[trial].objective) return std::nullopt;
  const auto on_front = front.find(trial);
  return reader.ResultUpTo(trial, on_front == front.end()
                                      ? trials[trial].objective_sequence
                                      : on_front->second);
}

std::vector<TrialId> RankedRecord::ByPriority() const {
  constexpr size_t kSureBest = 50;
  std::vector<TrialId> order(trials.size());
  std::iota(order.begin(), order.end(), 0);
  std::vector<std::pair<int, uint64_t>> priorities;
  RankKey leader{.unscored = true};
  for (const TrialId trial : order) {
    const bool stands_out = front.contains(trial) || keys[trial] < leader;
    leader = std::min(leader, keys[trial]);
    priorities.emplace_back(stands_out ? 1 : 2, Random(trial).Below(1 << 30));
  }
  std::ranges::sort(order, {}, [&](TrialId trial) { return keys[trial]; });
  for (size_t place = 0; place < std::min(kSureBest, order.size()); ++place)
    priorities[order[place]] = {0, place};
  std::ranges::sort(order, {},
                    [&](TrialId trial) { return priorities[trial]; });
  return order;
}

double RankedRecord::SinceStart(double time) const {
  double since = time - start;
  for (const auto& [from, to] : pauses)
    since -= std::max(0.0, std::min(time, to) - std::max(start, from));
  return std::round(since * 1e3) / 1e3;
}

}  // namespace tune::internal
