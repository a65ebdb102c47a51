// Ranking by several objectives. Throughout, lower is better and no loss is
// NaN.
#ifndef TUNE_MODEL_PARETO_H_
#define TUNE_MODEL_PARETO_H_

#include <optional>
#include <vector>

#include "base/field.h"
#include "tune/fact.h"

namespace tune::internal {

// A value for each objective.
using Losses = std::vector<double>;

// Reads `metric` and `mode` of `settings`: two strings, two lists, or neither.
// Throws InputError.
Study ReadObjectives(const Field& settings);

// All of a study's objectives; none if nothing ranks.
std::vector<Objective> ObjectivesOf(const Study& study);

// A result's value for one of ObjectivesOf(study), which may be NaN.
std::optional<double> LossOf(const Result& result, const Study& study,
                             size_t objective);

// A loss for each objective: infinity where the result has NaN or nothing.
// A result that RankBreachLast has changed is that bad in all of them.
Losses LossesOrWorst(const Result& result, const Study& study);

// No worse in any objective, and better in one.
bool Dominates(const Losses& a, const Losses& b);

// The indices, in order, of those that no other dominates.
std::vector<size_t> ParetoFront(const std::vector<Losses>& all);

// All indices, best first: front by front, and within a front the less crowded
// first (Deb et al., 2002). Equals keep their order. O(n^2), but O(n log n) for
// one objective.
std::vector<size_t> BestFirst(const std::vector<Losses>& all);

}  // namespace tune::internal

#endif  // TUNE_MODEL_PARETO_H_
