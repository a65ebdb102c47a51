// The part of Plan that makes the trials which the user adds.
#include <memory>
#include <utility>

#include "base/random.h"
#include "search/complete.h"
#include "search/plan.h"

namespace tune::internal {

TrialCreated Plan::CreateAdded(TrialId trial, Addition addition,
                               const Searcher* searcher) {
  const uint64_t seed = DeriveSeed(DeriveSeed(seed_, "added"), trial);
  auto config = std::make_shared<const Config>(
      CompleteConfig(*encoding_, addition.values, {trial, seed}, searcher));
  SkipTrials(1);
  return {.trial = trial,
          .seed = static_cast<uint32_t>(DeriveSeed(seed, "seed") >> 33),
          .config = std::move(config),
          .added = std::move(addition)};
}

}  // namespace tune::internal
