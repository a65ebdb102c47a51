#include "analysis/importance.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "base/text.h"
#include "model/ranking.h"

namespace tune::internal {
namespace {

// One trial's value of one parameter.
struct Observation {
  const Json* value;
  double top;  // From 0 to 1.
};

// The top is a tenth of the trials, and up to a third of a few. Trials that
// tie at its edge share the places that are left.
std::vector<double> TopMembership(const std::vector<ScoredConfig>& trials) {
  const size_t count = trials.size();
  const size_t places =
      std::max({count / 10, std::min<size_t>(10, count / 3), size_t{1}});
  std::vector<double> scores;
  scores.reserve(count);
  for (const ScoredConfig& trial : trials) scores.push_back(trial.score);
  std::ranges::sort(scores, std::greater());
  const double edge = scores[places - 1];
  const auto ties = std::ranges::equal_range(scores, edge, std::greater());
  const double share =
      static_cast<double>(places - (ties.begin() - scores.begin())) /
      static_cast<double>(ties.size());
  for (size_t i = 0; i < count; ++i) {
    const double score = trials[i].score;
    scores[i] = score == edge ? share : (score > edge ? 1 : 0);
  }
  return scores;
}

// The sum of squares between the histogram's bins, less what chance gives.
// `sorted` is by value. Numbers share bins; any other value has its own.
double Divergence(const std::vector<Observation>& sorted) {
  const auto count = static_cast<double>(sorted.size());
  const double bin_size = count / (std::ceil(std::cbrt(count)) + 1);
  double mean = 0;
  for (const Observation& one : sorted) mean += one.top / count;
  double total = 0;
  double between = 0;
  double bins = 0;
  double size = 0;
  double excess = 0;
  for (size_t i = 0; i < sorted.size(); ++i) {
    total += std::pow(sorted[i].top - mean, 2);
    excess += sorted[i].top - mean;
    ++size;
    if (i + 1 < sorted.size()) {
      const Json& value = *sorted[i].value;
      const Json& next = *sorted[i + 1].value;
      if (value == next ||
          (value.is_number() && next.is_number() && size < bin_size))
        continue;
    }
    between += excess * excess / size;
    ++bins;
    size = excess = 0;
  }
  constexpr double kRoundingError = 1e-9;
  if (bins == count || between < kRoundingError) return 0;
  return std::max(0.0,
                  between - (bins - 1) * (total - between) / (count - bins));
}

}  // namespace

std::vector<Importance> WeighParameters(
    const std::vector<ScoredConfig>& trials) {
  if (trials.empty()) return {};
  const std::vector<double> top = TopMembership(trials);
  std::map<std::string, std::vector<Observation>> columns;
  for (size_t i = 0; i < trials.size(); ++i) {
    for (const auto& [name, value] : Flatten(*trials[i].config))
      columns[name].push_back({value, top[i]});
  }
  std::vector<Importance> weights;
  double sum = 0;
  for (auto& [name, column] : columns) {
    std::ranges::sort(column, [](const Observation& a, const Observation& b) {
      return *a.value < *b.value;
    });
    if (*column.front().value == *column.back().value) continue;
    weights.push_back({name, Divergence(column)});
    sum += weights.back().share;
  }
  for (Importance& weight : weights) weight.share /= sum > 0 ? sum : 1;
  std::ranges::stable_sort(weights, std::greater(), &Importance::share);
  return weights;
}

std::vector<Importance> FindImportance(RecordReader& reader) {
  const Study study = reader.ReadStudy();
  std::vector<ScoredConfig> trials;
  reader.ReadTrials([&](TrialSummary&& trial) {
    const RankKey key = RankKey::Of(study, trial);
    if (trial.status != TrialStatus::kError && !key.unscored &&
        !key.is_further_repeat)
      trials.push_back({trial.config, -key.loss});
  });
  if (trials.size() < kFewestForImportance) {
    throw NotFoundError(fmt::format(
        "importance needs {} trials with a value of the metric, and this "
        "experiment has {}",
        kFewestForImportance, trials.size()));
  }
  return WeighParameters(trials);
}

}  // namespace tune::internal
