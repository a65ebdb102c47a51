// What searchers are measured on. Losses are minimised.
#ifndef TUNE_BENCH_SEARCH_BENCH_PROBLEM_H_
#define TUNE_BENCH_SEARCH_BENCH_PROBLEM_H_

#include <functional>
#include <string>
#include <vector>

#include "json/json.h"

namespace tune::internal {

struct Problem {
  Json space;
  std::function<double(const Json&)> loss;
  // For a table: all its losses, sorted.
  std::vector<double> losses = {};
  // For a table with learning curves: a config's loss after each step.
  std::function<std::vector<double>(const Json&)> curve = nullptr;
};

// "branin", "hartmann6" or "bowl10", each 0 at its minimum; "synthetic:N", the
// Nth of a family of random tables; or a folder with a task.json. A table's
// parameters reach the searcher as indices.
Problem MakeProblem(const std::string& name);

}  // namespace tune::internal

#endif  // TUNE_BENCH_SEARCH_BENCH_PROBLEM_H_
