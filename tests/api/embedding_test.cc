// What a program that embeds the library relies on.
#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <unistd.h>

#include <csignal>
#include <fstream>
#include <functional>
#include <future>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <unordered_set>
#include <utility>
#include <vector>

#include "os/private_dir.h"
#include "tune/placement_group.h"
#include "tune/space.h"
#include "tune/trainer.h"
#include "tune/tune.h"

namespace tune::embedding {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Not;

static_assert(TUNE_VERSION_AT_LEAST(0, 2, 0) &&
              !TUNE_VERSION_AT_LEAST(999, 0, 0));

// Adds `x` to a sum at each step. Returns the sum, and the step that it began
// at.
Metrics Accumulate(const Config& config, Context& context) {
  double sum = 0;
  if (context.checkpoint()) std::ifstream(*context.checkpoint() / "sum") >> sum;
  const int64_t start = context.iteration();
  for (int64_t step = start; step < config.value("steps", int64_t{2}); ++step) {
    sum += config.value("x", 1.0);
    context.Report({{"sum", sum}}, [&](const std::filesystem::path& dir) {
      std::ofstream(dir / "sum") << sum;
    });
  }
  return {{"sum", sum}, {"start", start}};
}

int Seven() { return 7; }

// Calls a function at each result.
class OnEachResult : public Callback {
 public:
  explicit OnEachResult(std::function<void()> call) : call_(std::move(call)) {}
  void OnResult(TrialId /*trial*/, const Metrics& /*result*/) override {
    call_();
  }

 private:
  std::function<void()> call_;
};

class EmbeddingTest : public ::testing::Test {
 protected:
  EmbeddingTest() {
    options.log_sink = [this](LogLevel /*level*/, std::string_view line) {
      log.append(line).push_back('\n');
    };
  }

  std::vector<Trial> Trials() {
    return tune::Run(experiment, options).value().Trials().value();
  }

