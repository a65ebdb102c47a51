#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <csignal>
#include <fstream>
#include <future>
#include <utility>

#include "os/private_dir.h"
#include "tune/tune.h"

namespace tune {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

// Reports x times the step, without end.
class Line : public Trainable {
 public:
  void Setup(const Config& config) override { x_ = config.value("x", 1.0); }
  Metrics Step() override { return {{"y", x_ * ++step_}, {"falls", -step_}}; }
  void SaveCheckpoint(const std::filesystem::path& dir) override {
    std::ofstream(dir / "step") << step_;
  }
  void LoadCheckpoint(const std::filesystem::path& dir) override {
    std::ifstream(dir / "step") >> step_;
  }

 private:
  double x_ = 0;
  int step_ = 0;
};
TUNE_REGISTER_TRAINABLE(Line);

Metrics BlobSize(const Config& /*config*/, Context& context) {
  return {{"y", context.Blob("bytes").size()}};
}
TUNE_REGISTER_FUNCTION(BlobSize);

class RunTest : public testing::Test {
 protected:
  absl::StatusOr<Analysis> Go() {
    return tune::Run(experiment_, {.resources = {{"cpu", 1}}, .quiet = true});
  }

  std::vector<Trial> GoToTheEnd() {
    const auto analysis = Go();
    EXPECT_TRUE(analysis.ok()) << analysis.status();
    return analysis.ok() ? *analysis->Trials() : std::vector<Trial>();
  }

  static std::vector<double> Each(const std::vector<Trial>& trials,
                                  const char* pointer) {
    std::vector<double> values;
    values.reserve(trials.size());
    for (const Trial& trial : trials)
      values.push_back(trial.last_result[Metrics::json_pointer(pointer)]);
    return values;
  }

  internal::PrivateDir dir_;
  Experiment experiment_{
      .settings = {{"name", "e"},
                   {"trainable", {{"name", "Line"}}},
                   {"metric", "y"},
                   {"mode", "max"},
                   {"config", {{"x", {{"grid_search", {1, 3, 2}}}}}},
                   {"stop", {{"training_iteration", 4}}}},
      .base_dir = dir_.path()};
};

TEST_F(RunTest, AnalysisRanksByAnyMetricAndOpensFromTheFolder) {
  ASSERT_TRUE(Go().ok());
  const auto analysis = Analysis::Open(dir_.path() / "results/e");
  const Best best = *analysis->FindBest();
  EXPECT_EQ(best.config, Config({{"x", 3}}));
  EXPECT_EQ(best.result["y"], 12);
  EXPECT_TRUE(exists(best.checkpoint.value() / "step"));
  EXPECT_EQ(analysis->FindBest({.mode = Mode::kMin})->id, 0);
  EXPECT_EQ(analysis->FindBest({"falls", Mode::kMax, Ranking::Scope::kAll})
                ->result["falls"],
            -1);
  EXPECT_EQ(analysis->Results()->size(), 12);
  EXPECT_TRUE(absl::IsNotFound(analysis->Results(3).status()));
  EXPECT_TRUE(absl::IsNotFound(analysis->FindBest({"z", Mode::kMax}).status()));
  EXPECT_TRUE(absl::IsInvalidArgument(Analysis::Open(dir_.path()).status()));
}

TEST_F(RunTest, BadSettingsAreAnInvalidArgumentAndWriteNothing) {
  experiment_.settings["trainable"]["name"] = "Lime";
  const absl::Status status = Go().status();
  EXPECT_TRUE(absl::IsInvalidArgument(status));
  EXPECT_THAT(status.ToString(), HasSubstr(R"(did you mean "Line")"));
  EXPECT_FALSE(exists(dir_.path() / "results"));
}

TEST_F(RunTest, AnExperimentComesFromAFile) {
  std::ofstream(dir_.path() / "file.json")
      << R"({"trainable": {"name": "BlobSize"}, /* tiny */})";
  experiment_ = *Experiment::FromFile(dir_.path() / "file.json");
  const std::array<std::byte, 5> bytes{};
  experiment_.blobs["bytes"] = bytes;
  EXPECT_THAT(Each(GoToTheEnd(), "/y"), ElementsAre(5));
  EXPECT_TRUE(exists(dir_.path() / "results/file"));
}

class Diary : public Callback {
 public:
  void OnExperimentStart(const std::filesystem::path& dir) override {
    text += dir.filename();
  }
  void OnTrialStart(TrialId /*trial*/, const Config& config) override {
    text += " x=" + config["x"].dump();
  }
  void OnResult(TrialId /*trial*/, const Metrics& /*result*/) override {
    text += 'r';
  }
  void OnCheckpoint(TrialId /*trial*/,
                    const std::filesystem::path& dir) override {
    text += exists(dir) ? 'c' : '?';
  }
  void OnTrialEnd(const Trial& trial) override {
    text += std::to_string(trial.iterations);
  }
  void OnProgress(const Progress& progress) override { turns = progress.turns; }
  void OnExperimentEnd(const Progress& progress) override {
    text += " ended " + std::to_string(progress.terminated);
  }

