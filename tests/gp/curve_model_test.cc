#include "gp/curve_model.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <functional>
#include <numbers>
#include <vector>

#include "base/random.h"
#include "gp/additive_kernel.h"
#include "gp/gittins.h"
#include "gp/learning_curves.h"

namespace tune::internal {
namespace {

using testing::DoubleNear;
using testing::ElementsAre;
using testing::Pointwise;

// By numerical integration: what it is worth to hold a trial from `stage` on,
// whose expected final score is `lead` below the score to beat.
double WorthOfGoingOn(const std::vector<Stage>& stages, size_t stage,
                      double lead, double price) {
  if (stage == stages.size()) return lead;
  double sum = 0;
  for (int i = -40; i <= 40; ++i) {
    const double z = i / 8.0;
    sum += std::exp(-z * z / 2) / 8 / std::sqrt(2 * std::numbers::pi) *
           std::max(0.0, WorthOfGoingOn(stages, stage + 1,
                                        lead + stages[stage].sd * z, price));
  }
  return sum - price * stages[stage].cost;
}

TEST(GittinsTest, IsWhereGoingOnJustPays) {
  const std::vector<std::vector<Stage>> cases = {
      {{1, 1}},
      {{0.7, 0.1}, {0.4, 0.9}},
      {{0.05, 0.1}, {0.9, 0.9}},
      {{0.6, 0.03}, {0.4, 0.2}, {0.3, 0.8}}};
  for (const std::vector<Stage>& stages : cases) {
    for (const double price : {0.3, 0.01}) {
      const double index = GittinsIndex(stages, price);
      EXPECT_LT(WorthOfGoingOn(stages, 0, index - 0.05, price), 0);
      // With more stages, it errs on the low side.
      if (stages.size() > 1) continue;
      EXPECT_GT(WorthOfGoingOn(stages, 0, index + 0.05, price), 0);
    }
  }
}

TEST(GittinsTest, RisesWithCostAndFallsWithEarlyNews) {
  const double index = GittinsIndex({{0.5, 0.1}, {0.5, 0.9}}, 0.1);
  EXPECT_GT(GittinsIndex({{0.5, 0.2}, {0.5, 0.9}}, 0.1), index);
  EXPECT_LT(GittinsIndex({{0.7, 0.1}, {0.1, 0.9}}, 0.1), index);
  EXPECT_GT(GittinsIndex({{std::sqrt(0.5), 1}}, 0.1), index);
}

TEST(GittinsTest, IsTheCostWhereNothingIsInDoubt) {
  EXPECT_NEAR(GittinsIndex({{0, 0.25}, {0, 0.5}}, 2), 1.5, 1e-2);
}

TEST(AdditiveKernelTest, HasTheGradientOfItsCovariances) {
  const AdditiveKernel kernel(std::vector<Prior>(3));
  const Vector parameters{{0.3, 1.0, 2.0, 1.5}};
  const Matrix points{{0.1, 0.5, 0}, {0.9, 0.2, 2}, {0.4, 0.4, 1}};
  const Vector x{{0.3, 0.8, 1.0}};
  const Vector weights{{1.0, -2.0, 0.5}};
  EXPECT_THAT(kernel.Gradient(parameters, points, x, weights),
              Pointwise(DoubleNear(1e-6), kernel.Kernel::Gradient(
                                              parameters, points, x, weights)));
}

// Adds a trial at `x` with these losses at steps 1, 2 and so on.
void AddCurve(LearningCurves& curves, double x,
              const std::vector<double>& losses, bool finishes = false) {
  const int64_t trial = std::ssize(curves.trials());
  curves.AddTrial(Vector::Constant(1, x));
  double step = 0;
  for (const double loss : losses) curves.AddResult(trial, ++step, loss);
  if (finishes) curves.Finish(trial);
}

TEST(LearningCurvesTest, CountsRungsFromTheFirstResult) {
  LearningCurves curves;
  curves.AddTrial(Vector::Zero(1));
  curves.AddResult(0, 500, 1);
  EXPECT_THAT(curves.Score(5000, 1).times, ElementsAre(500, 1500, 5000));
  EXPECT_EQ(curves.NextRung(500, 5000), 1500);
  EXPECT_EQ(curves.NextRung(1500, 5000), INFINITY);
  EXPECT_EQ(curves.NextRung(500, 500'000), 4500);
}

TEST(LearningCurvesTest, TheWorstOfThoseThatWentOnIsStillGood) {
  LearningCurves curves;
  AddCurve(curves, 0, {1, 1, 1});
  AddCurve(curves, 0, {2, 2, 2});
  for (int i = 3; i < 20; ++i) AddCurve(curves, 0, {1.0 * i});
  const RungScores table = curves.Score(9, curves.entries());
  EXPECT_LT(table.scores[0][1], table.scores[1][1]);
  EXPECT_LT(table.scores[1][1], -0.3);
}

TEST(LearningCurvesTest, ExpectsTrialsToEndWhereOthersHave) {
  LearningCurves curves;
  for (int i = 0; i < 50; ++i) AddCurve(curves, 0, {4, 3, 2, 1}, true);
  const RungScores table = curves.Score(100, curves.entries());
  EXPECT_NEAR(table.spent.back(), 4, 0.6);
  EXPECT_EQ(table.scores[0].size(), table.times.size());
}

TEST(LearningCurvesTest, RanksFailuresAndNanLast) {
  LearningCurves curves;
  AddCurve(curves, 0, {-INFINITY});
  AddCurve(curves, 0, {5});
  AddCurve(curves, 0, {NAN});
  AddCurve(curves, 0, {});
  curves.Fail(3);
  const auto scores = curves.Score(9, curves.entries()).scores;
  EXPECT_LT(scores[0][0], scores[1][0]);
  EXPECT_LT(scores[1][0], scores[2][0]);
  EXPECT_EQ(scores[2], scores[3]);
}

// What the model expects of the best of 40 trials' first steps, after 30 whole
// trainings whose first loss is `first(last, noise)`.
double ForecastOfBestStart(const std::function<double(double, double)>& first) {
  Random random(1);
  LearningCurves curves;
  for (int i = 0; i < 30; ++i) {
    const double last = random.Normal();
    AddCurve(curves, random.Unit(), {first(last, random.Normal()), 0, last},
             true);
  }
  AddCurve(curves, 0.5, {-10});
  const AdditiveKernel kernel(std::vector<Prior>(1));
  const RungScores table = curves.Score(3, curves.entries());
  const CurveCovariance covariance = FitCurveCovariance(kernel, curves, table);
  return CurveModel(kernel, covariance, curves, table, {30}, {})
      .OfTrials({30})[0]
      .mean;
}

TEST(CurveModelTest, LearnsHowFarEarlyStepsPredictTheEnd) {
  EXPECT_LT(ForecastOfBestStart([](double last, double) { return last; }),
            -1.8);
  EXPECT_GT(ForecastOfBestStart([](double, double noise) { return noise; }),
            -1.0);
}

}  // namespace
}  // namespace tune::internal
