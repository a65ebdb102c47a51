#ifndef TUNE_GP_ADDITIVE_KERNEL_H_
#define TUNE_GP_ADDITIVE_KERNEL_H_

#include "gp/kernel.h"

namespace tune::internal {

// For the most part a sum of one function of each coordinate, which a few noisy
// values suffice to learn (Duvenaud et al., 2011). The rest is a MaternKernel,
// for interactions. It has that kernel's parameters: a coordinate's share of
// the sum is the inverse square of its length scale.
class AdditiveKernel : public MaternKernel {
 public:
  using MaternKernel::MaternKernel;

  Vector Covariances(const Vector& parameters, const Rows& points,
                     const Vector& x) const override;
  Vector Gradient(const Vector& parameters, const Rows& points, const Vector& x,
                  const Vector& weights) const override;
};

}  // namespace tune::internal

#endif  // TUNE_GP_ADDITIVE_KERNEL_H_
