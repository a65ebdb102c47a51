#include "model/allocations.h"
#include "schedule/direct.h"
#include "simulator/lib/shorthand.h"

namespace tune::internal::sim {
namespace {

PlacementGroup GroupOfBundles(const Json& bundles) {
  return ReadPlacementGroup(Field(Json{{"bundles", bundles}}));
}

class RecordedAllocations : public Allocations {
 public:
  explicit RecordedAllocations(const Json& reference)
      : reference_(reference),
        cluster_(ReadResources(Field(reference["cluster"]))) {}

  const Bundle& Cluster() const override { return cluster_; }
  bool CouldHold(const PlacementGroup& /*group*/) const override {
    return true;
  }
  PlacementGroup BaseOf(TrialId /*trial*/) const override {
    return GroupOfBundles(reference_["base"]);
  }
  PlacementGroup GroupOf(TrialId trial) const override {
    return GroupOfBundles(reference_["trials"][trial]["bundles"]);
  }
  int64_t UncreatedTrials() const override { return 0; }

 private:
  const Json& reference_;
  Bundle cluster_;
};

TEST(Reference, ResourcesAreDistributedAsRecorded) {
  for (const Json& reference : ReferenceCases("distribute_resources")) {
    SCOPED_TRACE(reference["name"].dump());
    Json options = reference["options"];
    options["type"] = "resource_changing";
    options["policy"] =
        reference["policy"] == "DistributeResources" ? "distribute" : "top_job";
    const auto scheduler = ReadWithMode(options).scheduler;
    for (TrialId id = 0; id < std::ssize(reference["trials"]); ++id) {
      scheduler->Observe({Fact::Kind::kTrialCreated, id});
      scheduler->Observe(
          {Fact::Kind::kResult,
           id,
           nullptr,
           {.objective = AsNumber(reference["trials"][id]["metric"])}});
    }
    const RecordedAllocations allocations(reference);
    const Result result{.trial = reference["asked"],
                        .iteration = reference["training_iteration"]};
    const Occasion occasion{.result = &result, .allocations = &allocations};
    const Json answer = reference.value("corrected", reference["answer"]);
    if (answer == "ERROR") {
      EXPECT_THROW(scheduler->Decide(occasion), Error);
    } else if (answer.is_null() ||
               GroupOfBundles(answer) == allocations.GroupOf(result.trial)) {
      EXPECT_THAT(scheduler->Decide(occasion), IsEmpty());
    } else {
      EXPECT_EQ(scheduler->Decide(occasion).at(0).resources,
                GroupToJson(GroupOfBundles(answer)));
    }
  }
}

class Resizing : public Simulated {
 protected:
  // Notes the CPUs that each trial sees, step by step.
  Experiment& GivenResizing(int cpus, int64_t trials, int64_t steps) {
    Experiment& experiment = Given(cpus, trials, steps, [this](Step& step) {
      step.metrics["score"] = -step.trial;
      step.offer = offer;
      seen[step.trial].push_back(step.group[0].bundle.at("cpu") / kWhole);
    });
    experiment.scheduler = {{"type", "resource_changing"}};
    return experiment;
  }

  static void UsePolicy(Experiment& experiment, ResourcePolicy policy) {
    experiment.scheduler["policy"] = {{"$function", "mine"}};
    experiment.setting.policies["mine"] = std::move(policy);
  }

