#include "core/crash_table.h"

#include <variant>

#include "base/overloaded.h"

namespace tune::internal {

void CrashTable::Apply(const Entry& entry, const TrialTable& trials) {
  std::visit(
      Overloaded{[&](const Result& result) {
                   const auto found = crashes_.find(result.trial);
                   if (found != crashes_.end() &&
                       result.sequence > found->second.furthest_sequence)
                     Forget(result.trial);
                 },
                 [&](const CheckpointSaved& saved) {
                   Forget(saved.checkpoint.id.trial);
                 },
                 [&](const AttemptEnded& ended) {
                   if (ended.exit != Exit::kLost || ended.node.empty()) return;
                   Crashes& crashes = crashes_[ended.trial];
                   crashes.furthest_sequence =
                       trials[ended.trial].observed_sequence;
                   crashes.nodes.insert(ended.node);
                   if (++crashes.count >= kLimit - 1)
                     suspects_.insert(ended.trial);
                 },
                 [&](const TrialEnded& ended) { suspects_.erase(ended.trial); },
                 [&](const TrialReopened& reopened) { Forget(reopened.trial); },
                 [](const auto& /*other*/) {}},
      entry);
}

void CrashTable::Forget(TrialId trial) {
  crashes_.erase(trial);
  suspects_.erase(trial);
}

bool CrashTable::HasReachedLimit(TrialId trial) const {
  const auto found = crashes_.find(trial);
  return found != crashes_.end() && found->second.count >= kLimit;
}

std::optional<std::string> CrashTable::OnlyNodeOf(TrialId trial) const {
  const auto found = crashes_.find(trial);
  if (found == crashes_.end() || found->second.nodes.size() != 1)
    return std::nullopt;
  return *found->second.nodes.begin();
}

}  // namespace tune::internal
