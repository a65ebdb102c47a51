#include "schedule/catalog.h"

#include <algorithm>

#include "base/status.h"
#include "schedule/asha.h"
#include "schedule/hyperband.h"
#include "schedule/median.h"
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

SchedulerChoice ReadFifo(const Field& options,
                         const SchedulerSetting& /*setting*/) {
  options.AllowKeys({"type"});
  return {std::make_unique<Fifo>()};
}

struct Listing {
  const char* name;
  SchedulerChoice (*read)(const Field&, const SchedulerSetting&);
  bool ranks;
};

constexpr std::array kCatalog = {
    Listing{"fifo", ReadFifo, false},
    Listing{"asha", ReadAsha, true},
    Listing{"hyperband", ReadHyperBand, true},
    Listing{"median", ReadMedian, true},
    Listing{"pbt", ReadPbt, true},
    Listing{"pbt_replay", ReadPbtReplay, false},
    Listing{"pb2", ReadPb2, true},
    Listing{"resource_changing", ReadResourceChanging, false},
};

}  // namespace

const Strings& SchedulerNames() {
  static const Strings kNames = [] {
    Strings names;
    for (const Listing& listing : kCatalog) names.emplace_back(listing.name);
    return names;
  }();
  return kNames;
}

SchedulerChoice ReadScheduler(const Field& options,
                              const SchedulerSetting& setting) {
  const std::string type = options.Get("type").OneOf(SchedulerNames());
  const Listing& listing = *std::ranges::find(kCatalog, type, &Listing::name);
  if (listing.ranks && setting.study.metric.empty()) {
    options.Fail(
        type +
        " ranks trials, so the experiment needs a `metric` and a `mode`");
  }
  return listing.read(options, setting);
}

}  // namespace internal

absl::StatusOr<std::unique_ptr<Scheduler>> MakeScheduler(
    const nlohmann::json& options, const Study& study) {
  return internal::CatchAsStatus([&] {
    const nlohmann::json object = internal::WithType(options);
    return internal::ReadScheduler(internal::Field(object, "scheduler"),
                                   {study})
        .scheduler;
  });
}

}  // namespace tune
