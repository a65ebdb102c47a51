#include "search/curve_searcher.h"

#include <algorithm>
#include <cstdint>
#include <optional>
#include <utility>

#include "search/curve_learner.h"

namespace tune::internal {
namespace {

// What LearnFromCurves makes.
class CurveSearcher : public Searcher {
 public:
  CurveSearcher(std::unique_ptr<Searcher> base,
                std::shared_ptr<const Encoding> encoding, const Study& study,
                int64_t startup_trials, TrainingPolicy* policy)
      : base_(std::move(base)),
        cells_(GridSize(encoding->space())),
        startup_trials_(std::max(startup_trials, CurveLearner::kFirstTrials)) {
    if (policy == nullptr) {
      own_learner_ = std::make_unique<CurveLearner>(std::move(encoding), study,
                                                    PolicyRules());
    } else if (cells_ == 1) {
      policy->ExpectCandidatesAfter(startup_trials_);
    }
    learner_ = policy == nullptr ? own_learner_.get() : &policy->learner();
  }

  void Observe(const Fact& fact) override {
    base_->Observe(fact);
    if (own_learner_ == nullptr) return;
    own_learner_->Observe(fact);
    if (BaseDoesBetter(fact)) {
      own_learner_.reset();
      learner_ = nullptr;
    }
  }

  std::optional<Config> Propose(const Query& query) const override {
    const std::optional<Candidate> candidate = FindCandidate(query);
    if (!candidate) return base_->Propose(query);
    return learner_->encoding().Decode(candidate->point, query.seed);
  }

 private:
  // The model knows nothing of constraints' margins, repeats' errors or configs
  // that change, and its cost grows with the number of trials.
  bool BaseDoesBetter(const Fact& fact) const {
    constexpr int64_t kMostTrials = 1000;
    return !fact.margins.empty() || fact.standard_error ||
           (fact.kind == Fact::Kind::kDecision &&
            fact.action.kind == Action::Kind::kClone) ||
           learner_->trial_count() > kMostTrials;
  }

  // The model learns what early steps say of later ones from trials that went
  // on. Another scheduler may let next to none do so, and the model would then
  // only explore.
  bool TooFewWentOn() const {
    constexpr int64_t kTrialsForEach = 20;
    const int64_t went_on = std::ranges::count_if(
        learner_->curves().trials(), [](const LearningCurves::Trial& trial) {
          return trial.marks.size() > 1 || (trial.end && !trial.failed);
        });
    return own_learner_ != nullptr &&
           learner_->trial_count() >=
               kTrialsForEach * std::max<int64_t>(went_on, 1);
  }

  std::optional<Candidate> FindCandidate(const Query& query) const {
    if (learner_ == nullptr || !learner_->any_cut_short() ||
        learner_->trial_count() < startup_trials_ || TooFewWentOn())
      return std::nullopt;
    learner_->Update({});
    Random random(DeriveSeed(query.seed, "curves"));
    std::optional<int64_t> cell;
    if (query.given.is_null()) cell = query.cell.value_or(query.trial) % cells_;
    Domain domain(learner_->encoding(), learner_->history(), query.seed, cell);
    if (!cell) domain.Fix(query.given, random);
    if (cell && cells_ == 1) {
      // It is the one that the policy has weighed against the paused trials.
      const std::optional<Candidate>& next = learner_->NextCandidate();
      if (!next || domain.Accepts(next->point)) return next;
    }
    return learner_->BestCandidate(domain, random);
  }

  std::unique_ptr<Searcher> base_;
  int64_t cells_;
  int64_t startup_trials_;
  std::unique_ptr<CurveLearner> own_learner_;
  CurveLearner* learner_ = nullptr;  // Null once `base_` has taken over.
};

}  // namespace

std::unique_ptr<Searcher> LearnFromCurves(
    std::unique_ptr<Searcher> base, std::shared_ptr<const Encoding> encoding,
    const Study& study, int64_t startup_trials, TrainingPolicy* policy) {
  if (!study.further_objectives.empty() || encoding->axes().empty())
    return base;
  return std::make_unique<CurveSearcher>(std::move(base), std::move(encoding),
                                         study, startup_trials, policy);
}

}  // namespace tune::internal
