#include "search/complete.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cmath>
#include <set>

#include "search/catalog.h"
#include "space/partial.h"
#include "space/spaces.h"

namespace tune::internal {
namespace {

constexpr const char* kSpaceToAddTo = R"({
  "batch": {"grid_search": [16, 32]}, "layers": {"randint": [1, 5]},
  "width": {"expr": "{layers} * 10"}, "val/kind": {"choice": ["1", "b"]},
  "shape": [{"uniform": [0, 1]}, 2],
  "opt": {"choice": [
    {"name": "adam", "lr": {"uniform": [0, 0.1]}},
    {"name": "sgd", "lr": {"uniform": [0, 1]}, "momentum": {"uniform": [0, 1]}},
    {"name": "fixed"}]}})";

class Completing : public testing::Test {
 protected:
  Config Complete(const char* given, uint64_t seed = 0) const {
    return CompleteConfig(encoding_, ReadPartialConfig(*space_, Parse(given)),
                          {.seed = seed}, nullptr);
  }

  std::set<Json> Seen(const char* given, const char* path) const {
    std::set<Json> values;
    for (uint64_t seed = 0; seed < 20; ++seed) {
      const Config config = Complete(given, seed);
      EXPECT_THAT(DescribeBreaches(*space_, config), testing::IsEmpty());
      values.insert(*FindPath(config, path));
    }
    return values;
  }

  std::shared_ptr<const Space> space_ = std::make_shared<const Space>(
      SpaceOf(kSpaceToAddTo, R"(["{layers} * {batch} < 100"])"));
  Encoding encoding_{space_};
};

TEST_F(Completing, MissingKeysGoWithTheGivenOnes) {
  using Values = std::set<Json>;
  EXPECT_EQ(Seen(R"({"layers": 2})", "batch"), (Values{16, 32}));
  EXPECT_EQ(Seen(R"({"layers": 4})", "batch"), Values{16});
  EXPECT_EQ(Seen(R"({"layers": 4})", "width"), Values{40});
  EXPECT_EQ(Seen(R"({"opt/lr": 0.05})", "opt/name"), (Values{"adam", "sgd"}));
  EXPECT_EQ(Seen(R"({"opt/lr": 0.5})", "opt/name"), Values{"sgd"});
  EXPECT_EQ(Seen(R"({"opt": {"momentum": 0.5}})", "opt/name"), Values{"sgd"});
}

TEST_F(Completing, ValuesGetTheTypesOfTheSpace) {
  const Config config = Complete(R"({"layers": 3.0, "val/kind": 1})");
  EXPECT_EQ(Dump(config["layers"]), "3");
  EXPECT_EQ(config["val/kind"], "1");
}

TEST_F(Completing, ValuesOutsideTheSpaceAreKeptAndDescribed) {
  const Config config =
      Complete(R"({"layers": 9, "opt/name": "adam", "opt/momentum": 0.5})");
  EXPECT_EQ(config["width"], 90);
  EXPECT_EQ(config["opt"]["momentum"], 0.5);
  EXPECT_LE(config["opt"].at("lr"), 0.1);
  using testing::HasSubstr;
  EXPECT_THAT(DescribeBreaches(*space_, config),
              testing::ElementsAre(HasSubstr("layers = 9"), HasSubstr("opt ="),
                                   HasSubstr("constraint")));
}

TEST_F(Completing, MistakesAreRefused) {
  for (const auto& [given, error] :
       {std::pair(R"({"layer": 1})", R"(did you mean "layers")"),
        std::pair(R"({"opt/momentun": 1})", R"(did you mean "opt/momentum")"),
        std::pair(R"({"layers": "many"})", "expected a number"),
        std::pair(R"({"width": 1})", "a formula gives"),
        std::pair(R"({"opt": "adam"})", "opt/KEY=VALUE"),
        std::pair(R"({"shape/0": 1})", "given whole"),
        std::pair("[]", "an object of parameters")}) {
    const char* text = given;
    EXPECT_THAT([&] { Complete(text); },
                testing::ThrowsMessage<InputError>(testing::HasSubstr(error)));
  }
}

TEST(CompletingBySearcher, ItChoosesTheBestForTheGivenValueNotTheBestOverall) {
  const auto space = std::make_shared<const Space>(
      SpaceOf(R"({"x": {"uniform": [0, 1]}, "y": {"uniform": [0, 1]}})"));
  const Json gp = WithType("gp");
  const auto searcher =
      ReadSearcher(Field(gp, "searcher"), {{.metric = "loss"}, space});
  for (TrialId id = 0; id < 25; ++id) {
    const double x = static_cast<double>(id % 5) / 4;
    const double y = std::floor(static_cast<double>(id) / 5) / 4;
    searcher->Observe({Fact::Kind::kTrialCreated, id,
                       std::make_shared<Config>(Config{{"x", x}, {"y", y}})});
    searcher->Observe({.kind = Fact::Kind::kResult,
                       .trial = id,
                       .result = {.iteration = 1,
                                  .done = true,
                                  .objective = (x - y) * (x - y) + x / 100}});
    searcher->Observe({Fact::Kind::kTrialFinished, id});
  }
  for (const double x : {0.15, 0.85}) {
    const Config config = CompleteConfig(Encoding(space), {{"x", x}},
                                         {.trial = 25}, searcher.get());
    EXPECT_EQ(config["x"], x);
    EXPECT_NEAR(config["y"], x, 0.15);
  }
}

}  // namespace
}  // namespace tune::internal
