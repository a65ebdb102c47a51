#include "model/result.h"

#include <gmock/gmock.h>

#include <cmath>
#include <limits>

#include "refusal.h"

namespace tune::internal {
namespace {

TEST(ResultTest, ANumberIsAFieldOrAMetricAtAnyDepth) {
  const Result result{
      .sequence = 7,
      .iteration = 3,
      .time_total_s = 1.5,
      .done = true,
      .metrics_json =
          R"({"a": {"b": [4, 5]}, "ok": true, "name": "x", "sequence": 99})"};
  EXPECT_EQ(result.Number("training_iteration"), 3);
  EXPECT_EQ(result.Number("time_total_s"), 1.5);
  EXPECT_EQ(result.Number("done"), 1);
  EXPECT_EQ(result.Number("sequence"), 7);
  EXPECT_EQ(result.Number("a/b/1"), 5);
  EXPECT_EQ(result.Number("ok"), 1);
  for (const char* key : {"a", "name", "a/c", "absent"})
    EXPECT_EQ(result.Number(key), std::nullopt) << key;
  EXPECT_EQ(FieldOf(result, "ok"), std::nullopt);
}

TEST(ResultTest, NonFiniteMetricsComeBackAsNumbers) {
  const Result result{.metrics_json = R"({"a": "NaN", "b": "-Infinity"})"};
  EXPECT_TRUE(std::isnan(result.Number("a").value_or(0)));
  EXPECT_EQ(result.metrics()["b"], -std::numeric_limits<double>::infinity());
}

TEST(ResultTest, TheStudysMetricIsReadFromTheObjective) {
  const Result result{.objective = 2, .metrics_json = R"({"other": 3})"};
  EXPECT_EQ(NumberOf(result, "loss", {.metric = "loss"}), 2);
  EXPECT_EQ(NumberOf(result, "other", {.metric = "loss"}), 3);
}

TEST(ResultTest, AHigherScoreIsBetterAndNoScoreRanksLast) {
  EXPECT_EQ(ScoreOf({.objective = 2}, {.mode = Mode::kMax}), 2);
  EXPECT_EQ(ScoreOf({.objective = 2}, {.mode = Mode::kMin}), -2);
  EXPECT_EQ(ScoreOf({}, {}), std::nullopt);
  EXPECT_LT(RankOf(std::nullopt), RankOf(-1e308));
  EXPECT_EQ(RankOf(std::nan("")), RankOf(std::nullopt));
}

TEST(ResultTest, AKeyThatARestartSetsBackIsRefused) {
  const auto read = [](const Json& key) { return ReadResultKey(Field(key)); };
  EXPECT_EQ(read("time_total_s"), "time_total_s");
  for (const char* key : {"time_since_restore", "iterations_since_restore"}) {
    EXPECT_THAT(RefusalOf([&] { read(key); }),
                ::testing::HasSubstr("a restart does not set back"));
  }
}

}  // namespace
}  // namespace tune::internal
