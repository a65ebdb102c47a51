// Runs searchers in this process and prints a line of JSON for each seed.
// search.py turns the lines into figures.
#include <algorithm>
#include <ctime>
#include <iostream>
#include <limits>

#include "base/error.h"
#include "base/random.h"
#include "base/text.h"
#include "os/private_dir.h"
#include "problem.h"
#include "race.h"
#include "search/source_trial.h"
#include "tune/searcher.h"

namespace tune::internal {
namespace {

constexpr const char* kUsage =
    "usage: search_bench run SEARCHER PROBLEM TRIALS FIRST_SEED SEEDS\n"
    "       search_bench warm SOURCE_PROBLEM PROBLEM FIRST_SEED SEEDS\n"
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

SourceTrial RunTrial(Advisor& advisor, const Problem& problem) {
  const Advisor::Suggestion next = Must(advisor.Ask());
  const double loss = problem.loss(next.config);
  const absl::Status told = advisor.Tell(next.trial, {{"loss", loss}});
  if (!told.ok()) throw Error(told.ToString());
  return {next.config, {loss}};
}

// One trial at a time.
SourceTrials RunTrials(Json settings, const Problem& problem, int count) {
  settings["num_samples"] = count;
  Advisor advisor = Must(Advisor::Create(settings));
  SourceTrials trials;
  trials.reserve(count);
  for (int i = 0; i < count; ++i) trials.push_back(RunTrial(advisor, problem));
  return trials;
}

// The best loss. For a table, also the best row's rank after each trial.
Json Summarise(const SourceTrials& trials, const Problem& problem) {
  double best = std::numeric_limits<double>::infinity();
  std::vector<int64_t> ranks;
  for (const SourceTrial& trial : trials) {
    best = std::min(best, trial.losses[0]);
    if (problem.losses.empty()) continue;
    ranks.push_back(std::ranges::lower_bound(problem.losses, best) -
                    problem.losses.begin() + 1);
  }
  return {{"best", best}, {"ranks", ranks}};
}

Json Search(const std::string& searcher, const Problem& problem, int trials,
            int64_t seed) {
  const double started = CpuSeconds();
  Json summary = Summarise(
      RunTrials(SettingsFor(searcher, problem, seed), problem, trials),
      problem);
  summary["cpu_s"] = CpuSeconds() - started;
  return summary;
}

// As a CSV file, with each loss multiplied by `sign`.
std::string AsCsv(const SourceTrials& trials, double sign) {
  std::string csv;
  for (const auto& [name, value] : trials[0].config.items()) csv += name + ',';
  csv += "loss\n";
  for (const SourceTrial& trial : trials) {
    for (const Json& value : trial.config) csv += Dump(value) + ',';
    csv += Dump(sign * trial.losses[0]) + '\n';
  }
  return csv;
}

// Makes a table's trials less like its sibling's: the values of every third
// parameter are rotated, so what was good there is not.
SourceTrials Displaced(SourceTrials trials, const Json& space, int64_t seed) {
  int64_t place = seed;
  for (const auto& [name, form] : space.items()) {
    if (++place % 3 != 0) continue;
    const size_t size = form.front().size();
    const size_t shift = 1 + DeriveSeed(seed, name) % (size - 1);
    for (SourceTrial& trial : trials)
      trial.config[name] = (trial.config[name].get<size_t>() + shift) % size;
  }
  return trials;
}

// Searches of a table from a cold start, and from 100 trials of another table
// with the same parameters: as they are, displaced, and with the losses
// reversed.
Json WarmSearches(const Problem& sibling, const Problem& problem,
                  int64_t seed) {
  constexpr int64_t kOtherSeeds = 1'000'000;
  const SourceTrials source =
      RunTrials(SettingsFor("auto", sibling, seed + kOtherSeeds), sibling, 100);
  const PrivateDir dir;
  const auto search = [&](const std::string& csv, int trials) {
    Json settings = SettingsFor("auto", problem, seed);
    WriteFile(dir.path() / "source.csv", csv);
    settings["warm_start"].push_back((dir.path() / "source.csv").string());
    return Summarise(RunTrials(settings, problem, trials), problem);
  };
  return {{"cold", Search("auto", problem, 100, seed)},
          {"sibling", search(AsCsv(source, 1), 25)},
          {"displaced",
           search(AsCsv(Displaced(source, sibling.space, seed), 1), 25)},
          {"reversed", search(AsCsv(source, -1), 100)}};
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
  if (words.size() == 5 && words[0] == "warm") {
    const Problem sibling = MakeProblem(words[1]);
    const Problem problem = MakeProblem(words[2]);
    for (int i = 0; i < std::stoi(words[4]); ++i)
      std::cout << WarmSearches(sibling, problem, std::stoi(words[3]) + i)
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
