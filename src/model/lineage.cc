#include "model/lineage.h"

#include <algorithm>

#include "base/error.h"
#include "base/overloaded.h"
#include "json/json.h"

namespace tune::internal {

Lineage::Snapshot Lineage::Descendant::Now() const {
  if (exploits.empty()) return {iteration, config};
  return {iteration, config, exploits.back().second};
}

void Lineage::Add(const Entry& entry) {
  const std::optional<TrialId> id = TrialOf(entry);
  if (!id) return;
  Descendant& trial = trials_[*id];
  std::visit(
      Overloaded{
          [&](const TrialCreated& created) { trial.config = created.config; },
          [&](const AttemptStarted& started) { OnStart(trial, started); },
          [&](const Result& result) {
            trial.iteration = result.iteration;
            trial.sequence = result.sequence;
          },
          [&](const Decided& decided) {
            if (decided.action.kind != Action::Kind::kClone) return;
            trial.once_saved.reset();
            if (decided.after_saving) {
              trial.once_saved = decided;
            } else if (decided.source) {
              Copy(decided.action, decided.source->trial,
                   checkpoints_.at(*decided.source));
            } else {
              Copy(decided.action, *id, trial.Now());
            }
          },
          [&](const CheckpointSaved& saved) {
            checkpoints_[saved.checkpoint.id] = trial.Now();
            if (!trial.once_saved ||
                trial.sequence < trial.once_saved->after_saving)
              return;
            Copy(trial.once_saved->action, *id, trial.Now());
            trial.once_saved.reset();
          },
          [&](const CheckpointDropped& dropped) {
            checkpoints_.erase(dropped.id);
          },
          [](const auto& /*other*/) {}},
      entry);
}

// A damaged checkpoint can send a trial back to before an exploit.
void Lineage::OnStart(Descendant& trial, const AttemptStarted& started) const {
  trial.config = started.config;
  trial.iteration = started.from.iteration;
  trial.sequence = started.from.sequence;
  std::erase_if(trial.exploits, [&](const auto& entry) {
    const Exploit& exploit = exploits_[entry.second];
    return entry.first > trial.sequence ||
           (entry.first == trial.sequence &&
            (*exploit.config != *trial.config ||
             exploit.donor_iteration != trial.iteration));
  });
}

void Lineage::Copy(const Action& clone, TrialId donor, const Snapshot& source) {
  Descendant& trial = trials_[clone.trial];
  trial.config = std::make_shared<const Config>(clone.config);
  trial.exploits.emplace_back(trial.sequence, exploits_.size());
  exploits_.push_back({clone.trial, trial.iteration, donor, source.iteration,
                       source.config, trial.config});
  parents_.push_back(source.exploit);
  trial.iteration = source.iteration;
}

const Lineage::Descendant& Lineage::Find(TrialId trial) const {
  const auto found = trials_.find(trial);
  if (found == trials_.end())
    throw NotFoundError("there is no trial " + std::to_string(trial));
  return found->second;
}

std::vector<Exploit> Lineage::AncestryOf(TrialId trial) const {
  std::vector<Exploit> ancestry;
  for (auto index = Find(trial).Now().exploit; index; index = parents_[*index])
    ancestry.push_back(exploits_[*index]);
  std::ranges::reverse(ancestry);
  return ancestry;
}

std::string Lineage::PolicyOf(TrialId trial) const {
  std::vector<Exploit> ancestry = AncestryOf(trial);
  // Only a line can say what the config is.
  if (ancestry.empty())
    ancestry.push_back(
        {trial, 0, trial, 0, Find(trial).config, Find(trial).config});
  std::string policy;
  for (const Exploit& exploit : ancestry) {
    policy +=
        Dump({std::to_string(exploit.trial), std::to_string(exploit.donor),
              exploit.iteration, exploit.donor_iteration, *exploit.donor_config,
              *exploit.config}) +
        "\n";
  }
  return policy;
}

}  // namespace tune::internal
