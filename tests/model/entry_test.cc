#include "model/entry.h"

#include <gtest/gtest.h>

#include <cmath>
#include <vector>

namespace tune::internal {
namespace {

TEST(EntryTest, AnEntryThatChangesATrialNamesIt) {
  const std::vector<Entry> entries = {
      Result{.trial = 4},
      TrialCreated{.trial = 4},
      AttemptStarted{.trial = 4},
      ProcessStarted{.trial = 4},
      Decided{.action = {.trial = 4, .donor = 5}, .source = CheckpointId{5, 0}},
      CheckpointSaved{.checkpoint = {.id = {4, 9}}},
      CheckpointDropped{.id = {4, 9}},
      AttemptEnded{.trial = 4},
      TrialEnded{.trial = 4},
      TrialReopened{.trial = 4}};
  for (const Entry& entry : entries)
    EXPECT_EQ(TrialOf(entry), 4) << entry.index();
}

TEST(EntryTest, AnEntryThatChangesNoTrialNamesNone) {
  const std::vector<Entry> entries = {RunStarted{},        RunEnded{},
                                      ExperimentStopped{}, Notice{.trial = 4},
                                      NodeJoined{},        NodeLeft{}};
  for (const Entry& entry : entries)
    EXPECT_EQ(TrialOf(entry), std::nullopt) << entry.index();
}

TEST(BoundTest, IsMetAtItsValueAndNeverByNanOrNothing) {
  for (const bool below : {false, true}) {
    const Bound bound{.value = 2, .below = below};
    EXPECT_TRUE(bound.MetBy(2));
    EXPECT_EQ(bound.MetBy(1), below);
    EXPECT_EQ(bound.MetBy(3), !below);
    EXPECT_FALSE(bound.MetBy(std::nan("")));
    EXPECT_FALSE(bound.MetBy(std::nullopt));
  }
}

}  // namespace
}  // namespace tune::internal
