#ifndef TUNE_EXAMPLES_IMPALA_NETWORK_H_
#define TUNE_EXAMPLES_IMPALA_NETWORK_H_

#include <Eigen/Core>
#include <random>

#include "cart_pole.h"

namespace impala {

// From a state to one number, through a layer of tanh units. Trained by
// RMSProp. It is plain data, so it can be saved as it is.
class Network {
 public:
  // A row for each unit: its four weights, its bias, and its output's weight.
  using Weights = Eigen::Array<float, 32, 6>;

  explicit Network(std::mt19937& random) {
    for (float& weight : weights_.leftCols<5>().reshaped())
      weight = std::normal_distribution<float>()(random);
  }

  Weights& weights() { return weights_; }

  float operator()(const CartPole::State& state) const {
    return (Units(state) * weights_.col(5)).sum();
  }

  // Adds `factor` times the output's gradient to the next update.
  void Accumulate(const CartPole::State& state, float factor) {
    const Column units = Units(state);
    const Column inner = factor * weights_.col(5) * (1 - units.square());
    for (int i = 0; i < 4; ++i) ascent_.col(i) += inner * state[i];
    ascent_.col(4) += inner;
    ascent_.col(5) += factor * units;
  }

  void Update(float learning_rate) {
    mean_square_ = 0.99F * mean_square_ + 0.01F * ascent_.square();
    weights_ += learning_rate * ascent_ / (mean_square_ + 1).sqrt();
    ascent_.setZero();
  }

 private:
  using Column = Eigen::Array<float, 32, 1>;

  Column Units(const CartPole::State& state) const {
    Column sums = weights_.col(4);
    for (int i = 0; i < 4; ++i) sums += weights_.col(i) * state[i];
    return sums.tanh();
  }

  Weights weights_ = Weights::Zero();
  Weights ascent_ = Weights::Zero();
  Weights mean_square_ = Weights::Zero();
};

}  // namespace impala

#endif  // TUNE_EXAMPLES_IMPALA_NETWORK_H_
