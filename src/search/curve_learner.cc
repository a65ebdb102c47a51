#include "search/curve_learner.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <utility>

#include "model/result.h"
#include "model/scoring.h"
#include "search/projection.h"
#include "search/surrogate.h"

namespace tune::internal {
namespace {

// The covariance changes slowly, so it is fitted anew only when the losses have
// grown by a fifth.
int64_t EntriesToFit(int64_t available) {
  int64_t count = 1;
  while (count + 1 + count / 5 <= available) count += 1 + count / 5;
  return count;
}

Matrix RowsOf(const std::vector<Point>& points, const std::vector<Axis>& axes) {
  std::vector<const Point*> addresses;
  addresses.reserve(points.size());
  for (const Point& point : points) addresses.push_back(&point);
  return AsRows(addresses, axes);
}

}  // namespace

double Prospect::Index(double price, double start_cost) const {
  std::vector<Stage> all = stages;
  all.front().cost += start_cost;
  return mean + GittinsIndex(all, price);
}

std::vector<double> IndexesToBeat(const std::vector<const Prospect*>& prospects,
                                  const std::vector<double>& start_costs,
                                  double bar, double price,
                                  double least_price) {
  std::vector<double> indexes(prospects.size());
  while (true) {
    for (size_t i = 0; i < indexes.size(); ++i)
      indexes[i] = prospects[i]->Index(price, start_costs[i]);
    price /= 3;
    if (indexes.empty() || std::ranges::min(indexes) < bar ||
        price < least_price)
      return indexes;
  }
}

CurveLearner::CurveLearner(std::shared_ptr<const Encoding> encoding,
                           Study study, PolicyRules rules)
    : encoding_(std::move(encoding)),
      study_(std::move(study)),
      rules_(std::move(rules)),
      kernel_(LengthScalePriors(encoding_->axes())),
      history_(*encoding_, study_) {}

void CurveLearner::Observe(const Fact& fact) {
  using Kind = Fact::Kind;
  // Its domains ask only which configs have been tried.
  if (fact.kind == Kind::kTrialCreated) {
    history_.Observe(fact);
    const auto encoded =
        fact.config ? Project(*encoding_, *fact.config) : std::nullopt;
    points_.push_back(encoded ? encoded->point
                              : Point(encoding_->axes().size(), kInactive));
    records_[fact.trial] = {trial_count()};
    under_way_.insert(trial_count());
    curves_.AddTrial(AsRows({&points_.back()}, encoding_->axes()).transpose());
  }
  const auto found = records_.find(fact.trial);
  if (found == records_.end()) return;
  Record& record = found->second;
  const auto cut_short = [&] {
    record.cut_short = true;
    any_cut_short_ |= CurveOf(fact.trial).time > 0;
    under_way_.erase(record.number);
  };
  switch (fact.kind) {
    case Kind::kResult:
      return AddResult(fact, record);
    case Kind::kDecision:
      if (fact.action.kind == Action::Kind::kResume) {
        record.cut_short = false;
        under_way_.insert(record.number);
      } else if (fact.action.kind == Action::Kind::kStop &&
                 !fact.action.at_bound) {
        cut_short();
      }
      return;
    case Kind::kTrialPaused:
      return cut_short();
    case Kind::kTrialReopened:
      under_way_.insert(record.number);
      return curves_.Reopen(record.number);
    case Kind::kTrialFinished:
      under_way_.erase(record.number);
      if (record.cut_short || fact.interrupted || CurveOf(fact.trial).time == 0)
        return;
      any_finished_ = true;
      // One that breaks a constraint is nothing for others to beat.
      return record.breaks ? curves_.Fail(record.number)
                           : curves_.Finish(record.number);
    case Kind::kTrialFailed:
      under_way_.erase(record.number);
      return curves_.Fail(record.number);
    default:
      return;
  }
}

void CurveLearner::AddResult(const Fact& fact, Record& record) {
  const auto time = NumberOf(fact.result, rules_.time_attr, study_);
  record.breaks = !(ViolationOf(fact.margins) <= 0);
  if (!time || !fact.result.objective) return;
  Result ranked{.objective = fact.result.objective};
  RankBreachLast(study_, fact.margins, ranked);
  const int64_t before = curves_.entries();
  curves_.AddResult(record.number, *time,
                    -study_.Score(ranked.objective.value_or(NAN)));
  if (curves_.entries() > before) {
    under_way_.erase(record.number);
  } else {
    under_way_.insert(record.number);
  }
}

std::optional<double> CurveLearner::EndTime() const {
  if (rules_.max_t || !any_finished_) return rules_.max_t;
  return curves_.longest_time();
}

void CurveLearner::Refit(double end_time) {
  const int64_t entries = EntriesToFit(curves_.entries());
  if (entries == fitted_entries_ && end_time == fitted_end_time_) return;
  covariance_ =
      FitCurveCovariance(kernel_, curves_, curves_.Score(end_time, entries));
  fitted_entries_ = entries;
  fitted_end_time_ = end_time;
}

const Standing& CurveLearner::Update(const std::vector<TrialId>& trials) {
  constexpr size_t kMostRunning = 32;
  const double end_time = EndTime().value_or(curves_.longest_time());
  std::vector<int64_t> running;
  for (auto number = under_way_.rbegin();
       number != under_way_.rend() && running.size() < kMostRunning; ++number)
    running.push_back(*number);
  if (posterior_ && posterior_->entries == curves_.entries() &&
      posterior_->end_time == end_time && posterior_->running == running &&
      std::ssize(posterior_->table.scores) == trial_count() &&
      std::ranges::all_of(trials, [&](TrialId trial) {
        return posterior_->prospects.contains(trial);
      })) {
    return posterior_->standing;
  }
  Refit(end_time);
  posterior_ = std::make_unique<Posterior>(
      Posterior{curves_.entries(), end_time, std::move(running),
                curves_.Score(end_time, curves_.entries())});
  std::vector<int64_t> numbers;
  numbers.reserve(trials.size());
  for (const TrialId trial : trials)
    numbers.push_back(records_.at(trial).number);
  const std::vector<Forecast> forecasts =
      posterior_->model
          .emplace(kernel_, covariance_, curves_, posterior_->table, numbers,
                   posterior_->running)
          .OfTrials(numbers);
  for (size_t i = 0; i < trials.size(); ++i)
    posterior_->prospects[trials[i]] = ProspectFrom(forecasts[i]);
  return posterior_->standing = Stand();
}

// Twice the training finds a trial of about half the rank, so the best score
// falls by about 0.5 with each e-fold of what has been spent. The price is that
// slope, a little ahead of the present.
Standing CurveLearner::Stand() const {
  constexpr double kGainPerEFold = 0.5;
  constexpr double kTrainingsAhead = 2;
  const RungScores& table = posterior_->table;
  Standing standing{.best_score = std::numeric_limits<double>::infinity(),
                    .lowest_loss = std::numeric_limits<double>::infinity(),
                    .training_time = table.spent.back()};
  for (size_t i = 0; i < table.scores.size(); ++i) {
    const LearningCurves::Trial& trial = curves_.trials()[i];
    standing.spent += kUsualStartCost + trial.time / standing.training_time;
    if (!trial.end || trial.failed) continue;
    standing.best_score = std::min(standing.best_score, table.scores[i].back());
    standing.lowest_loss = std::min(standing.lowest_loss, trial.lowest_loss);
  }
  standing.price = kGainPerEFold / (standing.spent + kTrainingsAhead);
  return standing;
}

Prospect CurveLearner::ProspectFrom(const Forecast& forecast) const {
  constexpr double kLeastCost = 1e-9;
  const RungScores& table = posterior_->table;
  size_t rung = table.times.size() - forecast.sds.size();
  const double alive = rung == 0 ? 1 : table.alive[rung - 1];
  Prospect prospect{forecast.mean, {}};
  for (const double sd : forecast.sds) {
    const double time =
        table.spent[rung] - (rung == 0 ? 0 : table.spent[rung - 1]);
    prospect.stages.push_back(
        {sd, std::max(kLeastCost, time / alive / table.spent.back())});
    ++rung;
  }
  return prospect;
}

Prospect CurveLearner::ProspectOfUnknownConfig() const {
  return ProspectFrom(posterior_->model->OfUnknown());
}

// Most are drawn from the whole domain, and the rest near the best trials.
std::vector<Point> CurveLearner::DrawCandidates(const Domain& domain,
                                                Random& random) const {
  constexpr int kDraws = 256;
  constexpr int kNeighbours = 16;
  constexpr size_t kLeaders = 5;
  constexpr double kReach = 0.2;
  constexpr double kChanceOfOtherValue = 0.3;
  std::vector<Point> points;
  points.reserve(kDraws + kNeighbours);
  for (int i = 0; i < kDraws; ++i) points.push_back(domain.Draw(random));

  std::vector<std::pair<double, size_t>> leaders;
  const auto& scores = posterior_->table.scores;
  for (size_t i = 0; i < scores.size(); ++i) {
    if (!scores[i].empty()) leaders.emplace_back(scores[i].back(), i);
  }
  const auto count = static_cast<int64_t>(std::min(kLeaders, leaders.size()));
  std::ranges::partial_sort(leaders, leaders.begin() + count);
  for (int i = 0; count > 0 && i < kNeighbours; ++i) {
    Point point = points_[leaders[random.Below(count)].second];
    for (size_t j = 0; j < point.size(); ++j) {
      if (domain.axes()[j].is_nearly_continuous()) {
        point[j] += kReach * random.Normal();
      } else if (random.Unit() < kChanceOfOtherValue) {
        point[j] = kInactive;
      }
    }
    points.push_back(domain.Repair(std::move(point), random));
  }
  std::erase_if(points,
                [&](const Point& point) { return !domain.IsUntried(point); });
  return points;
}

// An index takes much longer than a mean. So it is found for the candidates
// with the best means, and for a few others, which may be in unknown regions.
std::optional<Candidate> CurveLearner::BestCandidate(const Domain& domain,
                                                     Random& random) const {
  constexpr int64_t kAtRandom = 4;
  constexpr size_t kShortList = 20;
  const std::vector<Point> drawn = DrawCandidates(domain, random);
  const CurveModel& model = *posterior_->model;
  const Vector means = model.MeansOf(RowsOf(drawn, domain.axes()));
  std::vector<int64_t> order(drawn.size());
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin() + std::min(kAtRandom, std::ssize(order)),
                   order.end(), [mean = means.data()](int64_t a, int64_t b) {
                     return mean[a] < mean[b];
                   });
  std::vector<Point> listed;
  for (const int64_t i : order) {
    if (listed.size() < kShortList && domain.MeetsConstraints(drawn[i]))
      listed.push_back(drawn[i]);
  }

