// Schedulers decide which trials go on, stop, pause or copy one another.
#ifndef TUNE_SCHEDULER_H_
#define TUNE_SCHEDULER_H_

#include <functional>
#include <limits>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "tune/fact.h"

namespace tune {
namespace internal {
class Allocations;
}  // namespace internal

// Why a scheduler is asked.
struct Occasion {
  // The result, already observed, that its trial awaits an answer to. Null when
  // a slot is free and no trial is queued: unless the scheduler resumes one, a
  // new trial takes the slot.
  const Result* result = nullptr;
  // Trials remain to be created.
  bool more_trials = false;
  // A trial that is queued, or yet to be created, could use a slot.
  bool others_waiting = false;
  // For the built-in schedulers. One that wraps another passes it on.
  const internal::Allocations* allocations = nullptr;
};

// Decide is not asked about a trial's results until `key` reaches `value`.
struct Horizon {
  std::string key = "training_iteration";
  double value = std::numeric_limits<double>::infinity();
};

// Called on the head's thread, so it must be quick. An exception ends the run,
// which stays resumable.
class Scheduler {
 public:
  virtual ~Scheduler() = default;

  virtual void Observe(const Fact& fact) = 0;

  // The actions are carried out in order, and come back as facts.
  virtual std::vector<Action> Decide(const Occasion& occasion) const = 0;

  // Without one, Decide gets every result, as a wrapper's own rule needs.
  virtual std::optional<Horizon> HorizonOf(TrialId /*trial*/) const {
    return std::nullopt;
  }
};

// `options` is the experiment's `scheduler` object.
using SchedulerFactory = std::function<std::unique_ptr<Scheduler>(
    const nlohmann::json& options, const Study& study)>;

// A trial's resources are shown in the long form of experiment.json:
// {"bundles": [{"cpu": 2, "gpu": 0.5}], "strategy": "pack"}.
struct LiveTrial {
  nlohmann::json resources;         // What it holds, or will when it next runs.
  std::optional<double> objective;  // The last that it reported.
};

// What the `resource_changing` scheduler shows its policy.
struct ResourceQuery {
  const Result& result;
  const nlohmann::json& cluster;  // All nodes together, such as {"cpu": 64}.
  const nlohmann::json& initial;  // What the result's trial began with.
  const std::map<TrialId, LiveTrial>& trials;  // Pending, running and paused.
};

// Gives the resources for the result's trial, in either form; nothing, or those
// that it has, leaves it running.
using ResourcePolicy =
    std::function<std::optional<nlohmann::json>(const ResourceQuery& query)>;

// Makes a built-in scheduler from a name, or an object as in experiment.json.
//
// In a SchedulerFactory, and with the study that it is given, the result
// behaves as if the settings named it: it knows `stop` and the space, with its
// constraints and formulas. If it is the only one made, its `max_t` bounds all
// trials and its mutations add keys to `config`. Anywhere else it knows only
// these arguments.
absl::StatusOr<std::unique_ptr<Scheduler>> MakeScheduler(
    const nlohmann::json& options, const Study& study);

}  // namespace tune

#endif  // TUNE_SCHEDULER_H_