  std::string text;
  int64_t turns = 0;
};

class Thrower : public Callback {
  void OnResult(TrialId /*trial*/, const Metrics& /*result*/) override {
    throw 1;
  }
};

TEST_F(RunTest, CallbacksHearAllInOrderWhateverAnotherThrows) {
  const auto diary = std::make_shared<Diary>();
  experiment_.callbacks = {std::make_shared<Thrower>(), diary};
  GoToTheEnd();
  EXPECT_EQ(diary->text, "e x=1rrrrc4 x=3rrrrc4 x=2rrrrc4 ended 3");
  EXPECT_GT(diary->turns, 0);
}

TEST_F(RunTest, ACallbackThatBlocksHoldsNoTrialBack) {
  struct Gate : Callback {
    void OnExperimentEnd(const Progress& /*progress*/) override {
      ended.set_value();
    }
    std::promise<void> ended;
  };
  struct Blocked : Diary {
    void OnExperimentStart(const std::filesystem::path& /*dir*/) override {
      gate.wait();
    }
    std::future<void> gate;
  };
  const auto gate = std::make_shared<Gate>();
  const auto blocked = std::make_shared<Blocked>();
  blocked->gate = gate->ended.get_future();
  experiment_.callbacks = {blocked, gate};
  GoToTheEnd();
  EXPECT_THAT(blocked->text, HasSubstr("x=2rrrrc4 ended 3"));
}

TEST_F(RunTest, AnalysisGivesTheParetoFrontOfLastResultsOrOfAll) {
  experiment_.settings.update({{"metric", {"y", "falls"}},
                               {"mode", {"max", "max"}},
                               {"config", {{"x", {{"grid_search", {1, 2}}}}}},
                               {"stop", {{"training_iteration", 3}}}});
  const auto analysis = Go();
  ASSERT_TRUE(analysis.ok()) << analysis.status();
  const auto front = [&](Ranking::Scope scope) {
    std::vector<double> values;
    for (const auto all = analysis->FindFront(scope); const Best& best : *all)
      values.push_back(best.result["y"]);
    return values;
  };
  EXPECT_THAT(front(Ranking::Scope::kLast), ElementsAre(6));
  EXPECT_THAT(front(Ranking::Scope::kAll), ElementsAre(6, 4, 2));
}

// Proposes one more than the last result of the last trial, up to 100.
class Climber : public Searcher {
 public:
  void Observe(const Fact& fact) override {
    if (fact.kind == Fact::Kind::kResult) last_ = *fact.result.objective;
  }
  std::optional<Config> Propose(const Query& /*query*/) const override {
    return last_ < 100 ? std::optional(Config{{"x", last_ + 1}}) : std::nullopt;
  }

