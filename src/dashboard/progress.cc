// The best value so far, against the training that had been spent on it.
#include <algorithm>
#include <cmath>
#include <map>
#include <utility>

#include "base/text.h"
#include "dashboard/parts.h"

namespace tune::internal {
namespace {

// A value of the metric, and when it became known.
struct KnownValue {
  double time = 0;
  RankKey key;
  double value = 0;
};

// What all trials together had trained at certain times. Steps that a restore
// has undone do not count.
class TrainingSpent {
 public:
  TrainingSpent(const RankedRecord& record, const std::vector<double>& times)
      : record_(record) {
    for (const double time : times) amounts_[time];
    amounts_[INFINITY];
    for (const TrialSummary& trial : record.trials) {
      record.reader.ReadHistory(trial.id, [&](const Result& result) {
        Amount& amount = amounts_.lower_bound(result.timestamp)->second;
        ++amount.steps;
        amount.seconds += result.time_this_iter_s;
        last_time_ = std::max(last_time_, result.timestamp);
      });
    }
    Amount sum;
    for (auto& [time, amount] : amounts_)
      amount = sum = {sum.steps + amount.steps, sum.seconds + amount.seconds};
  }

  // [steps, seconds of training, seconds since the start], for one of the
  // constructor's times, or for infinity.
  Json At(double time) const {
    const Amount& amount = amounts_.at(time);
    const double clock = std::isinf(time) ? last_time_ : time;
    return {amount.steps, Tidy(amount.seconds, 6),
            std::max(0.0, record_.SinceStart(clock))};
  }

 private:
  struct Amount {
    int64_t steps = 0;
    double seconds = 0;
  };

  const RankedRecord& record_;
  std::map<double, Amount> amounts_;
  double last_time_ = 0;
};

// One for each trial that has a value. A config's mean is known once its last
// repeat is.
std::vector<KnownValue> ValuesOfTrials(const RankedRecord& record) {
  const auto config_of = [&](TrialId id) {
    const auto& repeat = record.trials[id].repeat;
    return repeat ? repeat->first : id;
  };
  std::vector<double> times(record.trials.size());
  for (const TrialSummary& trial : record.trials) {
    double& time = times[config_of(trial.id)];
    if (const auto shown = record.ShownResult(trial.id))
      time = std::max(time, shown->timestamp);
  }
  std::vector<KnownValue> values;
  for (const RankKey& key : record.keys) {
    if (key.unscored) continue;
    values.push_back(
        {times[config_of(key.trial)], key, *ValueOf(record.trials[key.trial])});
  }
  return values;
}

// A population's trials all end together, so its progress lies within them.
std::vector<KnownValue> GainsWithinTrials(const RankedRecord& record) {
  std::vector<KnownValue> gains;
  for (const TrialSummary& trial : record.trials) {
    RankKey best{.unscored = true};
    record.reader.ReadHistory(trial.id, [&](const Result& result) {
      const RankKey key =
          RankKey::Of(record.study, trial.id, result.objective, std::nullopt);
      if (key.unscored || !(key < best)) return;
      best = key;
      gains.push_back({result.timestamp, key, *result.objective});
    });
  }
  return gains;
}

// Those that beat all before them. While any trial may win, one that may not
// sets no record.
std::vector<KnownValue> RecordsAmong(std::vector<KnownValue> values) {
  if (std::ranges::any_of(values, &RankKey::is_eligible, &KnownValue::key)) {
    std::erase_if(values,
                  [](const KnownValue& one) { return !one.key.is_eligible(); });
  }
  std::ranges::sort(values, {}, [](const KnownValue& one) {
    return std::pair(one.time, one.key);
  });
  std::vector<KnownValue> records;
  for (const KnownValue& one : values) {
    if (records.empty() || one.key < records.back().key) records.push_back(one);
  }
  constexpr size_t kMostRecords = 1000;
  const size_t stride = records.size() / kMostRecords + 1;
  std::vector<KnownValue> kept;
  for (size_t i = 0; i < records.size(); ++i) {
    if (i % stride == 0 || i + 1 == records.size()) kept.push_back(records[i]);
  }
  return kept;
}

}  // namespace

void AddProgress(const RankedRecord& record, Json& data) {
  const std::vector<KnownValue> of_trials = ValuesOfTrials(record);
  const std::vector<KnownValue> records = RecordsAmong(
      data.contains("exploits") ? GainsWithinTrials(record) : of_trials);
  std::vector<double> times;
  std::map<TrialId, double> times_of_trials;
  for (const KnownValue& one : of_trials) {
    times.push_back(one.time);
    times_of_trials[one.key.trial] = one.time;
  }
  for (const KnownValue& one : records) times.push_back(one.time);
  for (const Json& amendment : data["amendments"])
    times.push_back(amendment["time"].get<double>());
  const TrainingSpent spent(record, times);

  data["progress"] = {{"records", Json::array()},
                      {"spent", spent.At(INFINITY)}};
  for (const KnownValue& one : records) {
    data["progress"]["records"].push_back({{"trial", one.key.trial},
                                           {"value", one.value},
                                           {"spent", spent.At(one.time)}});
  }
  for (Json& amendment : data["amendments"])
    amendment["spent"] = spent.At(amendment["time"].get<double>());
  for (Json& row : data["rows"]) {
    const auto time = times_of_trials.find(row["id"].get<TrialId>());
    if (time != times_of_trials.end()) row["spent"] = spent.At(time->second);
  }
}

}  // namespace tune::internal
