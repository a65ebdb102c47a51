#include "record/codec.h"

#include <gtest/gtest.h>

namespace tune::internal {
namespace {

// As the record stores them; the last few are new in format version 2. A change
// that fails this test breaks stored experiments.
constexpr std::string_view kStored = R"([
  ["run_started", {"settings": {"seed": 1}, "inputs": {"a.py": "ff"}}],
  ["run_ended", {"outcome": "interrupted", "reason": "why"}],
  ["experiment_stopped", {}],
  ["notice", {"text": "hello"}],
  ["trial_created", {"trial": 1, "seed": 2, "config": {"x": null},
                     "request": {"bundles": [{"cpu": 0.5}, {"gpu": 1}], "strategy": "spread"}}],
  ["attempt_started", {"trial": 1, "attempt": 2, "node": "n", "config": {},
     "from": {"iteration": 3, "sequence": 4, "time_total_s": 0.5, "timesteps_total": 6, "episodes_total": 7}}],
  ["process_started", {"trial": 1, "attempt": 2, "hostname": "h", "node_ip": "::1", "pid": 3}],
  ["decided", {"action": {"kind": "clone", "trial": 1, "donor": 2, "config": {"x": 1}, "allow_restart": false},
               "source": {"trial": 2, "index": 3}}],
  ["decided", {"action": {"kind": "resize", "trial": 1, "donor": 0, "resources": {"cpu": 2}, "allow_restart": true},
               "after_saving": 4}],
  ["checkpoint_saved", {"score": "NaN", "checkpoint": {"id": {"trial": 1, "index": 2}, "bytes": 3, "digest": "ff",
     "position": {"iteration": 3, "sequence": 4, "time_total_s": 0.5, "timesteps_total": 6, "episodes_total": 7}}}],
  ["checkpoint_dropped", {"id": {"trial": 1, "index": 2}}],
  ["attempt_ended", {"trial": 1, "attempt": 2, "exit": "damaged", "error": "e"}],
  ["trial_ended", {"trial": 1, "cause": "left_paused", "error": ""}],
  ["trial_reopened", {"trial": 1}],
  ["notice", {"text": "hello", "trial": 0, "routine": true}],
  ["node_joined", {"node": "n", "resources": "{cpu 1}", "embedded": true}],
  ["steps_lost", {"trial": 1, "steps": 7, "iteration": 3}],
  ["checkpoint_saved", {"automatic": true, "checkpoint": {"id": {"trial": 1, "index": 2}, "bytes": 3, "digest": "ff",
     "position": {"iteration": 3, "sequence": 4, "time_total_s": 0.5, "timesteps_total": 6, "episodes_total": 7}}}],
  ["node_judged", {"node": "n", "verdict": "set_aside", "reason": "why", "error": "e"}],
  ["failures_excused", {"trial": 1, "node": "n", "count": 2}],
  ["trial_reopened", {"trial": 1, "node": "n"}],
  ["attempt_ended", {"trial": 1, "attempt": 2, "exit": "failed", "error": "e", "node": "n", "excused": true}],
  ["node_left", {"node": "n", "reason": "why"}],
  ["trial_created", {"trial": 1, "seed": 2, "config": {}, "task": {"function": "F", "command": ["a"], "on_start": "G"}}],
  ["decided", {"action": {"kind": "stop", "trial": 1, "donor": 0, "allow_restart": false, "at_bound": true}}],
  ["attempt_ended", {"trial": 1, "attempt": 2, "exit": "lost", "error": "", "reason": "why", "will_retry": true}],
  ["trial_ended", {"trial": 1, "cause": "stopped_by_user", "error": "", "metric_missing": true}]
])";

TEST(CodecTest, EveryKindOfFactIsReadAndWrittenAsItIsStored) {
  for (const Json& stored : Parse(kStored)) {
    const StoredFact again =
        EncodeFact(DecodeFact(stored[0].get<std::string>(), stored[1]));
    EXPECT_EQ(Parse(Dump(Json::array({again.kind, again.body}))), stored);
  }
}

TEST(CodecTest, WhatIsUnknownIsRefused) {
  EXPECT_ANY_THROW(DecodeFact("surprise", Json::object()));
  EXPECT_ANY_THROW(DecodeFact("run_ended", {{"outcome", "surprise"}}));
  EXPECT_ANY_THROW(DecodeFact("trial_created", {{"trial", 0}}));
}

}  // namespace
}  // namespace tune::internal
