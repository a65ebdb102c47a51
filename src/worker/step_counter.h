#ifndef TUNE_WORKER_STEP_COUNTER_H_
#define TUNE_WORKER_STEP_COUNTER_H_

#include <optional>

#include "json/json.h"
#include "model/scoring.h"
#include "wire.pb.h"

namespace tune::internal {

// Turns the metrics that an Attempt's trial reports into numbered results, and
// says of each whether it is the last, must wait for the head, or is due for a
// checkpoint. It reads no clock: `now` is the attempt's time.
class StepCounter {
 public:
  // `experiment` must outlive this.
  StepCounter(const wire::Experiment& experiment, const wire::Position& from);

  // For a restored trial: the best of its earlier results.
  void SetBest(const wire::Merit& best) {
    best_ = Merit{best.violation(), best.loss()};
  }

  using Bounds = google::protobuf::RepeatedPtrField<wire::Bound>;
  // The experiment's `stop`, which a head that adopts the attempt may change.
  const Bounds& stop() const { return stop_; }
  void set_stop(const Bounds& stop) { stop_ = stop; }

  // The trial is at work again.
  void StartStep(double now);

  // Fills all but `offer` and `saves`. Throws Error for metrics that are of no
  // use.
  wire::Reported Count(Json metrics, const wire::AskAt& ask_at, double now,
                       double wall_time);

  // Whether a checkpoint's period has passed since the last save.
  bool SaveIsDue() const { return save_due_; }
  // Whether no period is set, and the trial has gone long enough without a
  // save: 10 minutes, or so long that saves take at most 2% of the time.
  bool AutomaticSaveIsDue() const { return automatic_save_due_; }
  // Whether `scope` is "all", and the last result beat all before it.
  bool IsAtNewBest() const { return is_at_new_best_; }
  // The trial stops work to save. The save lasts until the next StartStep.
  void StartSave(double now) { save_started_ = now; }
  void OnSaved(double now);

  const wire::Position& position() const { return position_; }

 private:
  // Returns whether the result is a new best.
  bool UpdateBest(const wire::Reported& result);
  std::optional<double> Lookup(const std::string& key, const Json& metrics,
                               const wire::Reported& result) const;
  bool MeetsAny(const google::protobuf::RepeatedPtrField<wire::Bound>& bounds,
                const Json& metrics, const wire::Reported& result) const;

  const wire::Experiment& experiment_;
  Bounds stop_;
  const wire::Position from_;
  wire::Position position_;
  double step_started_ = 0;
  std::optional<double> last_saved_;
  bool save_due_ = false;
  std::optional<double> save_started_;
  double save_cost_s_ = 0;    // Of the last save.
  double unsaved_since_ = 0;  // When work began again after it.
  bool automatic_save_due_ = false;
  Scoring scoring_;
  std::optional<Merit> best_;
  bool is_at_new_best_ = false;
};

}  // namespace tune::internal

#endif  // TUNE_WORKER_STEP_COUNTER_H_
