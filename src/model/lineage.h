// Which trials copied which, from an experiment's entries.
#ifndef TUNE_MODEL_LINEAGE_H_
#define TUNE_MODEL_LINEAGE_H_

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "model/entry.h"

namespace tune::internal {

// At `iteration`, a trial went on from a donor's checkpoint with a new config.
struct Exploit {
  TrialId trial = 0;
  int64_t iteration = 0;
  TrialId donor = 0;
  int64_t donor_iteration = 0;
  ConfigPtr donor_config;
  ConfigPtr config;
};

// The family tree of a population: whose weights each trial has, and under
// which configs they were trained.
class Lineage {
 public:
  // Takes all entries, in order.
  void Add(const Entry& entry);

  const std::vector<Exploit>& exploits() const { return exploits_; }

  // The exploits that made a trial's present weights, oldest first: its own
  // last, its donor's last before that, and so on. These two throw
  // NotFoundError if there is no such trial.
  std::vector<Exploit> AncestryOf(TrialId trial) const;
  // The same, as the text of pbt_replay's `policy_file`.
  std::string PolicyOf(TrialId trial) const;

 private:
  // Some weights, and the last exploit that went into them.
  struct Snapshot {
    int64_t iteration = 0;
    ConfigPtr config;
    std::optional<size_t> exploit = std::nullopt;
  };

  struct Descendant {
    ConfigPtr config;
    int64_t iteration = 0;
    int64_t sequence = 0;
    // The exploits in its history, each after the sequence at which it came.
    std::vector<std::pair<int64_t, size_t>> exploits = {};
    std::optional<Decided> once_saved = std::nullopt;

    Snapshot Now() const;
  };

  void OnStart(Descendant& trial, const AttemptStarted& started) const;
  void Copy(const Action& clone, TrialId donor, const Snapshot& source);
  const Descendant& Find(TrialId trial) const;

  std::vector<Exploit> exploits_;
  std::vector<std::optional<size_t>> parents_;  // For each exploit.
  std::map<TrialId, Descendant> trials_;
  std::map<CheckpointId, Snapshot> checkpoints_;
};

}  // namespace tune::internal

#endif  // TUNE_MODEL_LINEAGE_H_