  internal::PrivateDir dir;
  Experiment experiment{.settings = {{"name", "e"}, {"seed", 1}},
                        .base_dir = dir.path(),
                        .trainable = Accumulate};
  RunOptions options{.resources = {{"cpu", 1}}, .quiet = true};
  std::string log;
};

TEST_F(EmbeddingTest, AFunctionIsGivenDirectlyAndRecordedByItsName) {
  experiment.settings["config"] = {{"x", tune::GridSearch({1, 5})}};
  const auto analysis = tune::Run(experiment, options);
  ASSERT_EQ(analysis.status(), absl::OkStatus());
  std::vector<double> sums;
  for (const tune::Trial& trial : *analysis->Trials())
    sums.push_back(trial.last_result["sum"]);
  EXPECT_THAT(sums, ElementsAre(2, 10));
  static_assert(!std::is_reference_v<decltype(*analysis->Trials())>);
  const absl::StatusOr<std::vector<Trial>> as_released = analysis->Trials();
  EXPECT_EQ(as_released->size(), 2);
  EXPECT_THAT(Config::parse(std::ifstream(analysis->dir() /
                                          "experiment.json"))["trainable"]
                  .dump(),
              HasSubstr("Accumulate()"));

  experiment.settings["trainable"] = {{"name", "Line"}};
  EXPECT_THAT(tune::Run(experiment, options).status().ToString(),
              HasSubstr("only one of them"));
}

TEST_F(EmbeddingTest, EveryHelperIsAFormOfTheSpace) {
  experiment.trainable = [] {};
  experiment.settings["config"] = {
      {"lr", tune::LogUniform(1e-5, 1)},
      {"layers", tune::RandInt(1, 5)},
      {"optimizer", tune::Choice({"adam", "sgd"})}};
  experiment.settings["config"]["rest"] = {
      Uniform(0, 1),        LogRandInt(1, 9),  QUniform(0, 1, 0.5),
      QLogUniform(1, 8, 1), QRandInt(0, 8, 2), QLogRandInt(2, 8, 2),
      RandN(0, 1),          Exponential(1),    Ordinal({1, 2}),
      Expr("2 * {layers}"), Const(3),          LogNormal(0, 1),
      Beta(2, 5, 10, 11)};
  const Config config = Trials().at(0).config;
  EXPECT_TRUE(config["lr"].is_number_float());
  EXPECT_TRUE(config["layers"].is_number_integer());
  EXPECT_TRUE(config["optimizer"].is_string());
  ASSERT_EQ(config["rest"].size(), 13);
  EXPECT_GT(config["rest"][11], 0);
  EXPECT_NEAR(config["rest"][12].get<double>(), 10.5, 0.5);
  for (const Config& value : config["rest"])
    EXPECT_TRUE(value.is_number()) << value;
}

TEST_F(EmbeddingTest, AMissingPairOfBracesIsWarnedOf) {
  experiment.settings["config"] = {
      {"lr", {"loguniform", {1e-5, 1}}},
      {"words", Config::array({"uniform", "normal"})},
      {"picked", Choice({"uniform", 3})}};
  Trials();
  EXPECT_THAT(log, HasSubstr(R"(write {"loguniform":[1e-05,1]})"));
  EXPECT_THAT(log, Not(HasSubstr("config/words")));
  EXPECT_THAT(log, Not(HasSubstr("config/picked")));
}

int set_after_init = 1;

TEST_F(EmbeddingTest, ATrialDoesNotSeeAGlobalThatWasSetAfterInit) {
  set_after_init = 7;
  experiment.trainable = [] { return set_after_init; };
  EXPECT_EQ(Trials().at(0).last_result["value"], 1);
}

TEST_F(EmbeddingTest, AFunctionThatOnlyReturnsIsWarnedOfIgnoringItsCheckpoint) {
  create_directory(dir.path() / "given");
  std::ofstream(dir.path() / "given/sum") << 100;
  experiment.settings["checkpoint"]["start_from"] = "given";
  Trials();
  EXPECT_THAT(log, Not(HasSubstr("trains from nothing")));
  experiment.settings["name"] = "ignoring";
  experiment.trainable = Seven;
  Trials();
  EXPECT_THAT(log, HasSubstr("trains from nothing"));
}

TEST_F(EmbeddingTest, RefusedResourcesSayWhatAProgramCanDo) {
  const auto refusal = [&](const Config& scaling) {
    experiment.settings["scaling"] = scaling;
    return tune::Run(experiment, options).status().ToString();
  };
  EXPECT_THAT(refusal({{"num_workers", Choice({1, 2})}}), HasSubstr("{name}"));
  EXPECT_THAT(refusal({{"resources_per_worker", {{"cpu", Choice({1, 2})}}}}),
              HasSubstr("{name}"));
  EXPECT_THAT(refusal({{"resources_per_worker", Choice({1, 2})}}),
              HasSubstr("{name}"));
  EXPECT_THAT(refusal({{"num_workers", 2}}),
              HasSubstr("RunOptions::resources"));
}

TEST_F(EmbeddingTest, AStopTokenCancelsTheRunAndNoHandlerChanges) {
  const auto handlers = [] {
    std::vector<void (*)(int)> all;
    for (const int signal : {SIGINT, SIGTERM, SIGHUP, SIGPIPE, SIGXFSZ}) {
      struct sigaction action {};
      sigaction(signal, nullptr, &action);
      all.push_back(action.sa_handler);
    }
    return all;
  };
  const auto before = handlers();
  experiment.settings["config"] = {{"steps", int64_t{1} << 40}};

  std::stop_source stop;
  options.stop_token = stop.get_token();
  options.handle_signals = false;
  experiment.callbacks.push_back(std::make_shared<OnEachResult>([&] {
    if (!stop.stop_requested()) {
      EXPECT_EQ(handlers(), before);
    }
    stop.request_stop();
  }));
  EXPECT_TRUE(absl::IsCancelled(tune::Run(experiment, options).status()));
  const Analysis analysis = Analysis::Open(dir.path() / "results/e").value();
  EXPECT_TRUE(analysis.Trials()->at(0).checkpoint);
  // A stop that came before the run starts no trial.
  EXPECT_TRUE(absl::IsCancelled(tune::Run(experiment, options).status()));
  EXPECT_EQ(analysis.Trials()->at(0).attempts, 1);
}

TEST_F(EmbeddingTest, ATrialSeesWhatIsFreeBesideItsPlacementGroup) {
  options.resources = {{"cpu", 4}, {"gpu", 0}, {"licence", 1}};
  const tune::PlacementGroup group{
      .bundles = {{{"cpu", 1}}, {{"cpu", 0.5}, {"licence", 1}}},
      .strategy = tune::PlacementGroup::Strategy::kSpread,
      .name = "learner and actor"};
  experiment.settings["resources"] = group;
  experiment.trainable = [](const tune::Config& /*config*/,
                            tune::Context& context) {
    return context.AvailableResources();
  };
  const Metrics available = Trials().at(0).last_result;
  EXPECT_EQ(available["cpu"], 2.5);
  EXPECT_EQ(available["licence"], 0);
}

TEST(PlacementGroupValue, EqualityAndHashIgnoreSpellingAndNothingElse) {
  const auto read = [](const char* text) {
    return PlacementGroup::FromJson(Config::parse(text)).value();
  };
  const PlacementGroup group{
      .bundles = {{{"cpu", 2}, {"gpu", 1.0 / 3}}, {{"cpu", 1}}}};
  std::unordered_set<PlacementGroup> groups = {
      group, PlacementGroup::FromJson(group).value(),
      PlacementGroup{
          .bundles = {{{"GPU", 1.0 / 3}, {"CPU", 2}, {"x", 0}}, {{"cpu", 1}}}},
      read(
          R"({"strategy": "PACK", "bundles": [{"gpu": 0.33333, "cpu": 2.0}, {"cpu": 1, "gpu": 0}]})")};
  EXPECT_EQ(groups.size(), 1);
  std::vector<PlacementGroup> others(5, group);
  std::swap(others[0].bundles[0], others[0].bundles[1]);
  others[1].strategy = PlacementGroup::Strategy::kStrictSpread;
  others[2].name = "named";
  others[3].bundles.emplace(others[3].bundles.begin());
  others[4].max_cpu_fraction_per_node = 0.5;
  for (const PlacementGroup& other : others) {
    EXPECT_TRUE(groups.insert(other).second) << other.ToJson();
    EXPECT_TRUE(PlacementGroup::FromJson(other).value() == other)
        << other.ToJson();
  }
  EXPECT_EQ(read(R"({"cpu": 2.0, "memory": "1Ki"})").ToJson().dump(),
            R"({"bundles":[{"cpu":2,"memory":1024}],"strategy":"pack"})");
}

TEST(PlacementGroupValue, AScalingConfigConvertsAndBadInputIsRefused) {
  EXPECT_EQ(
      PlacementGroup::FromScaling(
          {{"num_workers", 2}, {"use_gpu", true}, {"name", "n"}})
          .value()
          .ToJson(),
      Config::parse(
          R"({"bundles": [{"cpu": 1, "gpu": 1}, {"cpu": 1, "gpu": 1}], "strategy": "pack", "name": "n"})"));
  EXPECT_TRUE(absl::IsInvalidArgument(
      PlacementGroup::FromScaling({{"num_workers", "{n}"}}).status()));
  EXPECT_TRUE(absl::IsInvalidArgument(
      PlacementGroup::FromJson({{"cpu", -1}}).status()));
}

// Passes everything on to a built-in scheduler, and notes how trials end.
class Noting : public tune::Scheduler {
 public:
  Noting(std::unique_ptr<tune::Scheduler> inner,
         std::vector<tune::EndedBy>& ends)
      : inner_(std::move(inner)), ends_(ends) {}