  SaveOffer offer = SaveOffer::kOnRequest;
  std::map<TrialId, std::vector<int64_t>> seen;
};

TEST_F(Resizing, SurvivorsOfAshaRestartWithMoreCpus) {
  GivenResizing(4, 4, 6).scheduler["base"] = {{"type", "asha"},
                                              {"grace_period", 2}};
  Run();
  EXPECT_THAT(seen[0], ElementsAre(1, 1, 1, 4, 4, 4));
  EXPECT_THAT(Iterations(), ElementsAre(6, 2, 2, 2));
}

TEST_F(Resizing, NothingGrowsWhileTrialsRemainToBeCreated) {
  GivenResizing(4, 40, 3);
  RunUntil([&] { return trials().size() == 40; });
  EXPECT_THAT(Decisions(Action::Kind::kResize), IsEmpty());
}

TEST_F(Resizing, TrialsShareWhatMaxConcurrentTrialsLeaves) {
  GivenResizing(8, 6, 3).rules.max_concurrent_trials = 2;
  Run();
  EXPECT_THAT(seen[2], ElementsAre(1, 4, 4));
}

TEST_F(Resizing, ABundleGrowsToOneNodeAndFallsBackWhenThatGoes) {
  GivenResizing(2, 1, 6).rules.checkpoint.every = 1;
  AddNode({{"cpu", 5}});
  RunUntil([&] { return seen[0].size() == 3; });
  LoseNode(1);
  Run();
  EXPECT_THAT(seen[0], ElementsAre(1, 5, 5, 1, 2, 2, 2));
}

TEST_F(Resizing, TheNewSizeOutlivesTheHead) {
  GivenResizing(3, 1, 3);
  RunUntil([&] { return seen[0].size() == 2; });
  Restart();
  Run();
  EXPECT_THAT(seen[0], ElementsAre(1, 3, 3, 3));
}

TEST_F(Resizing, APolicySeesTheClusterAndAnEqualGroupRestartsNothing) {
  std::vector<Json> views;
  UsePolicy(GivenResizing(4, 2, 3), [&](const ResourceQuery& query) {
    views.push_back({query.cluster, query.initial["bundles"],
                     query.trials.size(),
                     query.trials.at(1).objective.value_or(9)});
    return query.result.trial == 0 ? std::optional(Json{{"CPU", 1.0}})
                                   : std::nullopt;
  });
  Run();
  EXPECT_EQ(views.back(), Json::parse(R"([{"cpu": 4}, [{"cpu": 1}], 2, -1])"));
  EXPECT_THAT(OfEachTrial(&TrialState::attempts), Each(1));
}

TEST_F(Resizing, AllFinishThoughSomeGrowAndOneIsRefused) {
  UsePolicy(GivenResizing(4, 200, 3),
            [](const ResourceQuery& query) -> std::optional<Json> {
              if (query.result.trial > 2) return std::nullopt;
              return Json{{"cpu", query.result.trial == 2 ? 5 : 3}};
            });
  RunUntil([&] { return trials().size() == 40; });
  EXPECT_THAT(seen[0], ElementsAre(1, 3, 3));
  EXPECT_THAT(seen[1], ElementsAre(1, 3, 3));
  EXPECT_THAT(seen[2], ElementsAre(1, 1, 1));
  Run();
  EXPECT_EQ(Terminated(), 200);
  EXPECT_THAT(Notices(), ElementsAre(AllOf(HasSubstr("trial 2 keeps {cpu 1}"),
                                           HasSubstr("{cpu 5}"))));
}

TEST_F(Resizing, ABadAnswerIsBlamedOnTheScheduler) {
  UsePolicy(GivenResizing(4, 1, 3), [](const ResourceQuery& /*query*/) {
    return Json{{"cpu", -1}};
  });
  Run();
  EXPECT_EQ(run().ended()->outcome, Outcome::kFailed);
  EXPECT_THAT(run().ended()->reason,
              HasSubstr("the scheduler failed: resources/cpu"));
}

TEST_F(Resizing, ATrialThatCannotSaveFails) {
  offer = SaveOffer::kNever;
  GivenResizing(2, 1, 3);
  Run();
  EXPECT_THAT(trials()[0].error, HasSubstr("saved no checkpoint"));
}

TEST_F(Resizing, ATrialThatCannotSaveStartsOverIfAllowed) {
  offer = SaveOffer::kNever;
  GivenResizing(2, 1, 3).scheduler["allow_restart"] = true;
  Run();
  EXPECT_THAT(seen[0], ElementsAre(1, 2, 2, 2));
  EXPECT_EQ(HistoryOf(0).size(), 3);
}

}  // namespace
}  // namespace tune::internal::sim
