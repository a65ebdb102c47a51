#ifndef TUNE_CORE_REPEAT_TABLE_H_
#define TUNE_CORE_REPEAT_TABLE_H_

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <span>
#include <vector>

#include "model/ranking.h"
#include "model/repeats.h"
#include "model/rules.h"

namespace tune::internal {

// A config under `repeats`, which is named by its first trial.
struct RepeatedConfig {
  int64_t number = 0;  // Among the configs, which is how searchers know it.
  std::vector<TrialId> trials = {};
  int open = 0;  // How many of them have not ended.
  Pooled pooled = {};
  RankKey key = {.unscored = true};  // Of the trial that it is shown as.
  bool is_owed_more = false;         // It has yet to get `repeats.min`.
  bool was_counted = false;          // Towards `patience`.
  bool was_told = false;             // The searcher has heard how it ended.

  bool is_settled() const { return open == 0 && !is_owed_more; }
};

// The configs of an experiment with `repeats`, and which is to run again. Owned
// by the TrialTable. No call's cost grows with the number of configs.
//
// Beyond `repeats.min`, the leader is repeated, and so are its rivals: those
// whose mean trails it by less than chance could explain. The one that may be
// best goes first, as in the bandit rule LUCB (Kalyanakrishnan et al., 2012).
class RepeatTable {
 public:
  // `rules` must outlive the table.
  explicit RepeatTable(const Rules& rules) : rules_(rules) {}

  int64_t size() const { return std::ssize(configs_); }
  const RepeatedConfig& operator[](TrialId first) const {
    return configs_.at(first);
  }
  // Adds it if it is new.
  RepeatedConfig& Find(TrialId first);

  // `repeats` are all trials of the config, after one was created, ended or
  // reopened.
  void Update(RepeatedConfig& config, std::span<const TrialSummary> repeats);

  // The config that the next trial is to repeat, if any. `more_configs` says
  // whether a new one could be tried in its place.
  std::optional<TrialId> Next(bool more_configs) const;
  // Whether it may yet come to lead, or does.
  bool Contends(const RepeatedConfig& config) const;
  // How many more trials the configs so far are owed.
  int64_t owed() const;

 private:
  // Configs that may win, best first. Each key's `trial` is a first trial.
  using Ranked = std::set<RankKey>;

  void Index(const RepeatedConfig& config, bool present);
  Noise EstimateNoise() const;
  bool MayRepeat(TrialId first) const;
  std::optional<TrialId> NextOfContenders(int64_t budget) const;

  const Rules& rules_;
  std::map<TrialId, RepeatedConfig> configs_;
  std::set<TrialId> owed_;
  Ranked contenders_;
  Ranked repeated_;                // Those that show the noise.
  std::map<int, Ranked> by_runs_;  // By their finished and open repeats.
  int64_t extra_ = 0;              // Trials beyond `repeats.min`,
  int64_t open_extra_ = 0;         // and those of them that are open.
};

}  // namespace tune::internal

#endif  // TUNE_CORE_REPEAT_TABLE_H_