  void Observe(const tune::Fact& fact) override {
    if (fact.ended_by) ends_.push_back(*fact.ended_by);
    inner_->Observe(fact);
  }
  std::vector<tune::Action> Decide(
      const tune::Occasion& occasion) const override {
    return inner_->Decide(occasion);
  }

 private:
  std::unique_ptr<tune::Scheduler> inner_;
  std::vector<tune::EndedBy>& ends_;
};

// What the trials were, and how far they came.
Config Outline(const std::vector<Trial>& trials) {
  Config outline = Config::array();
  for (const Trial& trial : trials)
    outline.push_back(
        {trial.config, trial.iterations, trial.last_result["sum"]});
  return outline;
}

class WrappingTest : public EmbeddingTest {
 protected:
  WrappingTest() {
    experiment.settings.update(
        {{"metric", "sum"},
         {"mode", "max"},
         {"stop", {{"training_iteration", 5}}},
         {"searcher", "random"},
         {"config",
          {{"steps", 100}, {"x", Uniform(0, 1)}, {"twice", Expr("2 * {x}")}}},
         {"constraints", {"{x} < 0.5"}},
         {"num_samples", 6}});
  }

  Config OutlineAs(const char* name) {
    experiment.settings["name"] = name;
    return Outline(Trials());
  }
};

TEST_F(WrappingTest, AWrappedSchedulerKnowsTheStopBoundAndIsToldHowTrialsEnd) {
  experiment.settings["scheduler"] = "asha";
  const Config unwrapped = OutlineAs("unwrapped");
  std::vector<tune::EndedBy> ends;
  experiment.schedulers["noting"] = [&](const nlohmann::json& /*options*/,
                                        const tune::Study& study) {
    return std::make_unique<Noting>(tune::MakeScheduler("asha", study).value(),
                                    ends);
  };
  experiment.settings["scheduler"] = "noting";
  EXPECT_EQ(OutlineAs("wrapped"), unwrapped);
  ASSERT_EQ(ends.size(), 6);
  EXPECT_EQ(ends[0], EndedBy::kBound);
  EXPECT_THAT(ends, ::testing::Contains(EndedBy::kScheduler));
}

class Capped : public tune::Scheduler {
 public:
  Capped(std::unique_ptr<tune::Scheduler> inner, double limit)
      : inner_(std::move(inner)), limit_(limit) {}

