// Runs searchers in this process and prints a line of JSON for each seed.
// search.py turns the lines into figures.
#include <algorithm>
#include <ctime>
#include <iostream>
#include <limits>

#include "base/error.h"
#include "base/text.h"
#include "problem.h"
#include "race.h"
#include "tune/searcher.h"

namespace tune::internal {
namespace {

constexpr const char* kUsage =
    "usage: search_bench run SEARCHER PROBLEM TRIALS FIRST_SEED SEEDS\n"
    "       search_bench scale SEARCHER PROBLEM FINISHED_TRIALS\n"
    "       search_bench race SEARCHER TASK SCHEDULER_JSON FIRST_SEED SEEDS\n";

double CpuSeconds() { return 1.0 * std::clock() / CLOCKS_PER_SEC; }

template <typename T>
T Must(absl::StatusOr<T> result) {
  if (!result.ok()) throw Error(result.status().ToString());
  return *std::move(result);
}

Json SettingsFor(const std::string& searcher, const Problem& problem,
                 int64_t seed) {
  return {{"config", problem.space},
          {"metric", "loss"},
          {"mode", "min"},
          {"searcher", searcher},
          {"seed", seed}};
}

// Returns the trial's loss.
double RunTrial(Advisor& advisor, const Problem& problem) {
  const Advisor::Suggestion next = Must(advisor.Ask());
  const double loss = problem.loss(next.config);
  const absl::Status told = advisor.Tell(next.trial, {{"loss", loss}});
  if (!told.ok()) throw Error(told.ToString());
  return loss;
}

// One trial at a time. For a table, also the best row's rank after each trial.
Json Search(const std::string& searcher, const Problem& problem, int trials,
            int64_t seed) {
  const double started = CpuSeconds();
  Json settings = SettingsFor(searcher, problem, seed);
  settings["num_samples"] = trials;
  Advisor advisor = Must(Advisor::Create(settings));
  double best = std::numeric_limits<double>::infinity();
  std::vector<int64_t> ranks;
  for (int i = 0; i < trials; ++i) {
    best = std::min(best, RunTrial(advisor, problem));
    if (problem.losses.empty()) continue;
    ranks.push_back(std::ranges::lower_bound(problem.losses, best) -
                    problem.losses.begin() + 1);
  }
  return {{"best", best}, {"ranks", ranks}, {"cpu_s", CpuSeconds() - started}};
}

// The mean cost of a trial that follows `finished` random ones.
Json CostAfter(const std::string& searcher, const Problem& problem,
               int finished) {
  constexpr int kTimedTrials = 96;
  Json settings = SettingsFor(searcher, problem, 0);
  settings["points_to_evaluate"] = Json::array_t(finished, Json::object());
  Advisor advisor = Must(Advisor::Create(settings));
  for (int i = 0; i < finished; ++i) RunTrial(advisor, problem);
  const double started = CpuSeconds();
  for (int i = 0; i < kTimedTrials; ++i) RunTrial(advisor, problem);
  return {{"cpu_s", (CpuSeconds() - started) / kTimedTrials}};
}

int Main(const Strings& words) {
  if (words.size() == 4 && words[0] == "scale") {
    std::cout << CostAfter(words[1], MakeProblem(words[2]), std::stoi(words[3]))
              << '\n';
    return 0;
  }
  if (words.size() != 6 || (words[0] != "run" && words[0] != "race")) {
    std::cerr << kUsage;
    return 2;
  }
  const Problem problem = MakeProblem(words[2]);
  for (int i = 0; i < std::stoi(words[5]); ++i) {
    const int seed = std::stoi(words[4]) + i;
    if (words[0] == "run") {
      std::cout << Search(words[1], problem, std::stoi(words[3]), seed) << '\n';
      continue;
    }
    const auto steps =
        StepsToTopThree(problem, words[1], Parse(words[3]), seed);
    std::cout << Json{{"steps", steps ? Json(*steps) : Json()}} << '\n';
  }
  return 0;
}

}  // namespace
}  // namespace tune::internal

int main(int argc, char** argv) {
  try {
    return tune::internal::Main({argv + 1, argv + argc});
  } catch (const std::exception& error) {
    std::cerr << "search_bench: " << error.what() << '\n';
    return 1;
  }
}
