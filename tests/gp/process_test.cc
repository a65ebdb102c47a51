#include "gp/process.h"

#include <gtest/gtest.h>

#include <cmath>

#include "base/random.h"
#include "gp/acquisition.h"
#include "gp/bandit.h"
#include "gp/minimise.h"

namespace tune::internal {
namespace {

Matrix Scatter(int count, int axes, uint64_t seed) {
  Random random(seed);
  Matrix points(count, axes);
  for (double& x : points.reshaped()) x = random.Unit();
  return points;
}

// Depends on the first coordinate alone.
Vector Wave(const Matrix& points) { return (points.col(0) * 6).array().sin(); }

MaternKernel TwoAxes() { return MaternKernel({Prior(), Prior()}); }

TEST(GaussianProcessTest, PredictsASmoothFunctionAndFindsTheAxisThatMatters) {
  const MaternKernel kernel = TwoAxes();
  const Matrix points = Scatter(40, 2, 1);
  const Hyperparameters fit = FitHyperparameters(kernel, points, Wave(points));
  EXPECT_GT(fit.kernel[1], 10 * fit.kernel[0]);
  EXPECT_LT(fit.noise, 1e-4);
  const Matrix fresh = Scatter(20, 2, 2);
  const Prediction prediction =
      GaussianProcess(kernel, fit, points, Wave(points)).Predict(fresh);
  EXPECT_LT((prediction.mean - Wave(fresh)).cwiseAbs().maxCoeff(), 0.05);
}

TEST(GaussianProcessTest, EstimatesTheNoise) {
  const Matrix points = Scatter(120, 2, 3);
  Vector values = Wave(points);
  Random random(4);
  for (double& value : values) value += 0.3 * random.Normal();
  EXPECT_NEAR(FitHyperparameters(TwoAxes(), points, values).noise, 0.09, 0.03);
}

TEST(GaussianProcessTest, AddingAPointEqualsFactorisingAfresh) {
  const MaternKernel kernel = TwoAxes();
  const Hyperparameters fixed{Vector::Constant(3, 0.5), 1e-3};
  const Matrix points = Scatter(12, 2, 5);
  GaussianProcess grown(kernel, fixed, points.topRows(11),
                        Wave(points).head(11));
  grown.Add(points.row(11), Wave(points)[11]);
  const Matrix fresh = Scatter(5, 2, 6);
  const GaussianProcess whole(kernel, fixed, points, Wave(points));
  EXPECT_TRUE(grown.Predict(fresh).sd.isApprox(whole.Predict(fresh).sd, 1e-9));
  EXPECT_NEAR(grown.Predict(points).mean[11], Wave(points)[11], 0.05);
}

TEST(GaussianProcessTest, APendingPointKeepsTheMeanAndShrinksTheVariance) {
  const MaternKernel kernel = TwoAxes();
  const Matrix points = Scatter(5, 2, 7);
  GaussianProcess process(kernel, {Vector::Constant(3, 0.3), 1e-6}, points,
                          Wave(points));
  const Matrix fresh = Scatter(3, 2, 8);
  const Prediction before = process.Predict(fresh);
  process.AddPending(fresh.row(0));
  const Prediction after = process.Predict(fresh);
  EXPECT_TRUE(after.mean.isApprox(before.mean, 1e-9));
  EXPECT_LT(after.sd[0], before.sd[0] / 10);
}

TEST(GaussianProcessTest, RepeatedPointsWithoutNoiseStillFactorise) {
  const MaternKernel kernel = TwoAxes();
  const Matrix same = Matrix::Constant(6, 2, 0.5);
  const GaussianProcess process(kernel, {Vector::Ones(3), 0}, same,
                                Vector::Constant(6, 2));
  EXPECT_NEAR(process.Predict(same).mean[0], 2, 1e-6);
}

TEST(KernelTest, TheMaternGradientEqualsFiniteDifferences) {
  const MaternKernel kernel = TwoAxes();
  const Vector parameters = Scatter(3, 1, 9).array() + 0.2;
  const Matrix points = Scatter(7, 2, 10) * 2;
  const Vector x = Scatter(2, 1, 11);
  const Vector weights = Scatter(7, 1, 12);
  EXPECT_TRUE(
      kernel.Gradient(parameters, points, x, weights)
          .isApprox(kernel.Kernel::Gradient(parameters, points, x, weights),
                    1e-7));
}

TEST(KernelTest, AllCategoriesAreEquallyFarApart) {
  const Vector covariances = MaternKernel({Prior()}).Covariances(
      Vector::Ones(2), Vector::LinSpaced(4, 0, 3), Vector::Zero(1));
  EXPECT_DOUBLE_EQ(covariances[0], 1);
  EXPECT_DOUBLE_EQ(covariances[1], covariances[3]);
}

TEST(StandardiseTest, HandlesEqualAndHugeValues) {
  EXPECT_TRUE(Standardise(Vector::Constant(3, 7)).isZero());
  EXPECT_TRUE(Standardise(Eigen::Vector2d(-1e308, 1e308))
                  .isApprox(Eigen::Vector2d(-1, 1)));
}

TEST(MinimiseTest, FollowsACurvedValleyAndStopsAtTheBox) {
  const auto valley = [](const Vector& x, Vector& gradient) {
    const double across = x[1] - x[0] * x[0];
    gradient << -40 * across * x[0] - 2 * (1 - x[0]), 20 * across;
    return 10 * across * across + (1 - x[0]) * (1 - x[0]);
  };
  MinimiseOptions options{.low = Vector::Constant(2, -2),
                          .high = Vector::Constant(2, 2),
                          .tolerance = 1e-12};
  const Vector start = Eigen::Vector2d(-1, 1);
  EXPECT_TRUE(Minimise(valley, start, options).isOnes(1e-3));
  options.high[0] = 0.5;
  EXPECT_TRUE(Minimise(valley, start, options)
                  .isApprox(Eigen::Vector2d(0.5, 0.25), 1e-3));
}

TEST(AcquisitionTest, LogExpectedImprovementKeepsFallingFarFromTheBest) {
  EXPECT_NEAR(std::exp(LogExpectedImprovement(0, 2, 0)), 0.7978845608, 1e-9);
  EXPECT_NEAR(LogExpectedImprovement(25 - 1e-9, 1, 0),
              LogExpectedImprovement(25 + 1e-9, 1, 0), 1e-5);
  EXPECT_LT(LogExpectedImprovement(1001, 1, 0),
            LogExpectedImprovement(1000, 1, 0));
}

TEST(BanditTest, AHugePenaltyHidesNoOtherReward) {
  std::vector<Pull> pulls;
  for (int i = 0; i <= 20; ++i) {
    const double control = i / 20.0;
    pulls.push_back(
        {{}, {control}, i > 17 ? -1e10 : -std::pow(control - 0.2, 2)});
  }
  EXPECT_NEAR(RankArms(pulls, {}, {}, 1)[0][0], 0.2, 0.08);
}

}  // namespace
}  // namespace tune::internal