  void Observe(const tune::Fact& fact) override { inner_->Observe(fact); }
  std::vector<tune::Action> Decide(
      const tune::Occasion& occasion) const override {
    const tune::Result* result = occasion.result;
    if (result != nullptr && result->objective > limit_)
      return {{.kind = tune::Action::Kind::kStop, .trial = result->trial}};
    return inner_->Decide(occasion);
  }

 private:
  std::unique_ptr<tune::Scheduler> inner_;
  double limit_;
};

TEST_F(EmbeddingTest, AWrapperHasItsOwnRuleAndPassesItsOptionsOn) {
  experiment.settings.update(
      {{"metric", "sum"},
       {"mode", "max"},
       {"config", {{"steps", 100}, {"x", GridSearch({1, 10})}}}});
  experiment.schedulers["capped"] = [](const nlohmann::json& options,
                                       const tune::Study& study) {
    nlohmann::json rest = options;
    rest.erase("limit");
    rest["type"] = "asha";
    return std::make_unique<Capped>(tune::MakeScheduler(rest, study).value(),
                                    options.value("limit", 100.0));
  };
  experiment.settings["scheduler"] = {
      {"type", "capped"}, {"limit", 25}, {"max_t", 4}};
  const std::vector<Trial> trials = Trials();
  EXPECT_EQ(trials.at(0).iterations, 4);
  EXPECT_EQ(trials.at(1).iterations, 3);
  EXPECT_THAT(log, Not(HasSubstr("wrapped scheduler")));

  experiment.settings["name"] = "refused";
  experiment.settings["scheduler"]["max_tt"] = 1;
  EXPECT_THAT(tune::Run(experiment, options).status().ToString(),
              HasSubstr("max_tt"));
  experiment.schedulers["capped"] = [](const nlohmann::json& own,
                                       const Study& study) {
    return MakeScheduler(own, study).value();
  };
  EXPECT_THAT(tune::Run(experiment, options).status().ToString(),
              HasSubstr("set `type` to a built-in"));
}

// These two pass no fact on.
class DeafScheduler : public Capped {
 public:
  using Capped::Capped;
  void Observe(const Fact& /*fact*/) override {}
};

class DeafSearcher : public Searcher {
 public:
  explicit DeafSearcher(std::unique_ptr<Searcher> inner)
      : inner_(std::move(inner)) {}
  void Observe(const Fact& /*fact*/) override {}
  std::optional<Config> Propose(const Query& query) const override {
    return inner_->Propose(query);
  }

