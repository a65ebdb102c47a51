#include "worker/lease.h"

#include <algorithm>

namespace tune::internal {

void Lease::Renew(double since, double now) {
  has_lapsed_ |= now >= renewed_at_ + term_s_;
  if (!has_lapsed_) renewed_at_ = std::max(renewed_at_, since);
}

void Lease::OnHeard(double since, double now) {
  heard_at_ = now;
  head_is_gone_ = false;
  Renew(since, now);
}

void Lease::OnRefused(double since, double now) {
  head_is_gone_ = true;
  Renew(since, now);
}

bool Lease::TakeQuestion(double now) {
  if (!has_lapsed_ || asked_at_) return false;
  asked_at_ = now;
  return true;
}

// The answer may have been long on its way, so it counts from the question.
void Lease::OnConfirmed() {
  if (!asked_at_) return;
  renewed_at_ = *asked_at_;
  has_lapsed_ = false;
  asked_at_.reset();
}

Lease::State Lease::Check(double now) {
  has_lapsed_ |= now >= renewed_at_ + term_s_;
  // A short `outlive_s` does not make a broken link any worse.
  if (SilenceAt(now) >= outlive_s_ && (head_is_gone_ || IsPastTimeout(now)))
    return State::kExpired;
  return has_lapsed_ ? State::kLapsed : State::kValid;
}

}  // namespace tune::internal
