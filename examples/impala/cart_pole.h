// The pole-balancing task of Barto, Sutton and Anderson (1983). Each step earns
// 1, and an episode is cut off after 200.
#ifndef TUNE_EXAMPLES_IMPALA_CART_POLE_H_
#define TUNE_EXAMPLES_IMPALA_CART_POLE_H_

#include <array>
#include <cmath>
#include <random>

namespace impala {

class CartPole {
 public:
  // The cart's position and speed, then the pole's angle and its rate.
  using State = std::array<float, 4>;

  explicit CartPole(std::mt19937& random) {
    for (float& part : state_)
      part = std::uniform_real_distribution(-0.05F, 0.05F)(random);
  }

  // Action 0 pushes to the left, and 1 to the right.
  void Step(int action) {
    constexpr float kGravity = 9.8, kForce = 10, kSeconds = 0.02;
    constexpr float kMass = 1.1, kPoleMass = 0.1, kHalfLength = 0.5;
    auto& [position, speed, angle, rate] = state_;
    const float sine = std::sin(angle), cosine = std::cos(angle);
    const float push = ((action == 1 ? kForce : -kForce) +
                        kPoleMass * kHalfLength * rate * rate * sine) /
                       kMass;
    const float spin =
        (kGravity * sine - cosine * push) /
        (kHalfLength * (4.0F / 3 - kPoleMass * cosine * cosine / kMass));
    position += kSeconds * speed;
    speed +=
        kSeconds * (push - kPoleMass * kHalfLength * spin * cosine / kMass);
    angle += kSeconds * rate;
    rate += kSeconds * spin;
    ++steps_;
  }

  const State& state() const { return state_; }
  int steps() const { return steps_; }
  bool has_failed() const {
    constexpr float kTrackEnd = 2.4, kTwelveDegrees = 0.2094;
    return std::abs(state_[0]) > kTrackEnd ||
           std::abs(state_[2]) > kTwelveDegrees;
  }
  bool has_ended() const { return has_failed() || steps_ == 200; }

 private:
  State state_;
  int steps_ = 0;
};

}  // namespace impala

#endif  // TUNE_EXAMPLES_IMPALA_CART_POLE_H_
