// Eigen's heavy routines, compiled once and with optimisation.
#ifndef TUNE_GP_CHOLESKY_H_
#define TUNE_GP_CHOLESKY_H_

#include "gp/kernel.h"

namespace tune::internal {

// Replaces the lower triangle of a covariance by its Cholesky factor. False if
// it is not positive definite.
bool FactoriseInPlace(Matrix& covariance);

// factor \ right, for a lower triangular factor.
Vector Whiten(const Matrix& factor, Vector right);
Matrix WhitenColumns(const Matrix& factor, Matrix right);

// The lower triangle of (factor factor')^-1.
Matrix InverseFrom(const Matrix& factor);

}  // namespace tune::internal

#endif  // TUNE_GP_CHOLESKY_H_
