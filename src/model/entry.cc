#include "model/entry.h"

#include "base/overloaded.h"

namespace tune::internal {

std::optional<TrialId> TrialOf(const Entry& entry) {
  using Found = std::optional<TrialId>;
  return std::visit(
      Overloaded{[](const Decided& e) -> Found { return e.action.trial; },
                 [](const CheckpointSaved& e) -> Found {
                   return e.checkpoint.id.trial;
                 },
                 [](const CheckpointDropped& e) -> Found { return e.id.trial; },
                 [](const Notice& /*notice*/) -> Found { return std::nullopt; },
                 [](const auto& e) -> Found {
                   if constexpr (requires { e.trial; }) return e.trial;
                   return std::nullopt;
                 }},
      entry);
}

}  // namespace tune::internal
