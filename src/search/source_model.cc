#include "search/source_model.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "base/random.h"
#include "search/history.h"
#include "search/projection.h"

namespace tune::internal {
namespace {

// Of so many trials that are sorted by merit, those that a model is fitted to:
// all, or the best and an even sample of the rest. They come shuffled, as the
// hyperparameters are fitted to the first rows.
std::vector<size_t> RowsToFit(size_t count) {
  constexpr size_t kHalf = History::kCapacity / 2;
  std::vector<size_t> rows(std::min(count, 2 * kHalf));
  std::iota(rows.begin(), rows.end(), 0);
  for (size_t i = kHalf; count > 2 * kHalf && i < rows.size(); ++i)
    rows[i] = kHalf + (i - kHalf) * (count - kHalf) / kHalf;
  std::ranges::sort(rows, {}, [](size_t row) { return DeriveSeed(0, row); });
  return rows;
}

}  // namespace

SourceModel::SourceModel(const Encoding& encoding, const SourceTrials& trials)
    : axes_(encoding.axes()) {
  // Leaves room for the sums and differences that models take.
  constexpr double kLargest = 1e150;
  std::vector<Point> points;
  std::vector<Losses> losses;
  std::vector<Point> failures;
  for (const SourceTrial& trial : trials) {
    auto projected = Project(encoding, trial.config);
    if (!projected) continue;
    if (trial.losses.empty()) {
      failures.push_back(std::move(projected->point));
      continue;
    }
    points.push_back(std::move(projected->point));
    losses.push_back(trial.losses);
  }
  if (points.empty()) return;
  const std::vector<size_t> order = BestFirst(losses);
  for (const size_t i : order) ranked_.push_back(std::move(points[i]));

  // A failure counts as the worst result.
  const std::vector<size_t> chosen = RowsToFit(order.size() + failures.size());
  std::vector<const Point*> fitted;
  losses_.resize(std::ssize(chosen), std::ssize(losses[0]));
  for (const size_t place : chosen) {
    const Losses& own = losses[order[std::min(place, order.size() - 1)]];
    for (size_t j = 0; j < own.size(); ++j)
      losses_(fitted.size(), j) = std::clamp(own[j], -kLargest, kLargest);
    fitted.push_back(place < order.size() ? &ranked_[place]
                                          : &failures[place - order.size()]);
  }
  rows_ = AsRows(fitted, axes_);
  for (size_t axis = 0; axis < axes_.size(); ++axis) {
    if (std::ranges::none_of(fitted, [&](const Point* point) {
          return IsActive((*point)[axis]);
        }))
      unknown_axes_.push_back(static_cast<Eigen::Index>(axis));
  }
}

Vector SourceModel::Predict(Matrix rows, size_t objective) const {
  for (auto j = std::ssize(processes_); j < losses_.cols(); ++j) {
    processes_.push_back(surrogates_.emplace_back(axes_)
                             .FitModel(rows_, losses_.col(j), Vector::Ones(1))
                             .process);
  }
  for (const Eigen::Index axis : unknown_axes_)
    rows.col(axis).setConstant(rows_(0, axis));
  return processes_[objective].PredictMean(rows);
}

}  // namespace tune::internal
