#include "search/outcomes.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>

#include "search/campaign.h"

namespace tune::internal {
namespace {

// The bowl's best point within x + y <= 0.6 is (0.55, 0.05), at 0.125. That is
// 18% of the square, and the best of 40 random points is at about 0.24.
TEST(OutcomeModelTest, SearchersFindTheBestPointThatMeetsAConstraint) {
  for (const auto& [searcher, trials, goal] :
       {std::tuple("gp", 30, 0.13), {"tpe", 80, 0.17}, {"cmaes", 150, 0.15}}) {
    Campaign campaign(searcher, {kSquare});
    double best = HUGE_VAL;
    for (int i = 0; i < trials; ++i) {
      const TrialId trial = *campaign.Start();
      const Config& config = campaign.configs().back();
      const double margin =
          config["x"].get<double>() + config["y"].get<double>() - 0.6;
      if (margin <= 0) best = std::min(best, Bowl(config));
      campaign.Observe(
          {.kind = Fact::Kind::kResult,
           .trial = trial,
           .result = {.iteration = 1, .done = true, .objective = Bowl(config)},
           .margins = {margin}});
      campaign.Observe({Fact::Kind::kTrialFinished, trial});
    }
    EXPECT_LT(best, goal) << searcher;
  }
}

TEST(OutcomeModelTest, AValueWithALargeErrorMovesTheModelLess) {
  const Encoding encoding(std::make_shared<const Space>(SpaceOf(kSquare)));
  Matrix points(12, 2);
  Matrix losses(12, 1);
  for (int i = 0; i < 12; ++i) {
    points.row(i) << i / 11.0, 0.5;
    losses(i, 0) = i / 11.0 + (i % 2) * 0.2 + (i == 5 ? 0.5 : 0);
  }
  const Surrogate surrogate(encoding.axes());
  const auto mean_at_outlier = [&](double its_error) {
    std::vector<double> errors(12, 0.1);
    errors[5] = its_error;
    return surrogate.FitModel(points, losses, Vector::Ones(1), errors)
        .process.Predict(points.row(5))
        .mean[0];
  };
  EXPECT_LT(mean_at_outlier(1), mean_at_outlier(0.1) - 0.05);
}

}  // namespace
}  // namespace tune::internal
