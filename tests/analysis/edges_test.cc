#include "analysis/edges.h"

#include <gmock/gmock.h>

#include <cmath>
#include <functional>

#include "space/spaces.h"

namespace tune::internal {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

// After 40 trials of a random search.
Strings HintsFor(const std::string& range,
                 const std::function<double(double)>& loss, uint64_t seed = 0) {
  const Space space =
      SpaceOf(R"({"idle": {"uniform": [0, 1]}, "o": {"x": )" + range + "}}");
  std::vector<RankedConfig> trials;
  for (TrialId id = 0; id < 40; ++id) {
    const auto config =
        std::make_shared<const Config>(Sample(space, DeriveSeed(seed, id)));
    trials.push_back(
        {{.loss = loss((*config)["o"]["x"]), .trial = id}, config});
  }
  Strings hints;
  for (const CrowdedEdge& edge : FindCrowdedEdges(space, trials))
    hints.push_back(edge.hint);
  return hints;
}

double Falling(double x) { return -x; }
double Rising(double x) { return x; }

TEST(Edges, NameTheParameterTheEndAndAWiderRange) {
  const auto says = [](const char* end, const char* wider) {
    return ElementsAre(AllOf(HasSubstr("o/x is at the edge"), HasSubstr(end),
                             HasSubstr(wider)));
  };
  EXPECT_THAT(HintsFor(R"({"uniform": [1, 2]})", Falling),
              says("upper end, 2.", " 1 to 3;"));
  EXPECT_THAT(HintsFor(R"({"uniform": [1, 2]})", Rising),
              says("lower end, 1.", " 0.1 to 2;"));
  EXPECT_THAT(HintsFor(R"({"loguniform": [0.01, 1]})", Rising),
              says("lower end, 0.01.", " 0.001 to 1;"));
  EXPECT_THAT(HintsFor(R"({"randint": [1, 5]})", Falling),
              says("upper end, 4.", " 1 to 7;"));
  EXPECT_THAT(HintsFor(R"({"choice": [64, 8, 16, 32]})", Falling),
              says("upper end, 64.", " 8 to 512;"));
}

TEST(Edges, NeedTwoEndsAndSomethingBetween) {
  EXPECT_THAT(HintsFor(R"({"randn": [0, 1]})", Rising), IsEmpty());
  EXPECT_THAT(HintsFor(R"({"choice": [0, 1]})", Rising), IsEmpty());
}

TEST(Edges, AreSeldomMissedOrImagined) {
  const std::string unit = R"({"uniform": [0, 1]})";
  size_t found = 0;
  size_t imagined = 0;
  for (uint64_t seed = 0; seed < 50; ++seed) {
    found += HintsFor(unit, Falling, seed).size();
    imagined += HintsFor(
                    unit, [](double x) { return std::abs(x - 0.8); }, seed)
                    .size();
    imagined += HintsFor(
                    unit, [](double) { return 1; }, seed)
                    .size();
  }
  EXPECT_GE(found, 47);
  EXPECT_LE(imagined, 3);
}

}  // namespace
}  // namespace tune::internal