 private:
  std::unique_ptr<Searcher> inner_;
};

TEST_F(WrappingTest, AWrappedSchedulerThatIsToldNothingSaysSo) {
  Config inner = "asha";
  experiment.schedulers["deaf"] = [&](const nlohmann::json& /*options*/,
                                      const Study& study) {
    return std::make_unique<DeafScheduler>(MakeScheduler(inner, study).value(),
                                           1e9);
  };
  experiment.settings.update({{"scheduler", "deaf"}, {"num_samples", 2}});
  Trials();
  EXPECT_THAT(log, HasSubstr("asked about trial 0, but has not observed"));

  inner = {{"type", "pbt"},
           {"perturbation_interval", 2},
           {"hyperparam_mutations", {{"x", Uniform(0, 1)}}}};
  experiment.settings["name"] = "pbt";
  EXPECT_THAT(tune::Run(experiment, options).status().ToString(),
              HasSubstr("asked about trial 0, but has not observed"));
}

TEST_F(WrappingTest, AWrappedSearcherThatIsToldNothingSaysSo) {
  experiment.searchers["deaf"] = [](const nlohmann::json& /*options*/,
                                    const nlohmann::json& space,
                                    const Study& study) {
    return std::make_unique<DeafSearcher>(
        MakeSearcher("tpe", space, study).value());
  };
  experiment.settings["searcher"] = "deaf";
  Trials();
  EXPECT_THAT(log, HasSubstr("the wrapped searcher has observed no trial"));
}

TEST_F(WrappingTest, AWrappedPbtKeepsToTheSpaceThatItsFactoryIsTold) {
  const Config pbt = {{"type", "pbt"},
                      {"perturbation_interval", 2},
                      {"synch", true},
                      {"hyperparam_mutations",
                       {{"x", Uniform(0, 1)}, {"added", Uniform(0, 1)}}}};
  experiment.settings["num_samples"] = 4;
  experiment.settings["scheduler"] = pbt;
  const Config unwrapped = OutlineAs("unwrapped");
  experiment.schedulers["mine"] = [&](const nlohmann::json& /*options*/,
                                      const Study& study) {
    EXPECT_EQ(study.space, experiment.settings["config"]);
    return MakeScheduler(pbt, study).value();
  };
  experiment.settings["scheduler"] = "mine";
  EXPECT_EQ(OutlineAs("wrapped"), unwrapped);
}

TEST_F(WrappingTest, AWrappedSearcherKnowsTheConstraintsAndFunctions) {
  const Config tpe = {{"type", "tpe"}, {"startup_trials", 3}};
  experiment.functions["one"] = [](const Config& /*config*/,
                                   uint64_t /*seed*/) { return 1; };
  experiment.settings["config"]["one"] = {{"$function", "one"}};
  experiment.settings["searcher"] = tpe;
  const Config unwrapped = OutlineAs("unwrapped");
  experiment.searchers["mine"] = [&](const nlohmann::json& /*options*/,
                                     const nlohmann::json& space,
                                     const Study& study) {
    return MakeSearcher(tpe, space, study).value();
  };
  experiment.settings["searcher"] = "mine";
  EXPECT_EQ(OutlineAs("wrapped"), unwrapped);
  EXPECT_THAT(log, Not(HasSubstr("outside `config`")));
  EXPECT_THAT(log, Not(HasSubstr("wrapped searcher")));
}

TEST_F(WrappingTest,
       AWrappedSearcherServesTheAutoSchedulerWhichCannotBeWrapped) {
  experiment.settings.update(
      {{"scheduler", "auto"}, {"searcher", "auto"}, {"num_samples", 12}});
  const Config unwrapped = OutlineAs("unwrapped");
  experiment.searchers["mine"] = [](const nlohmann::json& /*options*/,
                                    const nlohmann::json& space,
                                    const Study& study) {
    return MakeSearcher("auto", space, study).value();
  };
  experiment.settings["searcher"] = "mine";
  EXPECT_EQ(OutlineAs("wrapped"), unwrapped);

  experiment.schedulers["own"] = [](const nlohmann::json& /*options*/,
                                    const Study& study) {
    return MakeScheduler("auto", study).value();
  };
  experiment.settings.update({{"scheduler", "own"}, {"name", "refused"}});
  EXPECT_THAT(tune::Run(experiment, options).status().ToString(),
              HasSubstr("together with the searcher"));
}

class Insistent : public Searcher {
 public:
  explicit Insistent(Config proposal) : proposal_(std::move(proposal)) {}
  void Observe(const Fact& /*fact*/) override {}
  std::optional<Config> Propose(const Query& /*query*/) const override {
    return std::optional<Config>(std::in_place, proposal_);
  }

