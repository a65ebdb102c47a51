#include "schedule/catalog.h"

#include <array>

#include "base/status.h"
#include "model/study_host.h"
#include "schedule/asha.h"
#include "schedule/hyperband.h"
#include "schedule/median.h"
#include "schedule/options.h"
#include "schedule/pb2.h"
#include "schedule/pbt.h"
#include "schedule/pbt_replay.h"
#include "schedule/resource_changing.h"

namespace tune {
namespace internal {
namespace {

// Lets every trial run to its end.
class Fifo : public Scheduler {
 public:
  void Observe(const Fact& /*fact*/) override {}
  std::vector<Action> Decide(const Occasion& /*occasion*/) const override {
    return {};
  }
  std::optional<Horizon> HorizonOf(TrialId /*trial*/) const override {
    return Horizon();
  }
};

SchedulerChoice ReadFifo(const Field& /*options*/,
                         const SchedulerContext& /*context*/) {
  return {std::make_unique<Fifo>()};
}

SchedulerChoice ReadAuto(const Field& options,
                         const SchedulerContext& context) {
  if (!context.study.further_objectives.empty())
    options.Fail("auto takes one objective; asha takes several");
  SchedulerChoice choice = ReadFifo(options, context);
  const PolicyRules policy{ReadTimeAttr(options), ReadMaxT(options, context)};
  if (policy.max_t) choice.limit = Bound{policy.time_attr, *policy.max_t};
  choice.policy = policy;
  return choice;
}

SettingList AutoSchedulerSettings() { return {kTimeAttr, kMaxT}; }

// A built-in scheduler. `read` is given no key but those of `settings`.
struct SchedulerType {
  const char* name;
  SchedulerChoice (*read)(const Field&, const SchedulerContext&);
  bool needs_metric;
  SettingList (*settings)() = nullptr;
};

constexpr std::array kSchedulers = {
    SchedulerType{"fifo", ReadFifo, false},
    SchedulerType{"auto", ReadAuto, true, AutoSchedulerSettings},
    SchedulerType{"asha", ReadAsha, true, AshaSettings},
    SchedulerType{"hyperband", ReadHyperBand, true, HyperBandSettings},
    SchedulerType{"median", ReadMedian, true, MedianSettings},
    SchedulerType{"pbt", ReadPbt, true, PbtSettings},
    SchedulerType{"pbt_replay", ReadPbtReplay, false, PbtReplaySettings},
    SchedulerType{"pb2", ReadPb2, true, Pb2Settings},
    SchedulerType{"resource_changing", ReadResourceChanging, false,
                  ResourceChangingSettings},
};

}  // namespace

SettingList ScheduleSettings() {
  return {
      {.name = "scheduler",
       .type = takes::NameOrChoice(SchedulerVariants),
       .help = "What stops, pauses, clones or resizes trials. Default: fifo.",
       .on_rerun = OnRerun::kFixed,
       .amendable = true}};
}

Variants SchedulerVariants() { return VariantsOf(kSchedulers); }

SchedulerChoice ReadScheduler(const Field& options,
                              const SchedulerContext& context) {
  const SchedulerType& type =
      kSchedulers[ReadVariant(options, SchedulerVariants())];
  if (type.needs_metric && context.study.metric.empty()) {
    options.Fail(
        std::string(type.name) +
        " ranks trials, so the experiment needs a `metric` and a `mode`");
  }
  return type.read(options, context);
}

SchedulerChoice ReadSchedulerToWrap(const Json& options,
                                    const SchedulerContext& context) {
  const Json object = WithType(options);
  const Field field(object, "scheduler");
  SchedulerChoice choice = ReadScheduler(field, context);
  if (choice.policy) {
    field.Fail(
        "auto decides together with the searcher, so only an experiment's "
        "`scheduler` can name it");
  }
  return choice;
}

}  // namespace internal

absl::StatusOr<std::unique_ptr<Scheduler>> MakeScheduler(
    const nlohmann::json& options, const Study& study) {
  if (const auto host = study.host.lock(); host && host->make_scheduler)
    return host->make_scheduler(options, study);
  return internal::CatchAsStatus([&] {
    return internal::ReadSchedulerToWrap(options, {study}).scheduler;
  });
}

}  // namespace tune
