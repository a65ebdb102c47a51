#include "tune/collective.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <unistd.h>

#include <Eigen/Core>
#include <csignal>
#include <numeric>

#include "os/private_dir.h"
#include "tune/trainer.h"

namespace tune::collective {
namespace {

using ::testing::Each;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Not;

double Average(const Config& config, Context& context) {
  double value = config["base"].get<double>() + 2 * context.rank();
  AllReduce(context, std::span(&value, 1), Reduction::kMean);
  return value;
}
TUNE_REGISTER_FUNCTION(Average);

Metrics EachOperation(const Config& /*config*/, Context& context) {
  const int rank = context.rank();
  const auto reduced = [&](auto data, Reduction reduction) {
    AllReduce(context, data, reduction);
    return data;
  };
  std::string word = "from " + std::to_string(rank);
  Broadcast(context, word, context.world_size() - 1);
  Barrier(context);
  const std::vector<int64_t> pair = {rank, -rank};
  return {{"sum", reduced(pair, Reduction::kSum)},
          {"min", reduced(pair, Reduction::kMin)},
          {"max", reduced(pair, Reduction::kMax)},
          {"bytes", reduced(std::array<uint8_t, 1>{7}, Reduction::kSum)},
          {"empty", reduced(std::vector<float>(), Reduction::kSum)},
          {"word", word},
          {"all", AllGather(context, pair)}};
}
TUNE_REGISTER_FUNCTION(EachOperation);

// Larger than Gloo's segments and the sockets' buffers, and of an odd size.
bool LargeMatrices(const Config& /*config*/, Context& context) {
  std::vector<float> counted(1001 * 999);
  std::iota(counted.begin(), counted.end(), 0.0F);
  const Eigen::Map<Eigen::MatrixXf> base(counted.data(), 1001, 999);
  Eigen::MatrixXf matrix = base.array() + context.rank();
  AllReduce(context, matrix, Reduction::kMean);
  Broadcast(context, matrix.middleCols(1, 2), 1);
  return matrix == (base.array() + 1).matrix();
}
TUNE_REGISTER_FUNCTION(LargeMatrices);

// Rank 1 takes no part.
Metrics PingPong(const Config& /*config*/, Context& context) {
  Eigen::Vector2d ball(context.rank(), 5);
  if (context.rank() == 0) {
    Send(context, ball, 2);
    Receive(context, ball, 2);
  } else if (context.rank() == 2) {
    Receive(context, ball, 0);
    Send(context, (ball.array() + 10).eval(), 0);
  }
  return {{"ball", {ball.x(), ball.y()}}};
}
TUNE_REGISTER_FUNCTION(PingPong);

int64_t CountArrivals(const Config& config, Context& context) {
  const std::filesystem::path dir = config["dir"].get<std::string>();
  // Connecting is a barrier in itself, so it comes first.
  Barrier(context);
  for (int i = 0; i < 100 * context.rank() + 1; ++i)
    std::filesystem::create_directories(
        dir / std::to_string(1000 * context.rank() + i));
  Barrier(context);
  return std::distance(std::filesystem::directory_iterator(dir), {});
}
TUNE_REGISTER_FUNCTION(CountArrivals);

// Fits y = 3 sin(i) - 2 cos(i), with each batch of 8 split among the ranks.
Metrics Regress(const Config& /*config*/, Context& context) {
  const int own = 8 / context.world_size();
  Eigen::Vector2d weights(0, 0);
  for (int step = 0; step < 10; ++step) {
    Eigen::Vector2d gradient(0, 0);
    for (int i = 0; i < own; ++i) {
      const int row = 8 * step + own * context.rank() + i;
      const Eigen::Vector2d x(std::sin(row), std::cos(row));
      gradient += x * x.dot(weights - Eigen::Vector2d(3, -2)) / own;
    }
    AllReduce(context, gradient, Reduction::kMean);
    weights -= 0.5 * gradient;
  }
  return {{"a", weights.x()}, {"b", weights.y()}};
}
TUNE_REGISTER_FUNCTION(Regress);

// Rank 1 dies in the first attempt, while the others wait for it in step 3.
Metrics DieInStep3(const Config& config, Context& context) {
  const int64_t start = context.iteration();
  std::array<int64_t, 1> sum = {};
  for (int64_t step = start + 1; step <= 4; ++step) {
    if (context.rank() == 1 && step == 3 && start == 0)
      std::raise(config["signal"]);
    sum = {step};
    AllReduce(context, sum, Reduction::kSum);
    context.Report({}, [](const std::filesystem::path& /*dir*/) {});
  }
  return {{"start", start}, {"sum", sum[0]}};
}
TUNE_REGISTER_FUNCTION(DieInStep3);

void Err(const Config& config, Context& context) {
  const bool is_odd_one = context.rank() == 1;
  const std::string mistake = config["mistake"];
  if (mistake == "never connects" && is_odd_one) return;
  Barrier(context);
  std::vector<float> data(is_odd_one ? 3 : 2);
  Eigen::Matrix2f matrix;
  if (mistake == "size") AllReduce(context, data, Reduction::kSum);
  if (mistake == "root") Broadcast(context, matrix, context.rank());
  if (mistake == "no such root") Broadcast(context, matrix, 2);
  if (mistake == "block") Broadcast(context, matrix.row(0));
  if (mistake == "both send") Send(context, matrix, 1 - context.rank());
  if (mistake == "self") Send(context, matrix, context.rank());
  if (mistake == "integers")
    AllReduce(context, std::array{1}, Reduction::kMean);
  if (mistake == "message")
    is_odd_one ? Send(context, data, 0) : Receive(context, data, 1);
  if (is_odd_one) {
    if (mistake == "throws") throw std::runtime_error("my own mistake");
    if (mistake == "hangs") pause();
    if (mistake == "returns") return;
  }
  Barrier(context);
}
TUNE_REGISTER_FUNCTION(Err);

Metrics ProcessAndSum(const Config& config, Context& context) {
  return {{"pid", getpid()}, {"mean", Average(config, context)}};
}
TUNE_REGISTER_FUNCTION(ProcessAndSum);

class CollectiveTest : public testing::Test {
 protected:
  Trainer& Ranks(int count, const Config& group = Config::object()) {
    trainer_.reset();
    trainer_.emplace(
        Experiment{.settings = {{"name", "of" + std::to_string(count)},
                                {"scaling", {{"num_workers", count}}},
                                {"group", group},
                                {"checkpoint", {{"every", 1}}}},
                   .base_dir = dir_.path()},
        RunOptions{.resources = {{"cpu", count}}, .quiet = true});
    EXPECT_EQ(trainer_->Start(), absl::OkStatus());
    return *trainer_;
  }

