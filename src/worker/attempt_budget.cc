// An attempt of a program that takes {tune.budget}. The program trains from
// nothing up to its budget, and ends. Each such run makes one result, with an
// empty checkpoint that marks its place. So the head sees a trial that saves,
// and to go on is to run the program again with more.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/text.h"
#include "model/result.h"
#include "worker/attempt.h"

namespace tune::internal {
namespace {

double NearestIterationBound(
    const google::protobuf::RepeatedPtrField<wire::Bound>& bounds,
    double nearest) {
  for (const wire::Bound& bound : bounds) {
    if (bound.key() == "training_iteration" && !bound.below())
      nearest = std::min(nearest, bound.value());
  }
  return nearest;
}

}  // namespace

std::optional<int64_t> Attempt::BeginRun() {
  if (!experiment_->takes_budget()) return std::nullopt;
  const double most = NearestIterationBound(counter_.stop(), 0x1p53);
  auto budget = static_cast<int64_t>(
      std::ceil(NearestIterationBound(ask_at_.bounds(), most)));
  const int64_t done = counter_.position().iteration();
  // After a crash, the scheduler may have to see that result once more.
  const bool has_repeated = run_ && run_->is_repeat;
  if (budget <= done && has_repeated) budget = std::llround(std::ceil(most));
  run_ = {.budget = std::max(budget, done), .is_repeat = budget <= done};
  return run_->budget;
}

void Attempt::AddToRun(std::optional<ConnectionId> connection,
                       const Json& metrics) {
  run_->values.update(metrics);
  stall_time_.Reset(now_);
  Reply(connection, fmt::format(R"({{"type":"continue","iteration":{}}})",
                                ++run_->reports));
}

void Attempt::EndRun() {
  if (run_->is_reported) {
    commands_.emplace_back(ReleaseProcess{});
    process_exit_.reset();
    return BeginProcess();
  }
  Json metrics = std::move(run_->values);
  // They are about the program's last step, not about the trial.
  for (const char* field : {"done", "time_this_iter_s"}) metrics.erase(field);
  const std::string& metric = experiment_->metric();
  Strings names;
  for (const auto& [name, value] : Flatten(metrics)) names.push_back(name);
  if (!metric.empty() && FindPath(metrics, metric) == nullptr &&
      !FieldOf(Result(), metric)) {
    return Fail(fmt::format(
        "its run with the budget {} never reported the metric {}; it reported "
        "{}",
        run_->budget, Quote(metric), names.empty() ? "nothing" : Join(names)));
  }
  metrics["training_iteration"] = run_->budget;
  run_->is_reported = true;
  OnReport(std::nullopt, {std::move(metrics), wire::Reported::FOLDER});
}

}  // namespace tune::internal
