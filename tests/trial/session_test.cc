#include "trial/session.h"

#include <gmock/gmock.h>

#include <cstdlib>
#include <set>
#include <stdexcept>
#include <string>
#include <vector>

#include "trial/scripted_worker.h"

namespace tune::internal {
namespace {

using ::testing::ElementsAre;

// The calls that the training code has had.
std::vector<std::string> calls;

class Stepper : public Trainable {
 public:
  void Setup(const Config& /*config*/) override { calls.emplace_back("setup"); }
  bool ResetConfig(const Config& config) override {
    calls.emplace_back("reset");
    return config.value("resets", false);
  }
  Metrics Step() override { return {{"after", context().iteration()}}; }
  void SaveCheckpoint(const std::filesystem::path& dir) override {
    calls.push_back("save " + dir.string());
  }
  void LoadCheckpoint(const std::filesystem::path& dir) override {
    calls.push_back("load " + dir.string());
  }
};
TUNE_REGISTER_TRAINABLE(Stepper);

// What the registered function `Scripted` does in the present test.
TrainFunction script;
Metrics Scripted(const Config& config, Context& context) {
  return script(config, context);
}
TUNE_REGISTER_FUNCTION(Scripted);

Json TrialAnswer(const std::string& trainable,
                 const Json& changes = Json::object()) {
  Json trial = Parse(R"({"type": "trial", "id": 3, "seed": 7, "config": {},
      "iteration": 0, "checkpoint": null, "environment": {}, "on_start": "",
      "reuse": true, "rank": 0, "world_size": 1})");
  trial["trainable"] = trainable;
  trial.update(changes);
  return trial;
}

Json Answer(const std::string& type) { return {{"type", type}}; }

// Runs a session against these answers, and returns what it sent after hello.
Json Converse(const std::vector<Json>& answers, int expected_status = 0) {
  calls.clear();
  ScriptedWorker worker(answers);
  EXPECT_EQ(Session().Run(), expected_status);
  Json heard(worker.Heard());
  heard.erase(0);
  return heard;
}

TEST(SessionTest, StepsAnObjectFromItsCheckpointAndSavesWhenTold) {
  const Json heard = Converse(
      {TrialAnswer("Stepper", {{"checkpoint", "old"}, {"iteration", 4}}),
       {{"type", "save"}, {"dir", "new"}},
       {{"type", "continue"}, {"iteration", 5}},
       Answer("stop"),
       Answer("exit")});
  EXPECT_EQ(heard, Parse(R"([
      {"type": "report", "metrics": {"after": 4}, "can_save": true},
      {"type": "saved"},
      {"type": "report", "metrics": {"after": 5}, "can_save": true},
      {"type": "finish", "value": null, "reuse": true}])"));
  EXPECT_THAT(calls, ElementsAre("setup", "load old", "save new"));
}

TEST(SessionTest, AnObjectServesTheNextTrialOnlyIfItResets) {
  Converse({TrialAnswer("Stepper", {{"checkpoint", "old"}}), Answer("stop"),
            TrialAnswer("Stepper", {{"config", {{"resets", true}}}}),
            Answer("stop"), TrialAnswer("Stepper", {{"reuse", false}}),
            Answer("stop"), TrialAnswer("Stepper"), Answer("stop"),
            Answer("exit")});
  EXPECT_THAT(calls, ElementsAre("setup", "load old", "reset", "reset", "setup",
                                 "setup"));
}

TEST(SessionTest, AFunctionLearnsItsRepeat) {
  script = [](const Config& /*config*/, Context& context) {
    return Metrics(context.repeat());
  };
  const Json heard = Converse({TrialAnswer("Scripted", {{"repeat", 2}}),
                               TrialAnswer("Scripted"), Answer("exit")});
  EXPECT_EQ(heard[0]["value"], 2);
  EXPECT_EQ(heard[1]["value"], 0);
}

TEST(SessionTest, AStopUnwindsAFunctionPastItsOwnHandlers) {
  script = [](const Config& /*config*/, Context& context) {
    try {
      context.Report({{"a", 1}});
    } catch (const std::exception&) {
      calls.emplace_back("caught");
    }
    return Metrics(9);
  };
  EXPECT_EQ(Converse({TrialAnswer("Scripted"), Answer("stop"), Answer("exit")}),
            Parse(R"([{"type": "report", "metrics": {"a": 1}},
                      {"type": "finish", "value": null, "reuse": true}])"));
  EXPECT_TRUE(calls.empty());
}

TEST(SessionTest, EachTrialHasItsOwnEnvironmentAndTheHookRunsOnce) {
  script = [](const Config& /*config*/, Context& /*context*/) {
    const char* value = std::getenv("SESSION_TEST");
    calls.emplace_back(value == nullptr ? "unset" : value);
    return Metrics(calls.size());
  };
  const auto trial = [](const Json& value) {
    return TrialAnswer(
        "Scripted",
        {{"on_start", "Scripted"}, {"environment", {{"SESSION_TEST", value}}}});
  };
  const Json heard = Converse({trial("a"), trial(nullptr), Answer("exit")});
  EXPECT_THAT(calls, ElementsAre("a", "a", "unset"));
  EXPECT_EQ(heard.back()["value"], 3);
}

TEST(SessionTest, ARestoredFunctionThatCannotKnowItSaysSo) {
  const auto ignores = [](bool asks, const Json& environment) {
    script = [asks](const Config& /*config*/, Context& context) {
      context.Report({{"step", asks ? context.iteration() : 0}});
      return Metrics();
    };
    const Json trial = TrialAnswer(
        "Scripted",
        {{"checkpoint", "/the/checkpoint"}, {"environment", environment}});
    return Converse({trial, Answer("stop"), Answer("exit")})
        .at(0)
        .contains("ignores_checkpoint");
  };
  EXPECT_TRUE(ignores(false, Json::object()));
  EXPECT_FALSE(ignores(true, Json::object()));
  // This very line puts the name into the program.
  EXPECT_FALSE(ignores(false, {{"SESSION_TEST_ITERATION", nullptr}}));
}

TEST(SessionTest, WhatTrainingCodeThrowsReachesTheWorker) {
  const auto message_of = [](const TrainFunction& train) {
    script = train;
    const Json heard = Converse({TrialAnswer("Scripted"), Answer("exit")}, 1);
    EXPECT_EQ(heard.back()["type"], "error");
    return heard.back()["message"].get<std::string>();
  };
  EXPECT_EQ(message_of([](const Config&, Context&) -> Metrics {
              throw std::runtime_error("it diverged");
            }),
            "it diverged");
  EXPECT_THAT(message_of([](const Config&, Context&) -> Metrics { throw 1; }),
              ::testing::HasSubstr("no std::exception"));
  EXPECT_THAT(message_of([](const Config&, Context& context) {
                context.Report(0.5);
                return Metrics();
              }),
              ::testing::HasSubstr("metrics must be an object"));
}

TEST(SessionTest, AFailedSaveIsReportedEvenIfTheCallerCatchesIt) {
  script = [](const Config& /*config*/, Context& context) {
    const Context::SaveFunction save = [](const std::filesystem::path&) {
      throw std::runtime_error("no room");
    };
    EXPECT_THROW(context.Report({}, save), std::runtime_error);
    return Metrics();
  };
  const Json heard = Converse({TrialAnswer("Scripted"),
                               {{"type", "save"}, {"dir", "new"}},
                               Answer("exit"),
                               Answer("exit")});
  EXPECT_EQ(heard.at(1)["type"], "error");
  EXPECT_EQ(heard.at(1)["message"], "no room");
}

TEST(SessionTest, TheRanksShardsAreDisjointCompleteAndEquallyLong) {
  std::multiset<int64_t> indices;
  script = [&](const Config& /*config*/, Context& context) {
    const auto batches = context.Shard(10, 3, 0);
    for (const auto& batch : batches)
      indices.insert(batch.begin(), batch.end());
    return Metrics(batches.size());
  };
  for (int rank = 0; rank < 3; ++rank) {
    const Json heard =
        Converse({TrialAnswer("Scripted", {{"rank", rank}, {"world_size", 3}}),
                  Answer("exit")});
    EXPECT_EQ(heard.back()["value"], 2);
  }
  EXPECT_THAT(indices, ElementsAre(0, 1, 2, 3, 4, 5, 6, 7, 8, 9));
  script = nullptr;
}

}  // namespace
}  // namespace tune::internal
