#ifndef TUNE_GP_KERNEL_H_
#define TUNE_GP_KERNEL_H_

#include <Eigen/Core>
#include <vector>

namespace tune::internal {

using Vector = Eigen::VectorXd;
using Matrix = Eigen::MatrixXd;
// One point in each row.
using Rows = Eigen::Ref<const Matrix>;

// A log-normal belief about a positive parameter, cut off at `low` and `high`.
struct Prior {
  double median = 1;
  double log_sd = 1;
  double low = 1e-3;
  double high = 1e3;
};

// A covariance function that gives every point the same variance. Its
// parameters are positive, and come in the order of Priors().
class Kernel {
 public:
  virtual ~Kernel() = default;

  virtual std::vector<Prior> Priors() const = 0;

  // The covariance of `x` with each of `points`.
  virtual Vector Covariances(const Vector& parameters, const Rows& points,
                             const Vector& x) const = 0;

  // The gradient of weights . Covariances() by the parameters' logarithms. The
  // default takes finite differences.
  virtual Vector Gradient(const Vector& parameters, const Rows& points,
                          const Vector& x, const Vector& weights) const;
};

// Matérn 5/2 with a length scale for each coordinate, followed by the variance.
// A coordinate lies in [0, 1], or is a category's number: no two values are
// further apart than 1.
class MaternKernel : public Kernel {
 public:
  explicit MaternKernel(std::vector<Prior> length_scales);

  std::vector<Prior> Priors() const override { return priors_; }
  Vector Covariances(const Vector& parameters, const Rows& points,
                     const Vector& x) const override;
  Vector Gradient(const Vector& parameters, const Rows& points, const Vector& x,
                  const Vector& weights) const override;

 private:
  std::vector<Prior> priors_;
};

}  // namespace tune::internal

#endif  // TUNE_GP_KERNEL_H_
