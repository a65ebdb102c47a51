#include "gp/cholesky.h"

#include <Eigen/Cholesky>

namespace tune::internal {

bool FactoriseInPlace(Matrix& covariance) {
  return Eigen::LLT<Eigen::Ref<Matrix>>(covariance).info() == Eigen::Success;
}

Vector Whiten(const Matrix& factor, Vector right) {
  factor.triangularView<Eigen::Lower>().solveInPlace(right);
  return right;
}

Matrix WhitenColumns(const Matrix& factor, Matrix right) {
  if (right.size() > 0)
    factor.triangularView<Eigen::Lower>().solveInPlace(right);
  return right;
}

// By Takahashi's recurrence: a third of the work of solving for the identity.
Matrix InverseFrom(const Matrix& factor) {
  const Eigen::Index n = factor.rows();
  Matrix inverse(n, n);
  for (Eigen::Index i = n - 1; i >= 0; --i) {
    const Eigen::Index rest = n - 1 - i;
    const Vector column = factor.col(i).tail(rest) / -factor(i, i);
    const Vector solved =
        inverse.bottomRightCorner(rest, rest).selfadjointView<Eigen::Lower>() *
        column;
    inverse.col(i).tail(rest) = solved;
    inverse(i, i) = 1 / (factor(i, i) * factor(i, i)) + column.dot(solved);
  }
  return inverse;
}

}  // namespace tune::internal
