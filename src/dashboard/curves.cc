// Learning curves, thinned.
#include <map>
#include <string>
#include <utility>

#include "base/text.h"
#include "dashboard/parts.h"
#include "model/pareto.h"

namespace tune::internal {
namespace {

constexpr size_t kCurveBytes = 2'500'000;
constexpr size_t kMostCurveMetrics = 12;
// The first trials get finer curves, and of every metric. The others get the
// first objective only, so that any selection has curves to show.
constexpr size_t kMostDetailedTrials = 200;
constexpr size_t kDetailedBytes = 1'300'000;
constexpr size_t kFinePoints = 256;
constexpr size_t kCoarsePoints = 32;

// Keeps evenly spaced points of a series, and its last.
class CurveSampler {
 public:
  explicit CurveSampler(size_t most_points) : most_points_(most_points) {}

  void Add(int64_t step, double value) {
    last_ = {step, value};
    if (count_++ % stride_ != 0) return;
    points_.push_back(last_);
    if (points_.size() < most_points_) return;
    for (size_t i = 0; 2 * i < points_.size(); ++i) points_[i] = points_[2 * i];
    points_.resize((points_.size() + 1) / 2);
    stride_ *= 2;
  }

  bool is_thinned() const { return stride_ > 1; }

  // Steps and values in turn.
  Json Points() {
    if (points_.back().first != last_.first) points_.push_back(last_);
    Json points = Json::array();
    for (const auto& [step, value] : points_) {
      points.push_back(step);
      points.push_back(Tidy(value, 6));
    }
    return points;
  }

 private:
  size_t most_points_;
  std::vector<std::pair<int64_t, double>> points_;
  std::pair<int64_t, double> last_;
  int64_t count_ = 0;
  int64_t stride_ = 1;
};

std::map<std::string, CurveSampler> SampleCurves(const RankedRecord& record,
                                                 TrialId trial, bool detailed) {
  std::map<std::string, CurveSampler> samplers;
  record.reader.ReadHistory(trial, [&](const Result& result) {
    const auto add = [&](const std::string& name, double value) {
      samplers.try_emplace(name, detailed ? kFinePoints : kCoarsePoints)
          .first->second.Add(result.sequence, value);
    };
    if (result.objective) add(record.study.metric, *result.objective);
    if (!detailed) return;
    const Json metrics = result.metrics();
    for (const auto& [name, value] : Flatten(metrics)) {
      if (value->is_number() && name != record.study.metric) add(name, *value);
    }
  });
  return samplers;
}

}  // namespace

void AddCurves(const RankedRecord& record, const std::vector<TrialId>& trials,
               Json& data) {
  Json curves = Json::object();
  for (const Objective& objective : ObjectivesOf(record.study))
    curves[objective.metric] = Json::object();
  Json& thinned = data["thinned"];
  size_t bytes = 0;
  for (size_t i = 0; i < trials.size(); ++i) {
    if (bytes > kCurveBytes) {
      thinned["curves"] = i;
      break;
    }
    const bool detailed = i < kMostDetailedTrials && bytes < kDetailedBytes;
    if (!detailed) thinned.emplace("detailed_curves", i);
    for (auto& [name, sampler] : SampleCurves(record, trials[i], detailed)) {
      if (!curves.contains(name) && curves.size() >= kMostCurveMetrics) {
        thinned["metrics"] = kMostCurveMetrics;
        continue;
      }
      if (sampler.is_thinned()) thinned["points"] = kFinePoints;
      Json& curve = curves[name][std::to_string(trials[i])];
      curve = sampler.Points();
      bytes += Dump(curve).size();
    }
  }
  data["curves"] = std::move(curves);
}

}  // namespace tune::internal
