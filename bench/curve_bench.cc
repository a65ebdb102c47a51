// Replays learning curves on the simulator, for bench/curves.py, which states
// the rules. For each seed it prints the best loss within each budget.
// Without a race, it times the decisions of the `auto` scheduler.
// Usage: curve_bench [RACE_JSON]
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <ctime>
#include <fstream>
#include <limits>
#include <map>
#include <sstream>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "base/random.h"
#include "simulator/lib/simulation.h"

namespace tune::internal::sim {
namespace {

constexpr double kStartCost = 0.01;  // In trainings.
constexpr double kSecondsPerTraining = 20;

using Table = std::vector<std::vector<double>>;

// Gives each trial the nearest row that no other has had.
class Rows {
 public:
  Rows(const Json& scales, const Table& points)
      : scales_(scales), points_(points), used_(points.size()) {}

  size_t Of(TrialId trial, const Config& config) {
    const auto [found, is_new] = rows_.try_emplace(trial);
    if (is_new) used_[found->second = Nearest(config)] = true;
    return found->second;
  }

 private:
  size_t Nearest(const Config& config) const {
    std::vector<double> distances(points_.size());
    for (size_t axis = 0; axis < scales_.size(); ++axis) {
      const Json& scale = scales_[axis];
      const auto warp = [&](double value) {
        return scale["log"].get<bool>() ? std::log(value) : value;
      };
      const double place = (warp(config.at(scale["name"].get<std::string>())) -
                            warp(scale["low"])) /
                           (warp(scale["high"]) - warp(scale["low"]));
      const bool ordered = scale["ordered"];
      for (size_t row = 0; row < points_.size(); ++row) {
        const double gap = points_[row][axis] - place;
        distances[row] += ordered || gap == 0 ? gap * gap : 1;
      }
    }
    size_t nearest = 0;
    for (size_t row = 0; row < points_.size(); ++row) {
      if (std::pair<bool, double>(used_[row], distances[row]) <
          std::pair<bool, double>(used_[nearest], distances[nearest]))
        nearest = row;
    }
    return nearest;
  }

  const Json& scales_;
  const Table& points_;
  std::vector<bool> used_;
  std::map<TrialId, size_t> rows_;
};

std::vector<double> Race(const Json& race, const Table& points,
                         const Table& curves, uint64_t seed) {
  const double length = race["length"];
  const bool saves = race["saves"];
  Rows rows(race["scales"], points);
  std::map<TrialId, int> attempts;
  Experiment experiment{[&](Step& step) {
    const std::vector<double>& curve = curves[rows.Of(step.trial, step.config)];
    step.metrics["loss"] = curve.empty() ? NAN : curve[step.iteration - 1];
    step.metrics["done"] = step.iteration >= std::ssize(curve);
    const bool starts =
        std::exchange(attempts[step.trial], step.attempt) != step.attempt;
    step.seconds =
        kSecondsPerTraining * (1 / length + (starts ? kStartCost : 0));
    if (!saves) step.offer = SaveOffer::kNever;
  }};
  experiment.rules.study = {"loss", Mode::kMin, seed};
  experiment.config = race["config"];
  experiment.searcher = race["searcher"];
  experiment.scheduler = race["scheduler"];
  Simulation simulation;
  simulation.AddNode({{"cpu", race["slots"]}});
  simulation.Add(std::move(experiment));

  const std::vector<double> budgets = race["budgets"];
  const double lowest = race["lowest"];
  std::vector<double> best(budgets.size(),
                           std::numeric_limits<double>::infinity());
  double cost = 0;
  size_t counted = 0;
  simulation.RunUntil([&] {
    for (; counted < simulation.record().size(); ++counted) {
      const Entry& entry = simulation.record()[counted];
      if (std::holds_alternative<AttemptStarted>(entry))
        cost += kStartCost * length;
      const auto* result = std::get_if<Result>(&entry);
      if (result == nullptr) continue;
      ++cost;
      for (size_t i = 0; i < budgets.size(); ++i) {
        if (cost <= budgets[i] * length)
          best[i] = std::min(best[i], result->objective.value_or(NAN));
      }
    }
    return cost >= budgets.back() * length || best.back() <= lowest;
  });
  return best;
}

// Each event of the simulator holds at most one decision, with its refit.
void TimeDecisions() {
  constexpr int kAxes = 10;
  Experiment experiment = MakeExperiment(1200, 81, [](Step& step) {
    double score = -1 / static_cast<double>(step.iteration);
    for (const Json& value : step.config)
      score -= std::pow(value.get<double>() - 0.3, 2);
    Random noise(DeriveSeed(step.trial, step.iteration));
    step.metrics["score"] = score + 0.1 * noise.Normal();
  });
  for (int axis = 0; axis < kAxes; ++axis)
    experiment.config[fmt::format("x{}", axis)] = {{"uniform", {0, 1}}};
  experiment.searcher = experiment.scheduler = "auto";
  Simulation simulation;
  simulation.AddNode({{"cpu", 8}});
  simulation.Add(std::move(experiment));
  simulation.RunUntil([&] { return simulation.trials().size() >= 900; });
  std::clock_t last = std::clock();
  std::clock_t longest = 0;
  simulation.RunUntil([&] {
    const std::clock_t now = std::clock();
    longest = std::max(longest, now - std::exchange(last, now));
    return simulation.trials().size() >= 1200;
  });
  fmt::print("{:.0f} ms\n",
             1e3 * static_cast<double>(longest) / CLOCKS_PER_SEC);
}

}  // namespace
}  // namespace tune::internal::sim

int main(int argc, char** argv) {
  using tune::internal::sim::Table;
  if (argc == 1) {
    tune::internal::sim::TimeDecisions();
    return 0;
  }
  std::stringstream text;
  text << std::ifstream(argv[1]).rdbuf();
  const auto race = tune::internal::Parse(text.str());
  const Table points = race["points"];
  const Table curves = race["curves"];
  for (const uint64_t seed : race["seeds"]) {
    for (const double loss :
         tune::internal::sim::Race(race, points, curves, seed))
      fmt::print("{} ", loss);
    fmt::print("\n");
  }
}