 private:
  Config proposal_;
};

TEST_F(EmbeddingTest, AProposalOutsideTheSpaceIsWarnedOf) {
  experiment.settings.update(
      {{"config", {{"x", Uniform(0, 1)}}}, {"searcher", "mine"}});
  for (const char* key : {"x", "misspelt"}) {
    experiment.settings["name"] = key;
    experiment.searchers["mine"] = [key](const auto&... /*arguments*/) {
      return std::make_unique<Insistent>(Config{{key, 7}});
    };
    log.clear();
    Trials();
    EXPECT_THAT(log, HasSubstr("proposal for trial 0 is outside `config`"))
        << key;
  }
}

class DirectTrainerTest : public EmbeddingTest {
 protected:
  DirectTrainerTest() {
    experiment.trainable.reset();
    experiment.settings.update({{"scaling", {{"num_workers", 2}}},
                                {"checkpoint", {{"every", 1}}},
                                {"loggers", {"json"}}});
    options.resources = {{"cpu", 3}};
  }
};

int hook_calls = 0;

TEST_F(DirectTrainerTest, FunctionsAndLambdasOfEachFormRun) {
  tune::Trainer trainer(experiment, options);
  EXPECT_TRUE(
      absl::IsFailedPrecondition(trainer.AvailableResources().status()));
  ASSERT_EQ(trainer.Start([] { ++hook_calls; }), absl::OkStatus());
  EXPECT_THAT(trainer.Run(Seven).value(), ElementsAre(7, 7));
  EXPECT_THAT(trainer.Run([] { return hook_calls; }).value(),
              ElementsAre(1, 1));
  EXPECT_THAT(
      trainer.Run([](const Config& config) { return config["a"]; }, {{"a", 4}})
          .value(),
      ElementsAre(4, 4));
  EXPECT_THAT(trainer
                  .Run([](const auto& /*config*/, auto& context) {
                    return context.rank();
                  })
                  .value(),
              ElementsAre(0, 1));
  EXPECT_EQ(trainer.AvailableResources().value()["cpu"], 3);
  EXPECT_EQ(trainer
                .Run([](const Config& /*config*/, Context& context) {
                  Metrics available = context.AvailableResources();
                  context.Report({});  // No rank leaves before both have asked.
                  return available["cpu"];
                })
                .value()
                .at(1),
            1);
  EXPECT_TRUE(absl::IsInvalidArgument(
      trainer.Run(static_cast<void (*)()>(nullptr)).status()));
}

TEST_F(DirectTrainerTest, AnUnfinishedLambdaGoesOnFromItsOwnCheckpoint) {
  const auto hangs_once = [](const Config& config, Context& context) {
    const bool is_first = context.iteration() == 0;
    Metrics value = Accumulate(config, context);
    if (is_first) pause();
    return value;
  };
  create_directory(dir.path() / "given");
  std::ofstream(dir.path() / "given/sum") << 100;
  experiment.settings["failure"]["grace_s"] = 0.1;
  Trainer trainer(experiment, options);
  ASSERT_EQ(trainer.Start(), absl::OkStatus());
  ASSERT_EQ(
      trainer.Begin(hangs_once, Config::object(), {.start_from = "given"}),
      absl::OkStatus());
  // The second step follows the first one's checkpoint.
  ASSERT_TRUE(trainer.Next() && trainer.Next());
  ASSERT_EQ(trainer.Shutdown(), absl::OkStatus());

  ASSERT_EQ(trainer.Start(), absl::OkStatus());
  const Metrics value = trainer
                            .Run(hangs_once, Config::object(),
                                 {.start_from = "given", .loggers = {"csv"}})
                            .value()
                            .at(0);
  EXPECT_EQ(value["sum"], 102);
  EXPECT_GT(value["start"], 0);
  EXPECT_TRUE(exists(dir.path() / "results/e/trials/00001/progress.csv"));
}

// As Accumulate, with checkpoints that differ from trial to trial. With
// `hangs`, its first attempt never ends.
Metrics Drift(const Config& config, Context& context) {
  const bool is_first = context.iteration() == 0;
  Config own = config;
  own["x"] = context.trial_id();
  Metrics value = Accumulate(own, context);
  if (is_first && config.contains("hangs")) pause();
  return value;
}

class InterruptedChainTest : public DirectTrainerTest {
 protected:
  // Trials 1 and 2 finish and trial 3 does not. Each starts from the one
  // before.
  void SetUp() override {
    experiment.settings["failure"]["grace_s"] = 0.1;
    Trainer trainer(experiment, options);
    ASSERT_EQ(trainer.Start(), absl::OkStatus());
    ASSERT_TRUE(trainer.Run(Drift).ok());
    ASSERT_TRUE(trainer.Run(Drift, Config::object(), Onward(trainer)).ok());
    ASSERT_EQ(trainer.Begin(Drift, hanging, Onward(trainer)), absl::OkStatus());
    // The second step follows the first one's checkpoint.
    ASSERT_TRUE(trainer.Next() && trainer.Next());
  }

