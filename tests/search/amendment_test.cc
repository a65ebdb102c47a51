// Searchers and grids that take over the trials of another space.
#include <gmock/gmock.h>

#include <algorithm>

#include "search/campaign.h"
#include "search/projection.h"

namespace tune::internal {
namespace {

// Its coordinates as text, with a ~ if it is not exact.
std::string Projection(const std::string& space, const std::string& config) {
  const Encoding encoding(std::make_shared<const Space>(SpaceOf(space)));
  const auto projected = Project(encoding, Parse(config));
  if (!projected) return "nothing";
  Strings words;
  for (const double x : projected->point)
    words.push_back(FormatNumber(Tidy(x, 3)));
  return (projected->exact ? "" : "~") + Join(words, " ");
}

TEST(AmendedSpace, TakesWhatAnOldConfigSaysAboutIt) {
  EXPECT_EQ(Projection(kSquare, R"({"x": 0.5, "y": 0.2, "gone": 1})"),
            "0.5 0.2");
  EXPECT_EQ(Projection(kSquare, R"({"x": 0.5})"), "~0.5 NaN");
  EXPECT_EQ(Projection(kSquare, R"({"x": 0.5, "y": 1.05})"), "~0.5 1");
  EXPECT_EQ(Projection(kSquare, R"({"x": 0.5, "y": 3})"), "nothing");
  EXPECT_EQ(Projection(kSquare, R"({"x": 0.5, "y": "auto"})"), "nothing");
  EXPECT_EQ(Projection(kSquare, R"({"z": 0.5})"), "nothing");
  const std::string mixed = R"({"c": 1, "n": {"ordinal": [8, 16, 32, 64]},
      "o": {"choice": [{"name": "a"}, {"name": "b", "m": {"uniform": [0, 1]}}]}})";
  EXPECT_EQ(
      Projection(mixed, R"({"c": 1, "n": 8, "o": {"name": "a", "m": 0}})"),
      "0.125 0 NaN");
  EXPECT_EQ(Projection(mixed, R"({"c": 2, "n": 8, "o": {"name": "a"}})"),
            "~0.125 0 NaN");
  EXPECT_EQ(Projection(mixed, R"({"c": 1, "n": 30, "o": {"name": "gone"}})"),
            "~0.625 NaN NaN");
}

TEST(AmendedSpace, EverySearcherGoesOnWithinItAndTheModelsLearn) {
  Campaign old("random", {R"({"x": {"uniform": [-0.5, 1]}, "y": {"uniform":
      [0, 1]}, "o": {"choice": ["a", "gone"]}, "k": 1})"});
  old.Run(60, Bowl);
  for (const std::string& searcher : SearcherNames()) {
    Campaign amended(searcher, {R"({"x": {"uniform": [0, 1.5]}, "y": {"uniform":
        [0, 1]}, "o": {"choice": ["a", "b"]}, "k": {"randint": [1, 3]},
        "new": {"uniform": [0, 1]}})"});
    for (const Fact& fact : old.facts()) amended.Observe(fact);
    amended.Run(5, Bowl);
    std::vector<double> losses;
    for (size_t i = 60; i < 65; ++i) {
      const Config& config = amended.configs().at(i);
      EXPECT_THAT(DescribeValuesOutside(amended.space(), config),
                  testing::IsEmpty());
      losses.push_back(Bowl(config));
    }
    std::ranges::sort(losses);
    // Of configs drawn at random, one in ten is as good.
    if (searcher == "gp" || searcher == "tpe") {
      EXPECT_LT(losses[2], 0.05) << searcher;
    }
  }
}

// The configs that a run of one sample adds, once the space has changed.
std::string NewCells(const std::string& before, const std::string& now) {
  const auto plan_of = [](const std::string& space) {
    return Plan(std::make_shared<const Space>(SpaceOf(space)), {}, 0);
  };
  const Plan first = plan_of(before);
  std::vector<ConfigPtr> trials(first.TrialCount(1));
  for (TrialId id = 0; id < std::ssize(trials); ++id)
    trials[id] = first.Create(id, nullptr)->config;
  Plan second = plan_of(now);
  const int64_t count = *second.ResumeAfter(trials, second.TrialCount(1));
  Strings cells;
  for (TrialId id = std::ssize(trials); id < count; ++id) {
    std::string& cell = cells.emplace_back();
    const ConfigPtr config = second.Create(id, nullptr)->config;
    for (const Json& value : *config) cell += FormatValue(value);
  }
  return Join(cells, " ");
}

TEST(AmendedGrid, RunsOnlyItsNewCells) {
  const std::string grid = R"({"a": {"grid_search": [1, 2]}, "b": "x"})";
  EXPECT_EQ(NewCells(grid, R"({"a": {"grid_search": [0, 2, 3]}, "b": "x"})"),
            "0x 3x");
  EXPECT_EQ(NewCells(grid, R"({"a": {"grid_search": [2, 1]},
                               "b": {"grid_search": ["y", "x"]}})"),
            "2y 1y");
  EXPECT_EQ(NewCells(grid, R"({"a": 3, "b": {"grid_search": ["x", "y"]}})"),
            "3x 3y");
  EXPECT_EQ(NewCells(grid, R"({"a": {"grid_search": [1, 3]}, "c": 0})"), "30");
  EXPECT_EQ(
      NewCells(R"({"o": {"grid_search": [{"n": 1, "gone": 0}, {"n": 2}]}})",
               R"({"o": {"grid_search": [{"n": 1}, {"n": 2}, 3]}})"),
      "3");
}

}  // namespace
}  // namespace tune::internal