  std::string ErrorOf(const char* mistake) {
    return trainer_->Run("Err", {{"mistake", mistake}}).status().ToString();
  }

  internal::PrivateDir dir_;
  std::optional<Trainer> trainer_;
};

TEST_F(CollectiveTest, FourRanksAverageTheirValues) {
  EXPECT_THAT(Ranks(4).Run("Average", {{"base", 10}}).value(),
              ElementsAre(13, 13, 13, 13));
}

TEST_F(CollectiveTest, EveryRankGetsEachOperationsResult) {
  EXPECT_THAT(Ranks(3).Run("EachOperation").value(), Each(Metrics::parse(R"({
      "sum": [3, -3], "min": [0, -2], "max": [2, 0], "bytes": [21], "empty": [],
      "word": "from 2", "all": [0, 0, 1, -1, 2, -2]})")));
  EXPECT_THAT(trainer_->Run("LargeMatrices").value(), Each(Metrics(true)));
  EXPECT_THAT(
      trainer_->Run("CountArrivals", {{"dir", dir_.path() / "arrivals"}})
          .value(),
      ElementsAre(303, 303, 303));
}

TEST_F(CollectiveTest, AWorldOfOneKeepsItsData) {
  EXPECT_THAT(Ranks(1).Run("EachOperation").value(),
              ElementsAre(Metrics::parse(R"({
      "sum": [0, 0], "min": [0, 0], "max": [0, 0], "bytes": [7], "empty": [],
      "word": "from 0", "all": [0, 0]})")));
}

TEST_F(CollectiveTest, ATrialWithoutAGroupIsAWorldOfOne) {
  const Experiment experiment{.settings = {{"name", "alone"},
                                           {"trainable", {{"name", "Average"}}},
                                           {"metric", "mean"},
                                           {"mode", "max"},
                                           {"config", {{"base", 4}}}},
                              .base_dir = dir_.path()};
  const auto analysis = tune::Run(experiment, {.quiet = true});
  EXPECT_EQ(analysis.value().FindBest().value().result["mean"], 4);
}

TEST_F(CollectiveTest, TwoRanksExchangeMessagesWithoutTheRest) {
  const std::vector<Metrics> ranks = Ranks(3).Run("PingPong").value();
  EXPECT_EQ(ranks.at(0)["ball"], Metrics({10, 15}));
  EXPECT_EQ(ranks.at(2)["ball"], Metrics({0, 5}));
}

TEST_F(CollectiveTest, TwoRanksOnHalfBatchesMatchOneOnWholeOnes) {
  const Metrics whole = Ranks(1).Run("Regress").value().at(0);
  EXPECT_NEAR(whole["a"], 3, 0.3);
  const std::vector<Metrics> halves = Ranks(2).Run("Regress").value();
  EXPECT_EQ(halves.at(0), halves.at(1));
  EXPECT_NEAR(halves[0]["a"], whole["a"], 1e-12);
  EXPECT_NEAR(halves[0]["b"], whole["b"], 1e-12);
}

TEST_F(CollectiveTest, ReusedProcessesConnectAnewAndLeaveNothingOpen) {
  Trainer& trainer = Ranks(2);
  std::set<std::pair<int, int64_t>> processes_and_descriptors;
  for (int base = 0; base < 10; ++base) {
    const Metrics last =
        trainer.Run("ProcessAndSum", {{"base", base}}).value().at(1);
    EXPECT_EQ(last["mean"], base + 1);
    const std::filesystem::directory_iterator descriptors(
        "/proc/" + last["pid"].dump() + "/fd");
    processes_and_descriptors.emplace(last["pid"],
                                      std::distance(descriptors, {}));
  }
  EXPECT_EQ(processes_and_descriptors.size(), 1);
}

TEST_F(CollectiveTest, ADeathThatBlocksThePeersIsRetried) {
  Trainer& trainer = Ranks(3);
  for (const int number : {SIGKILL, SIGTERM}) {
    EXPECT_THAT(trainer.Run("DieInStep3", {{"signal", number}}).value(),
                Each(Metrics{{"start", 2}, {"sum", 12}}));
  }
}

TEST_F(CollectiveTest, AnExceptionThatBlocksThePeersIsTheOnlyError) {
  Ranks(2);
  const std::string error = ErrorOf("throws");
  EXPECT_THAT(error, HasSubstr("rank 1: my own mistake"));
  EXPECT_THAT(error, Not(HasSubstr("rank 0")));
  EXPECT_EQ(
      Analysis::Open(dir_.path() / "results/of2")->Trials()->at(1).attempts, 1);
}

TEST_F(CollectiveTest, MistakesAreNamed) {
  Ranks(2);
  for (const auto& [mistake, message] : std::map<const char*, const char*>{
           {"size",
            "rank 0 calls AllReduce (sum) of 2 x float32, but rank 1 calls "
            "AllReduce (sum) of 3 x float32"},
           {"root", "but rank 1 calls Broadcast from rank 1"},
           {"no such root", "there is no rank 2 in a world of 2"},
           {"block", "do not lie side by side"},
           {"both send", "calls Send of 4 x float32, but"},
           {"self", "cannot send to itself"},
           {"integers", "a mean needs floating-point numbers"},
           {"message", "rank 0 calls Receive of 2 x float32"},
           {"returns", "Barrier lost another rank"}}) {
    EXPECT_THAT(ErrorOf(mistake), HasSubstr(message));
  }
}

TEST_F(CollectiveTest, ARankThatNeverComesIsAnErrorAtTheTimeout) {
  Ranks(2, {{"timeout_s", 0.3}});
  for (const char* mistake : {"hangs", "never connects"})
    EXPECT_THAT(ErrorOf(mistake), HasSubstr("for group.timeout_s"));
}

TEST_F(CollectiveTest, AnotherBackEndIsRefused) {
  Ranks(2, {{"backend", "torch"}});
  EXPECT_THAT(ErrorOf(""),
              HasSubstr(R"(needs group.backend "gloo", but it is "torch")"));
}

}  // namespace
}  // namespace tune::collective