 private:
  double last_ = 0;
};

TEST_F(RunTest, AUsersSearcherRemembersAcrossRunsWithoutSavingItself) {
  experiment_.settings.update({{"searcher", "climber"},
                               {"num_samples", 2},
                               {"config", {{"x", {{"uniform", {0, 999}}}}}}});
  experiment_.searchers["climber"] = [](auto&&...) {
    return std::make_unique<Climber>();
  };
  GoToTheEnd();
  experiment_.settings["num_samples"] = -1;
  EXPECT_THAT(Each(GoToTheEnd(), "/config/x"), ElementsAre(1, 5, 21, 85));
  experiment_.searchers.clear();
  EXPECT_THAT(Go().status().ToString(), HasSubstr("climber"));
}

// Stops trial N after N + 1 steps, or throws if told to.
class Staircase : public Scheduler {
 public:
  explicit Staircase(bool throws) : throws_(throws) {}
  void Observe(const Fact& /*fact*/) override {}
  std::vector<Action> Decide(const Occasion& occasion) const override {
    if (occasion.result == nullptr ||
        occasion.result->iteration <= occasion.result->trial)
      return {};
    if (throws_ && occasion.result->trial == 1)
      throw std::runtime_error("a bug of mine");
    return {{Action::Kind::kStop, occasion.result->trial}};
  }

