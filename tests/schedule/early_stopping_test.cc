// ASHA, HyperBand and the median rule.
#include <cmath>

#include "refusal.h"
#include "schedule/direct.h"
#include "schedule/hyperband.h"
#include "simulator/lib/shorthand.h"

namespace tune::internal::sim {
namespace {

void ExpectRaysDecisions(const std::string& type, const Json& reference) {
  SCOPED_TRACE(reference["name"].dump());
  Json options = reference["params"];
  options.update({{"type", type}, {"time_attr", "time_total_s"}});
  const auto scheduler = ReadWithMode(options).scheduler;
  Json events = reference["events"];
  for (const Json& correction : reference.value("corrected", Json::array())) {
    events[correction[0].get<size_t>()][3] = correction[1];
  }
  std::map<TrialId, double> times;
  for (const Json& event : events) {
    const Result result{.trial = event[0],
                        .time_total_s = event[1],
                        .objective = AsNumber(event[2])};
    const auto [last, is_new] = times.try_emplace(result.trial, -1);
    if (is_new) scheduler->Observe({Fact::Kind::kTrialCreated, result.trial});
    const auto horizon = scheduler->HorizonOf(result.trial);
    // The core tells no result twice.
    if (std::exchange(last->second, result.time_total_s) !=
        result.time_total_s) {
      scheduler->Observe({Fact::Kind::kResult, result.trial, nullptr, result});
    }
    if (event[3] == "COMPLETE") {
      scheduler->Observe({Fact::Kind::kTrialFinished, result.trial});
      continue;
    }
    const auto actions = scheduler->Decide({.result = &result});
    EXPECT_EQ(actions.empty() ? "CONTINUE" : "STOP", event[3]) << event;
    if (actions.empty()) continue;
    EXPECT_EQ(actions[0].kind, Action::Kind::kStop);
    EXPECT_GE(result.time_total_s, horizon->value)
        << "a worker would not have asked at " << event;
  }
}

TEST(Reference, AshaAndTheMedianRuleDecideAsRecorded) {
  for (const char* type : {"asha", "median"}) {
    ASSERT_GE(ReferenceCases(type).size(), 7);
    for (const Json& reference : ReferenceCases(type))
      ExpectRaysDecisions(type, reference);
  }
}

TEST(Reference, HyperBandsBracketsAreThePapers) {
  for (const Json& reference : ReferenceCases("hyperband")) {
    SCOPED_TRACE(reference["name"].dump());
    ASSERT_EQ(HyperBandBrackets(reference["max_t"], reference["eta"]),
              reference["paper"].size());
    for (const Json& bracket : reference["paper"]) {
      const auto rungs =
          HyperBandRungs(reference["max_t"], reference["eta"], bracket["s"]);
      ASSERT_EQ(rungs.size(), bracket["rungs"].size());
      for (size_t i = 0; i < rungs.size(); ++i) {
        EXPECT_EQ(rungs[i].trials, bracket["rungs"][i][0]);
        EXPECT_DOUBLE_EQ(rungs[i].time, bracket["rungs"][i][1]);
      }
    }
  }
}

TEST(Reference, HyperBandRunsThePapersBrackets) {
  for (const Json& reference : ReferenceCases("hyperband")) {
    if (reference["max_t"] > 64) continue;
    // Later trials score higher, so each rung's survivors are its last.
    std::vector<int64_t> expected;
    for (const Json& bracket : reference["paper"]) {
      expected.resize(expected.size() + bracket["rungs"][0][0].get<size_t>());
      for (const Json& rung : bracket["rungs"]) {
        std::fill(expected.end() - rung[0].get<int>(), expected.end(),
                  std::ceil(rung[1].get<double>()));
      }
    }
    Simulation simulation;
    simulation.AddNode({{"cpu", 5}});
    simulation.Add(MakeExperiment(std::ssize(expected), 1000, ScoreIsTrial))
        .scheduler = {{"type", "hyperband"},
                      {"max_t", reference["max_t"]},
                      {"reduction_factor", reference["eta"]}};
    simulation.Run();
    for (TrialId id = 0; id < std::ssize(expected); ++id) {
      ASSERT_EQ(simulation.trials()[id].iteration, expected[id])
          << reference["name"] << ", trial " << id;
    }
  }
}

using EarlyStopping = Simulated;

void EarlierIsBetter(Step& step) { step.metrics["score"] = -step.trial; }

TEST_F(EarlyStopping, AshaStopsBadTrialsAmongNanAndInfinities) {
  Given(1, 6, 8, [](Step& step) {
    const std::vector<double> scores = {NAN,      1, -INFINITY,
                                        INFINITY, 0, INFINITY};
    step.metrics["score"] = scores[step.trial];
  }).scheduler = {{"type", "asha"}, {"reduction_factor", 2}};
  Run();
  EXPECT_THAT(Iterations(), ElementsAre(1, 8, 1, 8, 1, 8));
  EXPECT_EQ(trials().BestEnded(), 3);
}

TEST_F(EarlyStopping, NanNeverWins) {
  Given(1, 3, 4, [](Step& step) { step.metrics["score"] = NAN; }).scheduler =
      "asha";
  Run();
  EXPECT_EQ(trials().BestEnded(), std::nullopt);
}

TEST_F(EarlyStopping, AshaPromotesTheBestAndRepeatsNoStep) {
  Experiment& experiment = Given(1, 9, 9, EarlierIsBetter);
  experiment.scheduler = {
      {"type", "asha"}, {"reduction_factor", 3}, {"promote", true}};
  Run();
  EXPECT_THAT(Iterations(), ElementsAre(9, 3, 3, 1, 1, 1, 1, 1, 1));
  EXPECT_EQ(trials().results(), 21);
  experiment.rules.trial_count = 12;
  Restart();
  Run();
  EXPECT_EQ(trials()[3].iteration, 3);
}

TEST_F(EarlyStopping, HyperBandCutsOnceItsLastStragglerFails) {
  Given(8, 8, 9, [](Step& step) {
    ScoreIsTrial(step);
    step.crashes = step.trial == 7;
    if (step.crashes) step.seconds = 50;
  }).scheduler = "hyperband";
  Run();
  EXPECT_THAT(Iterations(), ElementsAre(9, 9, 9, 3, 3, 3, 9, 0));
}

TEST_F(EarlyStopping, HyperBandGoesOnUnderARaisedMaxT) {
  Experiment& experiment = Given(4, 17, 9, ScoreIsTrial);
  experiment.scheduler = "hyperband";
  RunUntil([&] { return trials().Count(TrialStatus::kPaused) >= 6; });
  experiment.rules.stop[0].value = 27;
  Restart();
  Run();
  EXPECT_EQ(trials()[0].iteration, 27);
  EXPECT_EQ(trials()[16].iteration, 27);
  EXPECT_THAT(OfEachTrial(&TrialState::end),
              Each(testing::AnyOf(EndCause::kBound, EndCause::kStopped)));
}

TEST_F(EarlyStopping, ATrialThatCannotSaveFailsWhenItMustPause) {
  Given(1, 2, 9, [](Step& step) {
    EarlierIsBetter(step);
    step.offer = step.trial == 0 ? SaveOffer::kNever : SaveOffer::kNotNow;
  }).scheduler = {{"type", "asha"}, {"promote", true}};
  Run();
  EXPECT_THAT(OfEachTrial(&TrialState::error),
              Each(HasSubstr("SaveCheckpoint")));
  EXPECT_THAT(OfEachTrial(&TrialState::attempts), Each(1));
}

TEST_F(EarlyStopping, TheMedianRuleNeedsNoCheckpointsByDefault) {
  Given(1, 5, 6, [](Step& step) {
    EarlierIsBetter(step);
    step.offer = SaveOffer::kNever;
  }).scheduler = {{"type", "median"}, {"grace_period", 2}};
  Run();
  EXPECT_THAT(Iterations(), ElementsAre(6, 6, 6, 2, 2));
  EXPECT_EQ(Terminated(), 5);
}

TEST_F(EarlyStopping, WithoutAHardStopLosersRunLast) {
  Given(1, 5, 4, [](Step& step) {
    step.metrics["score"] = step.trial == 3 ? -1 : 0;
  }).scheduler = {{"type", "median"}, {"hard_stop", false}};
  Run();
  EXPECT_THAT(Iterations(), Each(4));
  EXPECT_EQ(Entries<TrialEnded>().back().trial, 3);
  EXPECT_EQ(Decisions(Action::Kind::kPause).size(), 1);
}

TEST_F(EarlyStopping, ATrialWithoutPeersYieldsAfterItsTimeSlice) {
  Given(1, 3, 6, ScoreIsIteration).scheduler = {{"type", "median"},
                                                {"min_time_slice", 2}};
  RunUntil([&] { return trials().results() == 9; });
  EXPECT_THAT(Iterations(), Each(3));
  Run();
  EXPECT_THAT(Iterations(), Each(6));
}

TEST(SchedulerOptions, AreRefusedWithTheirCause) {
  const std::map<std::string, std::string> refusals = Json::parse(R"({
    "did you mean \"asha\"": "{\"type\": \"ahsa\"}",
    "no more than max_t": "{\"type\": \"asha\", \"max_t\": 2, \"grace_period\": 3}",
    "scheduler/reduction_factor": "{\"type\": \"hyperband\", \"reduction_factor\": 1}",
    "scheduler/min_samples_required": "{\"type\": \"median\", \"min_samples_required\": 0}",
    "\"perturbation_interval\" is required": "{\"type\": \"pbt\", \"hyperparam_mutations\": {\"a\": [1]}}",
    "needs hyperparam_mutations": "{\"type\": \"pbt\", \"perturbation_interval\": 1}",
    "hyperparam_mutations/a: got 3": "{\"type\": \"pbt\", \"hyperparam_mutations\": {\"a\": 3}}",
    "Experiment::functions": "{\"type\": \"pbt\", \"custom_explore_fn\": {\"$function\": \"f\"}}",
    "a bounded distribution": "{\"type\": \"pb2\", \"hyperparam_bounds\": {\"a\": {\"randn\": [0, 1]}}}",
    "Experiment::policies": "{\"type\": \"resource_changing\", \"policy\": {\"$function\": \"f\"}}",
    "scheduler/base/max_t": "{\"type\": \"resource_changing\", \"base\": {\"type\": \"asha\", \"max_t\": 0}}"
  })");
  for (const auto& [message, options] : refusals) {
    EXPECT_THAT(RefusalOf([&text = options] { ReadFor(Json::parse(text)); }),
                HasSubstr(message));
  }
  EXPECT_THAT(MakeScheduler("asha", {}).status().ToString(),
              HasSubstr("needs a `metric`"));
}

}  // namespace
}  // namespace tune::internal::sim
