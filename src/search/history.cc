#include "search/history.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "search/outcomes.h"
#include "search/projection.h"

namespace tune::internal {
namespace {

// Equal for points that differ by no more than rounding.
uint64_t Fingerprint(const Point& point) {
  uint64_t hash = 0;
  for (const double coordinate : point) {
    hash = DeriveSeed(
        hash, IsActive(coordinate) ? std::llround(coordinate * 0x1p40) : -1);
  }
  return hash;
}

// Gives failures the worst loss, and an infinitely good loss the best.
void MakeFinite(Observations& observations, size_t objective) {
  // Leaves room for the sums and differences that models take.
  constexpr double kLargest = 1e150;
  double best = kLargest;
  double worst = -kLargest;
  for (size_t i = 0; i < observations.size(); ++i) {
    double& loss = observations.losses[i][objective];
    if (observations.failed[i] || std::isinf(loss)) continue;
    loss = std::clamp(loss, -kLargest, kLargest);
    best = std::min(best, loss);
    worst = std::max(worst, loss);
  }
  if (best > worst) best = worst = 0;
  // Strictly worse, even if all the others are equal.
  const double margin =
      best < worst ? (worst - best) / 100 : 1 + std::abs(worst);
  for (size_t i = 0; i < observations.size(); ++i) {
    double& loss = observations.losses[i][objective];
    loss = observations.failed[i] ? worst + margin : std::max(loss, best);
  }
}

}  // namespace

History::History(const Encoding& encoding, Study study)
    : encoding_(&encoding), study_(std::move(study)) {}

bool History::Observe(const Fact& fact) {
  using Kind = Fact::Kind;
  if (fact.kind == Kind::kTrialCreated) Create(fact);
  const auto found = records_.find(fact.trial);
  if (found == records_.end()) return false;
  TrialRecord& record = found->second;
  switch (fact.kind) {
    case Kind::kResult:
      AddResult(record, fact.result);
      record.margins = fact.margins;
      record.error = fact.standard_error;
      return false;
    case Kind::kDecision:
      record.halted |= fact.action.kind == Action::Kind::kStop;
      if (fact.action.kind == Action::Kind::kClone) {
        const auto encoded = Project(*encoding_, fact.action.config);
        if (encoded) record.point = encoded->point;
      }
      return false;
    case Kind::kTrialReopened:
      if (record.failed) {
        std::erase(pool_, fact.trial);
        pending_.insert(fact.trial);
        record.failed = record.settled = false;
        --settled_count_;
      }
      return false;
    case Kind::kTrialFailed:
      record.failed = true;
      return Settle(fact.trial, record);
    case Kind::kTrialPaused:
      record.halted = true;
      return Settle(fact.trial, record);
    case Kind::kTrialFinished:
      return Settle(fact.trial, record);
    default:
      return false;
  }
}

void History::Create(const Fact& fact) {
  auto encoded = fact.config ? Project(*encoding_, *fact.config) : std::nullopt;
  if (!encoded) return;
  if (encoded->exact) tried_.insert(Fingerprint(encoded->point));
  records_[fact.trial] = {
      std::move(encoded->point),
      std::vector<Curve>(1 + study_.further_objectives.size())};
  pending_.insert(fact.trial);
}

void History::AddResult(TrialRecord& record, const Result& result) {
  record.done = result.done;
  record.running = true;
  record.halted = false;
  for (size_t i = 0; i < record.curves.size(); ++i) {
    if (const auto loss = LossOf(result, study_, i)) {
      record.curves[i].Add(result.iteration, *loss);
    }
  }
}

bool History::Settle(TrialId trial, TrialRecord& record) {
  pending_.erase(trial);
  record.running = false;
  if (record.settled ||
      (!record.failed && std::ranges::any_of(record.curves, &Curve::empty))) {
    return false;
  }
  if (pool_.size() == kCapacity) Prune();
  record.settled = true;
  ++settled_count_;
  pool_.push_back(trial);
  return true;
}

void History::Prune() {
  constexpr size_t kBest = 96;
  constexpr size_t kNewest = 48;
  constexpr size_t kSampled = 64;
  std::vector<size_t> order = BestFirst(GetObservations().losses);
  std::sort(order.begin() + kBest, order.end(), std::greater());
  std::ranges::sort(
      order.begin() + kBest + kNewest, order.end(), {},
      [&](size_t i) { return DeriveSeed(study_.seed, pool_[i]); });
  order.resize(kBest + kNewest + kSampled);
  std::ranges::sort(order);
  std::vector<TrialId> kept;
  kept.reserve(order.size());
  for (const size_t i : order) kept.push_back(pool_[i]);
  pool_ = std::move(kept);
}

bool History::HasTried(const Point& point) const {
  return tried_.contains(Fingerprint(point));
}

std::vector<const Point*> History::Pending() const {
  std::vector<const Point*> points;
  for (auto trial = pending_.rbegin();
       trial != pending_.rend() && points.size() < kCapacity / 2; ++trial) {
    points.push_back(&records_.at(*trial).point);
  }
  return points;
}

Observations History::GetObservations(
    const std::vector<TrialId>& settled) const {
  const size_t objectives = 1 + study_.further_objectives.size();
  Observations observations;
  std::vector<size_t> ran;
  std::vector<std::vector<TrialCurve>> runs(objectives);
  for (const TrialId trial : settled) {
    const TrialRecord& record = records_.at(trial);
    if (!record.settled) continue;
    if (!record.failed) {
      ran.push_back(observations.size());
      for (size_t j = 0; j < objectives; ++j) {
        runs[j].push_back({&record.curves[j], record.cut_short()});
      }
    }
    observations.points.push_back(&record.point);
    observations.losses.emplace_back(objectives);
    // A constraint's metric that is NaN, or never came, gives no direction.
    const double violation = record.cut_short()
                                 ? KnownViolationOf(record.margins)
                                 : ViolationOf(record.margins);
    observations.failed.push_back(record.failed || std::isinf(violation));
    observations.margins.push_back(record.margins);
    observations.errors.push_back(record.error.value_or(NAN));
  }
  for (size_t j = 0; j < objectives; ++j) {
    const std::vector<double> finals = FinalLosses(runs[j]);
    for (size_t i = 0; i < ran.size(); ++i) {
      observations.losses[ran[i]][j] = finals[i];
      if (!(finals[i] < std::numeric_limits<double>::infinity())) {
        observations.failed[ran[i]] = true;
      }
    }
  }
  for (size_t j = 0; j < objectives; ++j) MakeFinite(observations, j);
  RankBreachesLast(observations);
  return observations;
}

}  // namespace tune::internal