 private:
  bool throws_;
};

TEST_F(RunTest, AUsersSchedulerDecidesAndItsExceptionLeavesTheRunResumable) {
  bool throws = true;
  experiment_.settings["scheduler"] = "stairs";
  experiment_.schedulers["stairs"] = [&](auto&&...) {
    return std::make_unique<Staircase>(throws);
  };
  const absl::Status status = Go().status();
  EXPECT_TRUE(absl::IsAborted(status));
  EXPECT_THAT(status.ToString(),
              HasSubstr("the scheduler failed: a bug of mine"));
  throws = false;
  EXPECT_THAT(Each(GoToTheEnd(), "/training_iteration"), ElementsAre(1, 2, 3));
}

TEST_F(RunTest, OneExperimentsSchedulerFailsAloneAndItsTrialSaves) {
  Experiment faulty = experiment_;
  faulty.settings.update({{"name", "faulty"}, {"scheduler", "stairs"}});
  faulty.schedulers["stairs"] = [](auto&&...) {
    return std::make_unique<Staircase>(true);
  };
  experiment_.settings["num_samples"] = 3;
  const auto both =
      RunAll({faulty, experiment_}, {.resources = {{"cpu", 1}}, .quiet = true});
  EXPECT_THAT(both.status().ToString(), HasSubstr("a bug of mine"));
  const auto trials_of = [&](const char* name) {
    return *Analysis::Open(dir_.path() / "results" / name)->Trials();
  };
  EXPECT_EQ(Each(trials_of("e"), "/training_iteration"),
            std::vector<double>(9, 4));
  EXPECT_EQ(
      internal::ReadFile(trials_of("faulty").at(1).checkpoint.value() / "step"),
      "2");
}

class Threshold : public Stopper {
  Verdict Decide(const Result& result) const override {
    if (result.objective >= 6) return Verdict::kStopExperiment;
    return result.objective == 2 ? Verdict::kStopTrial : Verdict::kContinue;
  }
};

TEST_F(RunTest, AStopperEndsTrialsAndTheExperiment) {
  experiment_.stoppers["threshold"] = [] {
    return std::make_unique<Threshold>();
  };
  EXPECT_THAT(Each(GoToTheEnd(), "/y"), ElementsAre(2, 6));
  experiment_.stoppers.clear();
  EXPECT_THAT(Go().status().ToString(), HasSubstr("threshold"));
}

TEST_F(RunTest, ASamplingFunctionSeesTheOtherParameters) {
  experiment_.settings["config"]["twice"] = {{"$function", "twice"}};
  experiment_.functions["twice"] = [](const Config& config, uint64_t /*seed*/) {
    return 2 * config["x"].get<int>();
  };
  EXPECT_THAT(Each(GoToTheEnd(), "/config/twice"), ElementsAre(2, 6, 4));
}

TEST_F(RunTest, BuiltInPlugInsAreMadeByName) {
  experiment_.settings.update({{"scheduler", "mine"}, {"searcher", "mine"}});
  experiment_.schedulers["mine"] = [](const auto& /*options*/,
                                      const Study& study) {
    return *MakeScheduler("asha", study);
  };
  experiment_.searchers["mine"] = [](const auto& /*options*/, const auto& space,
                                     const Study& study) {
    return *MakeSearcher("random", space, study);
  };
  EXPECT_THAT(Each(GoToTheEnd(), "/training_iteration"), ElementsAre(4, 4, 1));
  EXPECT_TRUE(absl::IsInvalidArgument(MakeScheduler("ahsa", {}).status()));
}

TEST_F(RunTest, ASignalCancelsTheRunAndTheHandlerIsPutBack) {
  struct Interrupter : Callback {
    void OnTrialStart(TrialId /*trial*/, const Config& /*config*/) override {
      std::raise(SIGTERM);
    }
  };
  experiment_.settings.erase("stop");
  experiment_.callbacks = {std::make_shared<Interrupter>()};
  EXPECT_TRUE(absl::IsCancelled(Go().status()));
  EXPECT_EQ(std::signal(SIGTERM, SIG_DFL), SIG_DFL);
}

TEST_F(RunTest, ASinkGetsTheLogAndTheAnalysisSaysHowTrialsEnded) {
  experiment_.settings["stop"] = {{"training_iteration", 2}};
  std::vector<std::string> lines;
  const auto analysis = tune::Run(
      experiment_, {.quiet = true,
                    .log_sink = [&](LogLevel /*level*/, std::string_view line) {
                      lines.emplace_back(line);
                    }});
  ASSERT_TRUE(analysis.ok()) << analysis.status();
  EXPECT_THAT(lines, testing::Contains(HasSubstr("trial 0 met a bound")));
  EXPECT_EQ(analysis->Trials()->at(0).ended_by, EndedBy::kBound);
  EXPECT_GT(analysis->Trials()->at(0).cpu_s, 0);
  EXPECT_GT(analysis->Trials()->at(0).peak_memory, 1 << 20);
  EXPECT_EQ(analysis->FindBest()->ended_by, EndedBy::kBound);
  EXPECT_FALSE(analysis->FindBest()->fallback);
}

void Wordy(const Config& /*config*/, Context& context) {
  for (int step = 0; step < 26; ++step)
    context.Report({{"y", step}, {"text", std::string(500'000, 'x')}});
}
TUNE_REGISTER_FUNCTION(Wordy);

// Says how many results there are, once some have come and no more do.
class StallWatcher : public Callback {
 public:
  void OnProgress(const Progress& progress) override {
    calls_ = std::exchange(results_, progress.results) == progress.results
                 ? calls_ + 1
                 : 0;
    if (results_ > 8 && calls_ >= 10 && !std::exchange(told_, true))
      stalled.set_value(results_);
  }
  void OnExperimentEnd(const Progress& progress) override {
    if (!told_) stalled.set_value(progress.results);
  }

  std::promise<int64_t> stalled;

 private:
  int64_t results_ = 0;
  int calls_ = 0;
  bool told_ = false;
};

class StuckSearcher : public Searcher {
 public:
  explicit StuckSearcher(std::shared_future<int64_t> until)
      : until_(std::move(until)) {}
  void Observe(const Fact& fact) override {
    if (fact.kind == Fact::Kind::kResult) until_.wait();
  }
  std::optional<Config> Propose(const Query& /*query*/) const override {
    return Config::object();
  }

 private:
  std::shared_future<int64_t> until_;
};

TEST_F(RunTest, ASearcherThatFallsFarBehindHoldsTrialsBackUntilItCatchesUp) {
  const auto watcher = std::make_shared<StallWatcher>();
  const std::shared_future<int64_t> stalled = watcher->stalled.get_future();
  experiment_.callbacks.push_back(watcher);
  experiment_.searchers["stuck"] = [&](auto&&...) {
    return std::make_unique<StuckSearcher>(stalled);
  };
  experiment_.settings.update({{"trainable", {{"name", "Wordy"}}},
                               {"searcher", "stuck"},
                               {"config", Config::object()},
                               {"num_samples", 1},
                               {"stop", nullptr},
                               {"loggers", Config::array()}});
  EXPECT_EQ(GoToTheEnd().at(0).iterations, 26);
  EXPECT_LT(stalled.get(), 24);
}

}  // namespace
}  // namespace tune
