#include "model/pareto.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "space/spaces.h"

namespace tune::internal {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

TEST(ParetoTest, TheFrontHoldsAllThatNothingDominates) {
  EXPECT_THAT(ParetoFront({{2, 2}, {1, 3}, {2, 3}, {3, 1}, {2, 2}, {4, 1}}),
              ElementsAre(0, 1, 3, 4));
}

TEST(ParetoTest, FrontsComeInOrderWithTheirEndsAndLonelyMembersFirst) {
  EXPECT_THAT(
      BestFirst({{9, 9}, {1, 8}, {0, 9}, {6, 2}, {9, 0}, {2, 7}, {7, 3}}),
      ElementsAre(2, 4, 3, 5, 1, 6, 0));
  EXPECT_THAT(BestFirst({{3}, {1}, {3}, {2}}), ElementsAre(1, 3, 0, 2));
}

TEST(ParetoTest, ObjectivesAreReadFromStringsOrLists) {
  const auto read = [](const char* text) {
    const Json settings = Parse(text);
    return ReadObjectives(Field(settings));
  };
  const Study study = read(R"({"metric": ["a", "b"], "mode": ["min", "MAX"]})");
  const Result result{.objective = 1, .metrics_json = R"({"a": 1, "b": 2})"};
  EXPECT_EQ(LossOf(result, study, 0), 1);
  EXPECT_EQ(LossOf(result, study, 1), -2);
  EXPECT_TRUE(
      read(R"({"metric": "a", "mode": "max"})").further_objectives.empty());
  EXPECT_THAT(
      RefusalOf([&] { read(R"({"metric": ["a", "b"], "mode": "min"})"); }),
      HasSubstr("one mode for each metric"));
  EXPECT_THAT(RefusalOf([&] {
                read(R"({"metric": ["a", "a"], "mode": ["min", "max"]})");
              }),
              HasSubstr("not listed already"));
}

}  // namespace
}  // namespace tune::internal
