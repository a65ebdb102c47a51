#include "spec/spec.h"

#include <gmock/gmock.h>

#include <string>
#include <utility>

#include "spec/reading.h"

namespace tune::internal {
namespace {

using testing::HasSubstr;

TEST(Spec, FillsInDefaults) {
  const Spec spec = SpecWith("{}");
  EXPECT_EQ(spec.dir, "/nonexistent/results/e");
  EXPECT_EQ(spec.rules.trial_count, 1);
  EXPECT_EQ(spec.rules.max_pending_trials, 16);
  EXPECT_EQ(spec.rules.failure.grace_s, 15);
  EXPECT_TRUE(spec.rules.checkpoint.at_end);
  EXPECT_FALSE(spec.rules.group);
  EXPECT_EQ(spec.stored["searcher"], Parse(R"({"type": "auto"})"));
  EXPECT_EQ(spec.stored["seed"], spec.rules.study.seed);
  EXPECT_EQ(spec.loggers.size(), 3);
}

TEST(Spec, GivesEachFolderItsKeys) {
  const Spec spec = SpecWith(R"({
    "goal": "1e-3", "time_budget_s": 60, "max_concurrent_trials": 2,
    "wait_for_resources": true, "reuse_processes": true, "env": {"X": "{x}"},
    "checkpoint": {"every": 5, "keep": 2, "score": "loss", "disk_budget": "1Ki"},
    "failure": {"max_failures": -1, "stall_timeout_s": 9},
    "scheduler": {"type": "ASHA", "max_t": 8, "promote": true},
    "progress": {"params": {"x": "the x"}}})");
  const Rules& rules = spec.rules;
  EXPECT_EQ(rules.goal, 0.001);
  EXPECT_EQ(rules.time_budget_s, 60);
  EXPECT_EQ(rules.max_concurrent_trials, 2);
  EXPECT_TRUE(rules.wait_for_resources);
  EXPECT_EQ(rules.checkpoint.every, 5);
  EXPECT_EQ(rules.checkpoint.keep, 2);
  EXPECT_EQ(rules.checkpoint.order, Mode::kMin);
  EXPECT_EQ(rules.checkpoint.disk_budget, 1024);
  EXPECT_EQ(rules.failure.max_failures, -1);
  EXPECT_EQ(rules.failure.stall_timeout_s, 9);
  EXPECT_EQ(rules.stop.at(0).value, 8);
  EXPECT_TRUE(spec.scheduler_pauses);
  EXPECT_TRUE(spec.reuse_processes);
  EXPECT_EQ(spec.env.at("X"), "{x}");
  EXPECT_EQ(spec.progress.params->at(0).label, "the x");
}

TEST(Spec, ScalingStandsForBundlesAndAGroup) {
  const Spec spec = SpecWith(R"({"scaling": {
    "num_workers": 2, "use_gpu": true, "trainer_resources": {"cpu": 3}, "strategy": "spread"}})");
  EXPECT_EQ(GroupToJson(spec.rules.resources.least()), Parse(R"({
    "bundles": [{"cpu": 3}, {"cpu": 1, "gpu": 1}, {"cpu": 1, "gpu": 1}], "strategy": "spread"})"));
  EXPECT_TRUE(spec.rules.group->first_bundle_idle);
  EXPECT_EQ(spec.backend, "gloo");
}

TEST(Spec, NamesTheKeyAtFault) {
  for (const auto& [changes, message] :
       {std::pair{R"({"sheduler": 1})",
                  R"(sheduler: unknown key (did you mean "scheduler"?))"},
        {R"({"failure": {"grace": 1}})", "failure/grace: unknown key"},
        {R"({"checkpoint": {"order": "min"}})",
         "checkpoint/order: it needs a `score`"},
        {R"({"group": {"timeout_s": 0}})",
         "group/timeout_s: got 0, expected a number above 0"},
        {R"({"scaling": {}, "resources": {"cpu": 1}})",
         "scaling: it stands for `resources`"},
        {R"({"searcher": {"type": "tpe", "n": 1}})", "searcher/n: unknown key"},
        {R"({"scheduler": "pbt_replay"})",
         R"(scheduler: the key "policy_file" is required)"},
        {R"({"goal": 1, "metric": null, "mode": null})",
         "goal: it needs a `metric`"},
        {R"({"env": {"A": "{y}"}})", R"(env/A: `config` has no "y")"},
        {R"({"resources": {"cpu": "{y}"}})",
         R"(resources: `config` has no "y")"},
        {R"({"progress": {"params": ["y"]}})",
         R"(progress/params: `config` has no "y")"}}) {
    EXPECT_THAT(RefusalOf([given = changes] { SpecWith(given); }),
                HasSubstr(message));
  }
}

TEST(Spec, StoresNoSecret) {
  const Json stored = SpecWith(R"({
    "$schema": "SECRET", "storage": "SECRET", "env": {"KEY": "SECRET"},
    "upload": {"to": "h:f", "sync_command": ["SECRET"], "delete_command": ["SECRET"]},
    "loggers": ["csv",
      {"type": "MLflow", "token": "SECRET", "password": "SECRET", "username": "u"},
      {"type": "wandb", "api_key": "SECRET", "api_key_command": ["SECRET"]}]})")
                          .stored;
  EXPECT_THAT(Dump(stored), testing::Not(HasSubstr("SECRET")));
  EXPECT_EQ(stored["env"], Parse(R"x({"KEY": "(not stored)"})x"));
  EXPECT_EQ(stored["upload"]["sync_command"], Json::array({"(not stored)"}));
  EXPECT_EQ(
      stored["loggers"],
      Parse(
          R"(["csv", {"type": "MLflow", "username": "u"}, {"type": "wandb"}])"));
}

TEST(Spec, StoresAParameterThatIsNamedLikeASecret) {
  const Json stored =
      SpecWith(R"({"config": {"token": 1, "env": {"a": 2}}})").stored;
  EXPECT_EQ(stored["config"], Parse(R"({"token": 1, "env": {"a": 2}})"));
}

}  // namespace
}  // namespace tune::internal
