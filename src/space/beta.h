#ifndef TUNE_SPACE_BETA_H_
#define TUNE_SPACE_BETA_H_

namespace tune::internal {

// The beta distribution on [0, 1]. Immutable, so threads may share it.
class Beta {
 public:
  // Both are above 0.
  Beta(double a, double b);

  double a() const { return a_; }
  double b() const { return b_; }

  // The share of draws below `x`, and its inverse.
  double Cdf(double x) const;
  double Quantile(double share) const;

 private:
  double a_;
  double b_;
  double log_beta_;  // Of the beta function at (a, b).
};

}  // namespace tune::internal

#endif  // TUNE_SPACE_BETA_H_