  static TrainOptions Onward(const Trainer& trainer) {
    return {.start_from = trainer.LatestCheckpoint().value()};
  }

  const Config hanging = {{"hangs", true}};
};

TEST_F(InterruptedChainTest, TheSameProgramGoesOnWhereItEnded) {
  Trainer trainer(experiment, options);
  ASSERT_EQ(trainer.Start(), absl::OkStatus());
  ASSERT_EQ(trainer.Begin(Drift), absl::OkStatus());
  ASSERT_EQ(trainer.Next().value().at(1)["sum"], 1);
  EXPECT_EQ(trainer.Finish().value().at(1)["sum"], 2);
  ASSERT_EQ(trainer.Run(Drift, Config::object(), Onward(trainer))
                .value()
                .at(1)["sum"],
            6);
  const Metrics last =
      trainer.Run(Drift, hanging, Onward(trainer)).value().at(0);
  EXPECT_EQ(last["sum"], 12);
  EXPECT_GT(last["start"], 0);
  // Nothing is unfinished now, so this trains, as trial 5.
  EXPECT_EQ(trainer.Run(Drift).value().at(0)["sum"], 10);
  ASSERT_EQ(trainer.Shutdown(), absl::OkStatus());
  EXPECT_THAT(log, HasSubstr("finished before, as trial 2"));
  EXPECT_THAT(log, Not(HasSubstr("stays unfinished")));
}

TEST_F(InterruptedChainTest, AProgramThatLeavesTheRunBehindIsWarned) {
  Trainer trainer(experiment, options);
  ASSERT_EQ(trainer.Start(), absl::OkStatus());
  ASSERT_EQ(trainer.Begin(Drift, hanging), absl::OkStatus());
  ASSERT_EQ(trainer.Shutdown(), absl::OkStatus());
  EXPECT_THAT(log, HasSubstr("does not go on with the unfinished trial 3"));
  EXPECT_THAT(log, HasSubstr("trial 3 stays unfinished"));
}

TEST_F(DirectTrainerTest, FinishRepeatsTheRefusalOfItsBegin) {
  Trainer trainer(experiment, options);
  ASSERT_EQ(trainer.Start(), absl::OkStatus());
  const auto expect_repeated = [&](const absl::Status& refusal) {
    EXPECT_FALSE(refusal.ok());
    EXPECT_EQ(trainer.Finish().status(), refusal);
  };
  ASSERT_TRUE(trainer.Run(Seven).ok());
  expect_repeated(trainer.Begin(Seven, Config::object(), {.start_from = "no"}));
  expect_repeated(trainer.Begin("Unregistered"));
  expect_repeated(trainer.BeginCommand({}));
  // A run that is under way keeps its values.
  ASSERT_EQ(trainer.Begin(Seven), absl::OkStatus());
  EXPECT_FALSE(trainer.Begin(Seven).ok());
  EXPECT_THAT(trainer.Finish().value(), ElementsAre(7, 7));
}

TEST_F(DirectTrainerTest, DoneLeavesNoValueButAReportedFolderDoes) {
  experiment.settings.erase("checkpoint");
  const auto train = [](const Config& config, Context& context) {
    const auto folder = context.trial_dir() / std::to_string(context.rank());
    create_directory(folder);
    std::ofstream(folder / "model") << 1;
    context.Report({{"done", config["done"]}}, folder);
    return 7;
  };
  Trainer trainer(experiment, options);
  ASSERT_EQ(trainer.Start(), absl::OkStatus());
  EXPECT_THAT(trainer.Run(train, {{"done", true}}).value(),
              ElementsAre(nullptr, nullptr));
  EXPECT_THAT(trainer.Run(train, {{"done", false}}).value(), ElementsAre(7, 7));
  EXPECT_TRUE(exists(trainer.LatestCheckpoint().value() / "model"));
}

// Writes down what it hears.
class Minutes : public Callback {
 public:
  void OnExperimentStart(const std::filesystem::path& /*dir*/) override {
    text += "(";
  }
  void OnResult(TrialId trial, const Metrics& /*result*/) override {
    text += std::to_string(trial);
  }
  void OnExperimentEnd(const Progress& /*progress*/) override { text += ")"; }