  std::vector<Prospect> prospects;
  std::vector<const Prospect*> addresses;
  prospects.reserve(listed.size());
  for (const Forecast& forecast : model.OfPoints(RowsOf(listed, domain.axes())))
    addresses.push_back(&prospects.emplace_back(ProspectFrom(forecast)));
  const Standing& standing = posterior_->standing;
  std::vector<double> indexes = IndexesToBeat(
      addresses, std::vector(listed.size(), kUsualStartCost),
      standing.best_score, standing.price, standing.price * kLeastShareOfPrice);
  for (size_t tries = 0; tries < listed.size(); ++tries) {
    const auto best = std::ranges::min_element(indexes) - indexes.begin();
    if (domain.Accepts(listed[best]))
      return Candidate{listed[best], prospects[best]};
    indexes[best] = std::numeric_limits<double>::infinity();
  }
  return std::nullopt;
}

const std::optional<Candidate>& CurveLearner::NextCandidate() {
  if (!std::exchange(posterior_->has_searched, true)) {
    Random random(DeriveSeed(DeriveSeed(study_.seed, "candidates"),
                             curves_.entries() + trial_count()));
    const Domain domain(*encoding_, history_, random.Next(), 0);
    posterior_->candidate = BestCandidate(domain, random);
  }
  return posterior_->candidate;
}

}  // namespace tune::internal
