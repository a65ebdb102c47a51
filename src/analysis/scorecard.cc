#include "analysis/scorecard.h"

#include <map>

#include "model/ranking_settings.h"
#include "model/repeats.h"
#include "model/result.h"

namespace tune::internal {

Scorecard ReadScorecard(RecordReader& reader, TrialId trial, const Study& study,
                        const Study& by, const Scoring& scoring) {
  Scorecard card;
  reader.ReadHistory(trial, [&](const Result& reported) {
    Result result = reported;
    result.objective = NumberOf(reported, by.metric, study);
    scoring.Add(by, result, card.scored, card.latest);
  });
  return card;
}

void Rescore(RecordReader& reader, const Study& by, const Scoring& scoring,
             std::vector<TrialSummary>& trials) {
  const Study study = reader.ReadStudy();
  std::map<TrialId, std::vector<TrialSummary>> configs;
  for (TrialSummary& trial : trials) {
    const auto [scored, latest] =
        ReadScorecard(reader, trial.id, study, by, scoring);
    trial.objective.reset();
    if (!scored) continue;
    trial.objective = scored->objective;
    trial.objective_sequence = scored->sequence;
    if (trial.violation)
      trial.violation =
          ViolationOf(scoring.MarginsOf(scored->outcomes, latest));
  }
  for (const TrialSummary& trial : trials) {
    if (trial.repeat) configs[trial.repeat->first].push_back(trial);
  }
  const auto rules = ReadRepeats(Field(reader.Note("settings")));
  for (const auto& [first, repeats] : configs) {
    const Pooled pooled = Pool(repeats, rules->min);
    for (const TrialSummary& trial : repeats)
      trials[trial.id].repeat->pooled = pooled;
  }
}

}  // namespace tune::internal
