#include "schedule/mutation.h"

#include "simulator/lib/shorthand.h"

namespace tune::internal::sim {
namespace {

// The values that one mutation of `value` gives.
std::set<Json> Outcomes(const Json& range, const Json& value,
                        double resample_probability = 0) {
  const Json options = {{"hyperparam_mutations", {{"x", range}}},
                        {"resample_probability", resample_probability}};
  const Mutations mutations(
      Field(options), {{"seven", [](const Json& /*config*/, uint64_t /*seed*/) {
                          return Json(7);
                        }}});
  Random random(1);
  std::set<Json> outcomes;
  for (int i = 0; i < 200; ++i)
    outcomes.insert(mutations.Apply({{"x", value}}, random)["x"]);
  return outcomes;
}

TEST(Mutations, StayInRangeAndKeepTheirType) {
  const Json options = Json::parse(R"({"hyperparam_mutations": {
    "lr": {"loguniform": [1e-4, 1e-1]}, "layers": {"randint": [1, 5]},
    "optimizer": {"kind": ["adam", "sgd"], "batch": {"qrandint": [16, 64, 16]}}}})");
  const Mutations mutations(Field(options), {});
  Config config = Sample(Space::Read(Field(mutations.initial_space()), {}), 1);
  config["fixed"] = 3;
  Random random(1);
  std::set<std::string> seen;
  for (int i = 0; i < 10000; ++i) {
    config = mutations.Apply(config, random);
    ASSERT_TRUE(config["lr"] >= 1e-4 && config["lr"] < 1e-1) << config;
    for (const char* path :
         {"layers", "optimizer/kind", "optimizer/batch", "fixed"})
      seen.insert(Dump(*FindPath(config, path)));
  }
  EXPECT_THAT(seen, ElementsAre("\"adam\"", "\"sgd\"", "1", "16", "2", "3",
                                "32", "4", "48", "64"));
}

TEST(Mutations, FollowTheOptionsOfADistribution) {
  EXPECT_THAT(
      Outcomes(Parse(R"({"qrandint": [1, 20, 3], "from_low": true})"), 4),
      ElementsAre(1, 7));
  EXPECT_THAT(Outcomes(Parse(R"({"randn": [0, 1], "round": 5})"), 50),
              ElementsAre(40, 60));
  EXPECT_THAT(
      Outcomes(Parse(R"({"choice": [1, 2], "weights": [1, 1e9]})"), 1, 1),
      ElementsAre(2));
}

TEST(Mutations, MoveListsToANeighbour) {
  EXPECT_THAT(Outcomes({1, 2, 4, 8, 16}, 4), ElementsAre(2, 8));
  EXPECT_THAT(Outcomes({{"choice", {1, 2, 4}}}, 1), ElementsAre(1, 2));
  EXPECT_THAT(Outcomes({1, 2, 4}, 3), ElementsAre(1, 2, 4));
  EXPECT_THAT(Outcomes({1, 2, 4, 8}, 1, 1), ElementsAre(1, 2, 4, 8));
}

TEST(Mutations, MultiplyNumbersAndMoveIntegersByOneAtLeast) {
  EXPECT_THAT(Outcomes({{"uniform", {0, 20}}}, 10.0), ElementsAre(8.0, 12.0));
  EXPECT_THAT(Outcomes({{"randint", {-9, 9}}}, 1), ElementsAre(0, 2));
  EXPECT_THAT(Outcomes({{"randint", {-9, 9}}}, -1), ElementsAre(-2, 0));
  EXPECT_THAT(Outcomes({{"randint", {1, 9}}}, 1), ElementsAre(1, 2));
}

TEST(Mutations, RedrawFromAFunction) {
  EXPECT_THAT(Outcomes({{"$function", "seven"}}, 100, 0.5),
              ElementsAre(7, 80, 120));
}

TEST(Mutations, LeaveInactiveKeysAbsent) {
  const Json options = {
      {"hyperparam_mutations", {{"optimizer", {{"momentum", {0.1, 0.9}}}}}}};
  Random random(1);
  const Config config = {{"optimizer", "adam"}};
  EXPECT_EQ(Mutations(Field(options), {}).Apply(config, random), config);
}

TEST(Mutations, TakeAKeyWithASlashAsAPath) {
  const Json options = Parse(R"({"resample_probability": 0,
      "perturbation_factors": [2], "hyperparam_mutations": {
      "opt/lr": {"uniform": [0, 9]}, "opt/new": [5], "sizes/1": [7],
      "net/drop": [0.5], "flat/key": [3], "own/key": [4]}})");
  const Mutations mutations(Field(options), {});
  Json space = Parse(R"({"opt": {"lr": 1.5}, "sizes": [1, 2], "own/key": 0,
      "net": {"choice": [{"drop": 0.1}]}})");
  AddMissingParameters(space, mutations.initial_space());
  Random random(1);
  EXPECT_EQ(mutations.Apply(Sample(Space::Read(Field(space), {}), 0), random),
            Parse(R"({"opt": {"lr": 3, "new": 5}, "sizes": [1, 7],
                "net": {"drop": 0.5}, "flat/key": 3, "own/key": 4})"));
}

}  // namespace
}  // namespace tune::internal::sim
