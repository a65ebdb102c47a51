#include "search/plan.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <list>
#include <numbers>
#include <utility>

#include "base/error.h"
#include "search/feasible.h"
#include "space/foreign.h"
#include "space/match.h"
#include "space/spelling.h"

namespace tune::internal {
namespace {

constexpr int64_t kMost = std::numeric_limits<int64_t>::max();
constexpr int64_t kMostCheckedCells = 1'000'000;

int64_t SaturatingSum(int64_t a, int64_t b) {
  return a > kMost - b ? kMost : a + b;
}

int64_t SaturatingProduct(int64_t a, int64_t b) {
  return b != 0 && a > kMost / b ? kMost : a * b;
}

// Also one of a single cell.
bool HoldsAGrid(const Space& space) {
  return space.kind == Space::Kind::kGrid ||
         std::ranges::any_of(space.children, HoldsAGrid);
}

}  // namespace

int64_t Plan::Pass::CellAt(int64_t position) const {
  return cells.empty() ? position : cells[position];
}

std::optional<int64_t> Plan::Pass::PositionOf(int64_t cell) const {
  if (cells.empty()) return cell;
  const auto found = std::ranges::lower_bound(cells, cell);
  if (found == cells.end() || *found != cell) return std::nullopt;
  return found - cells.begin();
}

Plan::Plan(std::shared_ptr<const Space> space, std::vector<Json> points,
           uint64_t seed)
    : encoding_(std::make_shared<const Encoding>(std::move(space))),
      points_(std::move(points)),
      seed_(seed) {
  for (const Json& point : points_) AddPass(&point);
  AddPass(nullptr);
  TakeCellsOfPoints();
  SetTakenSlots(repeated_slots_, cells_of_points_);
}

void Plan::AddPass(const Json* point) {
  const Space& space = encoding_->space();
  const int64_t size = GridSize(space, point);
  const int64_t first_slot =
      passes_.empty()
          ? 0
          : SaturatingSum(passes_.back().first_slot, passes_.back().size);
  Pass& pass = passes_.emplace_back(Pass{first_slot, size});
  if (space.constraints.empty()) return;
  if (size > kMostCheckedCells) {
    throw InputError(
        fmt::format("constraints: the grid has {} cells, and no more than {} "
                    "can be checked; use `choice` for some keys",
                    size, kMostCheckedCells),
        "constraints");
  }
  // No cell depends on the experiment's seed, nor therefore the trial count.
  const int64_t effort = std::max<int64_t>(kMostCheckedCells / size, 20);
  for (int64_t cell = 0; cell < size; ++cell) {
    using Extent = FeasibleRegion::Extent;
    const Extent extent =
        FeasibleRegion(*encoding_, cell, point).Measure(effort);
    if (extent != Extent::kEmpty) pass.cells.push_back(cell);
    if (extent == Extent::kNarrow) pass.narrow_cells.push_back(cell);
  }
  pass.size = std::ssize(pass.cells);
  if (pass.size > 0) return;
  if (point != nullptr) {
    throw InputError(
        "points_to_evaluate: " + Quote(*point) + " breaks the constraints",
        "points_to_evaluate");
  }
  throw InputError(
      "constraints: no config meets them, or too few to be found; narrow the "
      "ranges, or compute a parameter with `expr`",
      "constraints");
}

// A point that fixes a grid key stands for its cells in the first pass.
void Plan::TakeCellsOfPoints() {
  constexpr int64_t kMostCellsOfAPoint = 100'000;
  const Space& space = encoding_->space();
  const int64_t grid_size = GridSize(space);
  if (grid_size == 1) return;
  const bool draws = HasRandomPart(space);
  points_leave_cells_ = true;
  std::set<std::string> of_earlier_points;  // As text, in which 1.0 is not 1.
  for (size_t i = 0; i < points_.size(); ++i) {
    const Pass& pass = passes_[i];
    const bool fixes_grid = GridSize(space, &points_[i]) < grid_size;
    points_leave_cells_ &= fixes_grid;
    if (pass.size > kMostCellsOfAPoint || (draws && !fixes_grid)) continue;
    std::set<std::string> configs;
    for (int64_t position = 0; position < pass.size; ++position) {
      const Config config = Respell(
          space,
          Sample(space, 0, pass.CellAt(position), {.point = &points_[i]}));
      if (of_earlier_points.contains(Dump(config))) {
        repeated_slots_.insert(pass.first_slot + position);
        continue;
      }
      // One that changes a constant, or has an unlisted value, is no cell.
      if (fixes_grid && Matches(space, config))
        TallyCell(config, cells_of_points_);
      if (!draws) configs.insert(Dump(config));
    }
    of_earlier_points.merge(configs);
  }
  for (auto& [position, times] : cells_of_points_) times = 1;
}

std::vector<int64_t> Plan::PositionsOf(const Pass& pass, const Config& config,
                                       const Json* point) const {
  std::vector<int64_t> cells = CellsOf(encoding_->space(), config, point);
  // The record keeps a number that is not finite as a string.
  if (cells.empty())
    cells =
        CellsOf(encoding_->space(), ParseWithNonFinite(Dump(config)), point);
  std::vector<int64_t> positions;
  for (const int64_t cell : cells) {
    if (const auto position = pass.PositionOf(cell))
      positions.push_back(*position);
  }
  return positions;
}

// Of cells that a config cannot tell apart, it takes the one whose turn is
// next.
void Plan::TallyCell(const Config& config, Tally& tally) const {
  const std::vector<int64_t> positions =
      PositionsOf(passes_.back(), config, nullptr);
  if (positions.empty()) return;
  ++tally[std::ranges::min(positions, {}, [&](int64_t position) {
    const auto found = tally.find(position);
    return found == tally.end() ? 0 : found->second;
  })];
}

void Plan::SetTakenSlots(const std::set<int64_t>& of_points,
                         const Tally& tally) {
  const Pass& grid = passes_.back();
  taken_slots_.assign(of_points.begin(), of_points.end());
  for (const auto& [position, times] : tally) {
    for (int64_t pass = 0; pass < times; ++pass) {
      taken_slots_.push_back(
          SaturatingSum(SaturatingSum(grid.first_slot, position),
                        SaturatingProduct(pass, grid.size)));
    }
  }
  std::ranges::sort(taken_slots_);
}

std::optional<int64_t> Plan::ResumeAfter(const std::vector<ConfigPtr>& trials,
                                         std::optional<int64_t> trial_count) {
  const bool limited = trial_count && *trial_count < kMost;
  const int64_t end_slot = limited ? SlotOf(*trial_count - 1) + 1 : kMost;
  std::set<int64_t> taken = repeated_slots_;
  // Each point that has free slots, with their number.
  std::list<std::pair<size_t, int64_t>> open;
  for (size_t i = 0; i < points_.size(); ++i) {
    const int64_t repeats =
        std::distance(taken.lower_bound(passes_[i].first_slot),
                      taken.lower_bound(passes_[i + 1].first_slot));
    if (repeats < passes_[i].size)
      open.emplace_back(i, passes_[i].size - repeats);
  }
  const auto take_slot_of_point = [&](const Config& config) {
    for (auto one = open.begin(); one != open.end(); ++one) {
      const Json& point = points_[one->first];
      const Pass& pass = passes_[one->first];
      if (!HasValuesOf(encoding_->space(), config, point)) continue;
      for (const int64_t position : PositionsOf(pass, config, &point)) {
        if (!taken.insert(SaturatingSum(pass.first_slot, position)).second)
          continue;
        if (--one->second == 0) open.erase(one);
        return true;
      }
    }
    return false;
  };
  Tally tally = cells_of_points_;
  // Where nothing is drawn, a changed constant makes each cell a new config.
  const Space& space = encoding_->space();
  const bool only_grid = HoldsAGrid(space) && !HasRandomPart(space);
  for (const ConfigPtr& config : trials) {
    if (take_slot_of_point(*config)) continue;
    if (!only_grid || AgreesWith(space, *config))
      TallyCell(WithoutUnknownKeys(space, *config), tally);
  }
  earlier_trials_ = std::ssize(trials);
  SetTakenSlots(taken, tally);
  return limited ? CountTrialsBefore(end_slot) : trial_count;
}

void Plan::Avoid(std::span<const ConfigPtr> configs) {
  const Space& space = encoding_->space();
  if (!HasRandomPart(space)) return;
  for (const ConfigPtr& config : configs)
    avoided_.insert(Dump(Respell(space, WithoutUnknownKeys(space, *config))));
}

int64_t Plan::TrialCount(int64_t samples) const {
  const Pass& grid = passes_.back();
  const int64_t passes = std::max<int64_t>(samples - std::ssize(points_),
                                           points_leave_cells_ ? 1 : 0);
  const int64_t slots =
      SaturatingSum(grid.first_slot, SaturatingProduct(passes, grid.size));
  return slots == kMost ? kMost : CountTrialsBefore(slots);
}

int64_t Plan::CountTrialsBefore(int64_t slot) const {
  const int64_t taken =
      std::ranges::lower_bound(taken_slots_, slot) - taken_slots_.begin();
  return SaturatingSum(earlier_trials_, slot - taken);
}

bool Plan::has_narrow_cells() const {
  return std::ranges::any_of(
      passes_, [](const Pass& pass) { return !pass.narrow_cells.empty(); });
}

void Plan::BringForward(TrialId next, int index,
                        std::optional<int64_t> trial_count) {
  const int64_t reach =
      std::min(CountTrialsBefore(SaturatingSum(passes_.back().first_slot,
                                               passes_.back().size)),
               trial_count.value_or(kMost)) -
      1 - next;
  if (passes_.back().size == 1 || reach <= 0) return;
  // Steps of the golden ratio fall in step with no axis of the grid.
  const double share_back = std::fmod(index * std::numbers::phi, 1.0);
  const int64_t slot =
      SlotOf(next + reach -
             static_cast<int64_t>(share_back * static_cast<double>(reach)));
  taken_slots_.insert(std::ranges::lower_bound(taken_slots_, slot), slot);
  ++earlier_trials_;
  brought_forward_ = {next, slot};
}

int64_t Plan::SlotOf(TrialId trial) const {
  if (brought_forward_ && brought_forward_->first == trial)
    return brought_forward_->second;
  const int64_t free_before = trial - earlier_trials_;
  // A taken slot's number, less its index, counts the free slots before it.
  const auto next_taken =
      std::ranges::partition_point(taken_slots_, [&](const int64_t& slot) {
        return slot - (&slot - taken_slots_.data()) <= free_before;
      });
  return free_before + (next_taken - taken_slots_.begin());
}

std::optional<TrialCreated> Plan::Create(TrialId trial,
                                         const Searcher* searcher) const {
  const uint64_t seed = DeriveSeed(DeriveSeed(seed_, "trial"), trial);
  std::optional<Config> config = Draw(trial, seed, searcher);
  if (!config) return std::nullopt;
  // 31 bits suit every framework's seeding function.
  return TrialCreated{trial,
                      static_cast<uint32_t>(DeriveSeed(seed, "seed") >> 33),
                      std::make_shared<const Config>(std::move(*config))};
}

std::optional<Config> Plan::Draw(TrialId trial, uint64_t seed,
                                 const Searcher* searcher) const {
  const Space& space = encoding_->space();
  const int64_t slot = SlotOf(trial);
  const auto index =
      std::ranges::upper_bound(passes_, slot, {}, &Pass::first_slot) -
      passes_.begin() - 1;
  const Pass& pass = passes_[index];
  const int64_t cell = pass.CellAt((slot - pass.first_slot) % pass.size);
  const Json* point = index < std::ssize(points_) ? &points_[index] : nullptr;
  const bool asks = point == nullptr && searcher != nullptr;
  const bool narrow = std::ranges::binary_search(pass.narrow_cells, cell);
  const int most_proposals = narrow ? 20 : 1000;
  const int most_draws = narrow ? 0 : 200'000;

  Json config;
  for (int draw = 0; draw < (asks ? most_proposals : most_draws); ++draw) {
    const uint64_t draw_seed = draw == 0 ? seed : DeriveSeed(seed, draw);
    std::optional<Config> proposal;
    if (asks) {
      proposal = searcher->Propose({trial, draw_seed, cell});
      if (!proposal) return std::nullopt;
      if (!proposal->is_object()) {
        throw Error("it proposed " + Quote(*proposal) + ", which is no object");
      }
    }
    config =
        Sample(space, draw_seed, cell, {point, asks ? &*proposal : nullptr});
    constexpr int kMostRedraws = 200;
    if (!asks && point == nullptr && draw < kMostRedraws && !avoided_.empty() &&
        avoided_.contains(Dump(config)))
      continue;
    if (Admits(space, config)) return std::optional<Config>(std::move(config));
  }
  // A user's searcher knows no constraints, so it cannot be expected to hit a
  // narrow region.
  if (narrow || !asks) {
    if (auto inside = FeasibleRegion(*encoding_, cell, point).Draw(seed))
      return inside;
  }
  throw Error(fmt::format(
      "every config for trial {} broke the constraints; the last was {}", trial,
      Quote(config)));
}

std::vector<Json> ReadPoints(const Field& settings, const Space& space) {
  std::vector<Json> points;
  if (const auto given = settings.Find("points_to_evaluate")) {
    for (const Field& point : given->Items()) {
      if (!point.json().is_object()) point.Expected("an object of parameters");
      CheckPoint(space, point);
      points.push_back(point.json());
    }
  }
  return points;
}

Strings WarnAboutPoints(const std::vector<Json>& points, const Space& space) {
  Strings warnings;
  for (size_t i = 0; i < points.size(); ++i) {
    for (const std::string& value : DescribeValuesOutside(space, points[i])) {
      warnings.push_back(fmt::format(
          "points_to_evaluate/{}: {}; the point runs as it is", i, value));
    }
  }
  return warnings;
}

std::optional<int64_t> ReadNumSamples(const Field& given, size_t points) {
  const int64_t samples = given.Integer();
  if (samples == -1) return std::nullopt;
  if (samples < 1)
    given.Expected("a whole number of 1 or more, or -1 for no limit");
  if (std::cmp_less(samples, points)) {
    given.Expected(fmt::format(
        "at least {}, as points_to_evaluate count towards it", points));
  }
  return samples;
}

}  // namespace tune::internal
