#include "model/scoring.h"

#include <cmath>

namespace tune::internal {

bool Merit::Beats(const std::optional<Merit>& best) const {
  return !std::isnan(loss) && (!best || *this < *best);
}

void Scoring::Add(const Study& study, const Result& result,
                  std::optional<Scored>& scored) const {
  const Merit merit{-study.Score(*result.objective)};
  if (!scored) scored = Scored{*result.objective, result.sequence};
  const bool gains = merit.Beats(scored->best);
  if (gains) scored->best = merit;
  scored->steps_without_gain = gains ? 0 : scored->steps_without_gain + 1;
  if (counts_best && !gains) return;
  scored->objective = *result.objective;
  scored->sequence = result.sequence;
}

}  // namespace tune::internal
