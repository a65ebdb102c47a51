#include "analysis/edges.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <optional>
#include <string>
#include <utility>

#include "base/text.h"
#include "space/foreign.h"
#include "space/stored.h"

namespace tune::internal {
namespace {

// A numeric parameter with two ends, and where the trials lie between them.
struct BoundedParameter {
  std::string path;
  double low = 0;
  double high = 0;
  bool is_log = false;
  bool is_whole = false;
  double value_count = 0;  // 0 if it is continuous.
  // From 0 at the lower end to 1 at the upper, for each trial that has the
  // parameter, the best first.
  std::vector<double> places = {};
  size_t leaders = 0;  // How many of the best trials in a row have it.
};

std::optional<BoundedParameter> BoundsOf(const ParameterValue& given) {
  BoundedParameter parameter{given.path};
  if (const auto& range = given.node.number) {
    parameter.low = Tidy(range->low());
    parameter.high = Tidy(range->high());
    parameter.is_log = range->is_log();
    parameter.value_count = static_cast<double>(range->size());
  } else if (const auto options = NumericOptions(given.node);
             !options.empty()) {
    parameter.low = std::ranges::min(options);
    parameter.high = std::ranges::max(options);
    parameter.is_log = parameter.low > 0 && parameter.high >= 8 * parameter.low;
    parameter.value_count = static_cast<double>(options.size());
  }
  parameter.is_whole = given.value.is_number_integer();
  // Of two values, each is an end.
  if (!(parameter.low < parameter.high) || std::isinf(parameter.high) ||
      parameter.value_count == 2)
    return std::nullopt;
  return parameter;
}

// A value beyond an end counts as that end.
double PlaceOf(const BoundedParameter& parameter, double value) {
  const auto scaled = [&](double x) {
    return parameter.is_log ? std::log(x) : x / 2;
  };
  return (scaled(std::clamp(value, parameter.low, parameter.high)) -
          scaled(parameter.low)) /
         (scaled(parameter.high) - scaled(parameter.low));
}

// `gaps` are the distances of all trials from one end, the best first. The
// first `best` crowd it if they lie in the quarter of the range that is next to
// it, unless they have gathered around a value that is clearly short of it.
bool CrowdEnd(const std::vector<double>& gaps, size_t best) {
  constexpr double kOuterShare = 0.25;
  constexpr double kAtEnd = 0.02;
  const auto [nearest, furthest] = std::minmax_element(
      gaps.begin(), gaps.begin() + static_cast<ptrdiff_t>(best));
  if (*furthest > kOuterShare) return false;
  return *nearest <= std::max(kAtEnd, (*furthest - *nearest) / 2) ||
         *nearest == std::ranges::min(gaps);
}

// Twice as wide, but a logarithmic range by no more than a factor of 10. One
// that does not reach 0 is not taken across it.
std::string WiderRange(const BoundedParameter& parameter, bool upwards) {
  const double end = upwards ? parameter.high : parameter.low;
  const double other = upwards ? parameter.low : parameter.high;
  double wider = parameter.is_log ? end * std::clamp(end / other, 0.1, 10.0)
                                  : 2 * end - other;
  if (end != 0 && wider / end <= 0) wider = end / 10;
  if (parameter.is_whole)
    wider = upwards ? std::ceil(wider) : std::floor(wider);
  return fmt::format("{} to {}", FormatNumber(Tidy(std::min(wider, other), 6)),
                     FormatNumber(Tidy(std::max(wider, other), 6)));
}

}  // namespace

std::vector<CrowdedEdge> FindCrowdedEdges(const Space& space,
                                          std::vector<RankedConfig> trials) {
  std::erase_if(trials, [](const auto& trial) {
    return trial.rank.unscored || trial.rank.is_further_repeat;
  });
  constexpr size_t kFewestTrials = 8;
  if (trials.size() < kFewestTrials) return {};
  std::ranges::sort(trials, {}, &RankedConfig::rank);
  std::map<const Space*, std::optional<BoundedParameter>> parameters;
  for (size_t i = 0; i < trials.size(); ++i) {
    VisitParameters(space, *trials[i].config, [&](const ParameterValue& given) {
      if (!given.value.is_number()) return;
      const auto [found, is_new] = parameters.try_emplace(&given.node);
      auto& parameter = found->second;
      if (is_new) parameter = BoundsOf(given);
      if (!parameter) return;
      parameter->places.push_back(
          PlaceOf(*parameter, given.value.get<double>()));
      if (parameter->leaders == i) ++parameter->leaders;
    });
  }
  std::vector<CrowdedEdge> edges;
  for (auto& [node, parameter] : parameters) {
    if (!parameter) continue;
    // Among few values, it takes one more trial to rule out chance.
    const size_t best = std::clamp<size_t>(
        trials.size() / 8, parameter->value_count == 3 ? 4 : 3, 5);
    // The order of trials that tie says nothing.
    if (parameter->leaders < best ||
        trials[0].rank.loss == trials[trials.size() / 2].rank.loss)
      continue;
    std::vector<double>& gaps = parameter->places;
    for (const bool upwards : {false, true}) {
      if (upwards) {
        for (double& gap : gaps) gap = 1 - gap;
      }
      if (!CrowdEnd(gaps, best)) continue;
      const double end = upwards ? parameter->high : parameter->low;
      std::string hint = fmt::format(
          "{} is at the edge of its range: the best {} trials crowd its {} "
          "end, {}. If it can go further, try a wider range, such as {}; "
          "--amend (the option `amend` in Python and C++) keeps the results",
          parameter->path, best, upwards ? "upper" : "lower", FormatNumber(end),
          WiderRange(*parameter, upwards));
      edges.push_back({parameter->path, end, std::move(hint)});
    }
  }
  std::ranges::sort(edges, {}, &CrowdedEdge::hint);
  return edges;
}

std::vector<CrowdedEdge> FindCrowdedEdges(RecordReader& reader) {
  const Study study = reader.ReadStudy();
  const Json settings = reader.Note("settings");
  // A population's scheduler changes configs within ranges of its own.
  const bool evolves =
      Dump(settings.value("scheduler", Json()))
          .find("\"perturbation_interval\"") != std::string::npos;
  const std::optional<Space> space = StoredSpace(settings);
  if (!space || evolves || !study.further_objectives.empty()) return {};
  std::vector<RankedConfig> trials;
  reader.ReadTrials([&](TrialSummary&& trial) {
    trials.push_back({RankKey::Of(study, trial), std::move(trial.config)});
  });
  return FindCrowdedEdges(*space, std::move(trials));
}

Strings EdgeHints(RecordReader& reader) {
  Strings hints;
  for (const CrowdedEdge& edge : FindCrowdedEdges(reader))
    hints.push_back(edge.hint);
  return hints;
}

}  // namespace tune::internal
