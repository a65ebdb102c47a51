#ifndef TUNE_WORKER_LEASE_H_
#define TUNE_WORKER_LEASE_H_

#include <optional>

namespace tune::internal {

// The share of the cluster's time-out within which a worker stops its trials,
// so that they have stopped before a head starts them elsewhere.
inline constexpr double kShareOfTimeout = 0.7;

// Says whether the trials of a worker that outlives its head may run.
//
// A head moves a worker's trials no sooner than the time-out after it last
// heard the worker, or after its own start. So they may run for a while after
// any moment at which the head was in touch, or at which there was no head.
// Once that while has passed with neither, a head may have moved them and gone
// again, and only a head's word lets them run on.
//
// It reads no clock; times are seconds on any steady one. Not thread-safe.
class Lease {
 public:
  enum class State {
    kValid,
    kLapsed,   // Trials must be frozen.
    kExpired,  // Trials must be ended.
  };

  Lease(double timeout_s, double outlive_s, double now)
      : term_s_(kShareOfTimeout * timeout_s),
        outlive_s_(outlive_s),
        renewed_at_(now),
        heard_at_(now) {}

  double outlive_s() const { return outlive_s_; }
  void set_outlive_s(double outlive_s) { outlive_s_ = outlive_s; }

  // Something has come from a head, at `since` or later.
  void OnHeard(double since, double now);
  // No head for its trials was at the address, at `since` or later.
  void OnRefused(double since, double now);

  // Whether to ask the head now if this is still one of its nodes.
  bool TakeQuestion(double now);
  // It has said so.
  void OnConfirmed();
  // The head that was asked is gone.
  void ForgetQuestion() { asked_at_.reset(); }

  State Check(double now);
  bool knows_head_is_gone() const { return head_is_gone_; }
  double SilenceAt(double now) const { return now - heard_at_; }
  // Whether a worker that does not outlive its head would have given up.
  bool IsPastTimeout(double now) const { return SilenceAt(now) >= term_s_; }

 private:
  void Renew(double since, double now);

  double term_s_;
  double outlive_s_;
  double renewed_at_;
  double heard_at_;
  bool has_lapsed_ = false;
  bool head_is_gone_ = false;
  std::optional<double> asked_at_;
};

}  // namespace tune::internal

#endif  // TUNE_WORKER_LEASE_H_