  std::string text;
};

TEST_F(DirectTrainerTest, ARunHasItsOwnCheckpointCallbacksAndLoggers) {
  const auto of_all = std::make_shared<Minutes>();
  const auto callback = std::make_shared<Minutes>();
  experiment.callbacks.push_back(of_all);
  tune::Trainer trainer(experiment, options);
  ASSERT_EQ(trainer.Start(), absl::OkStatus());

  const auto first = trainer.Run(Accumulate, {{"x", 10}});
  const auto second =
      trainer.Run(Accumulate, {{"x", 1}},
                  {.start_from = trainer.LatestCheckpoint().value(),
                   .callbacks = {callback},
                   .loggers = {"csv", "tensorboard"}});
  EXPECT_EQ(first.value().at(1)["sum"], 20);
  EXPECT_EQ(second.value().at(1), Metrics({{"sum", 22}, {"start", 0}}));
  EXPECT_EQ(callback->text, "(222)");
  const auto has_csv = [&](const char* trial) {
    return exists(dir.path() / "results/e/trials" / trial / "progress.csv");
  };
  EXPECT_TRUE(has_csv("00002"));

  EXPECT_TRUE(absl::IsInvalidArgument(
      trainer.Begin(Accumulate, Config::object(), {.start_from = "absent"})));
  EXPECT_TRUE(absl::IsInvalidArgument(
      trainer.Begin(Accumulate, Config::object(), {.loggers = {"cvs"}})));
  EXPECT_EQ(trainer.Run(Accumulate).value().at(0)["sum"], 2);
  ASSERT_EQ(trainer.Shutdown(), absl::OkStatus());
  EXPECT_FALSE(has_csv("00001") || has_csv("00003"));
  EXPECT_EQ(callback->text, "(222)");
  EXPECT_THAT(of_all->text, HasSubstr("111222333)"));
}

TEST_F(DirectTrainerTest,
       FinishReturnsOnceTheHeadHasEndedThoughACallbackIsStuck) {
  std::promise<void> release;
  experiment.callbacks.push_back(std::make_shared<OnEachResult>(
      [released = release.get_future().share()] { released.wait(); }));
  experiment.settings["failure"]["grace_s"] = 0.1;
  std::stop_source stop;
  options.stop_token = stop.get_token();
  Trainer trainer(experiment, options);
  EXPECT_EQ(trainer.Start(), absl::OkStatus());
  EXPECT_EQ(trainer.Begin([](const Config& /*config*/, Context& context) {
    context.Report({{"step", 1}});
    pause();
  }),
            absl::OkStatus());
  EXPECT_TRUE(trainer.Next());
  stop.request_stop();
  EXPECT_TRUE(absl::IsCancelled(trainer.Finish().status()));
  EXPECT_TRUE(absl::IsCancelled(trainer.Run(Seven).status()));
  EXPECT_TRUE(absl::IsCancelled(trainer.AvailableResources().status()));
  release.set_value();
}

}  // namespace
}  // namespace tune::embedding
