#include "space/conform.h"

#include <gtest/gtest.h>

#include "space/spaces.h"

namespace tune::internal {
namespace {

// The config after a change, with `before` and `after` as its "opt".
Json Conformed(const char* before, const char* after) {
  const Space space = SpaceOf(R"({"x": {"uniform": [0, 1]}, "opt": {"choice": [
      "none",
      {"kind": "adam", "lr": {"quniform": [1, 2, 1]}, "decay": 0},
      {"kind": "sgd", "lr": {"quniform": [2, 8, 1]}, "decay": {"randint": [0, 9]},
       "momentum": {"randint": [7, 8]}, "nesterov": {"choice": [true]},
       "twice": {"expr": "2 * {opt/lr}"}}]}})");
  const Json config = Conform(space, {{"x", 0.5}, {"opt", Parse(before)}},
                              {{"x", 5}, {"opt", Parse(after)}}, 1);
  EXPECT_EQ(config["x"], 5) << "an unconditional parameter may leave its range";
  return config["opt"];
}

constexpr const char* kAdam = R"({"kind": "adam", "lr": 1, "decay": 0})";
constexpr const char* kSgd = R"({"kind": "sgd", "lr": 2, "decay": 0,
    "momentum": 7, "nesterov": true, "twice": 4})";

TEST(ConformTest, ANewNameSwitchesToItsOption) {
  EXPECT_EQ(Conformed(kAdam, R"({"kind": "sgd", "lr": 1, "decay": 0})"),
            Parse(kSgd));
  EXPECT_EQ(Conformed(kSgd, R"({"kind": "adam", "lr": 1, "decay": 3,
                "momentum": 7, "nesterov": true, "twice": 4})"),
            Parse(kAdam));
  EXPECT_EQ(Conformed(kSgd, R"("none")"), "none");
}

TEST(ConformTest, AnOptionKeepsItsRangesAndConstants) {
  EXPECT_EQ(Conformed(kAdam, R"({"kind": "adam", "lr": 6, "decay": 3})"),
            Parse(R"({"kind": "adam", "lr": 2, "decay": 0})"));
  EXPECT_EQ(Conformed(kAdam, R"({"kind": "lion", "lr": 1, "decay": 0})"),
            Parse(kAdam));
  EXPECT_EQ(Conformed(R"("none")", R"("lion")"), "none");
}

TEST(ConformTest, APartThatWasNoOptionChangesFreely) {
  EXPECT_EQ(Conformed(R"({"kind": "lion", "lr": 1})",
                      R"({"kind": "lion", "lr": 50})")["lr"],
            50);
}

}  // namespace
}  // namespace tune::internal
