// Turns a space into configs.
#include <algorithm>
#include <limits>
#include <utility>
#include <vector>

#include "space/match.h"
#include "space/space.h"
#include "space/spelling.h"

namespace tune::internal {
namespace {

using Kind = Space::Kind;

// Whether `given` leaves nothing in `space` to draw or compute.
bool Determines(const Space& space, const Json* given) {
  if (given == nullptr || space.formula) return false;
  if (space.picks_one()) return !Matches(space, *given);
  return !space.has_shape_of(*given);
}

// The option of a grid that holds `cell`, which becomes a cell of that option.
const Space* DescendGrid(const Space& grid, int64_t& cell) {
  const Space* option = grid.children.data();
  for (; cell >= GridSize(*option); ++option) cell -= GridSize(*option);
  return option;
}

// Builds one config. It fills in given and drawn values first, and then the
// formulas and functions, which read them.
class Sampler {
 public:
  explicit Sampler(const Picker* picker = nullptr) : picker_(picker) {}

  Json Run(const Space& space, uint64_t seed, int64_t cell, Preset preset) {
    whole_ = preset;
    Json config;
    Fill({&config}, space, seed, cell, preset);
    // Functions and formulas may read each other's values.
    ComputeFormulas(config);
    for (const Deferred& call : calls_) {
      *call.slot.value = call.space->function(config, call.seed);
    }
    ComputeFormulas(config);
    for (const Deferred& inactive : formulas_) {
      if (Json* object = inactive.slot.object)
        object->erase(*inactive.slot.key);
    }
    return config;
  }

 private:
  // Where in the config a value goes.
  struct Slot {
    Json* value = nullptr;
    Json* object = nullptr;  // What holds it under `key`, unless a list does.
    const std::string* key = nullptr;
  };

  // A formula or a function that waits for the other values.
  struct Deferred {
    Slot slot;
    const Space* space;
    uint64_t seed;
  };

  // Leaves those that lack an operand.
  void ComputeFormulas(const Json& config) {
    const auto compute = [&](const Deferred& one) {
      *one.slot.value = one.space->formula->Value(config);
      return !one.slot.value->is_null();
    };
    while (std::erase_if(formulas_, compute) > 0) {
    }
  }

  std::optional<double> Pick(const Space& space) const {
    return picker_ == nullptr ? std::nullopt : (*picker_)(space);
  }

  void Fill(Slot slot, const Space& space, uint64_t seed, int64_t cell,
            Preset preset) {
    Json& value = *slot.value;
    if (Determines(space, preset.point)) {
      value = *preset.point;
    } else if (Determines(space, preset.proposal) && GridSize(space) == 1) {
      value = Respell(space, *preset.proposal);
    } else if (space.picks_one()) {
      FillOne(slot, space, seed, cell, preset);
    } else if (space.kind == Kind::kObject || space.kind == Kind::kList) {
      FillAll(value, space, seed, cell, preset);
    } else if (space.number) {
      Random random(seed);
      const auto picked = Pick(space);
      value = picked ? space.number->Nearest(*picked)
                     : space.number->Sample(random);
    } else if (space.kind == Kind::kConstant) {
      value = space.constant;
    } else {
      value = nullptr;
      (space.formula ? formulas_ : calls_).push_back({slot, &space, seed});
    }
  }

  void FillOne(Slot slot, const Space& space, uint64_t seed, int64_t cell,
               Preset preset) {
    const Space* branch = space.children.data();
    if (preset.point != nullptr) {
      branch = BranchFor(space, *preset.point, whole_.point);
    } else if (const auto picked = Pick(space)) {
      branch += static_cast<size_t>(*picked);
    } else if (space.kind == Kind::kGrid) {
      branch = DescendGrid(space, cell);
      if (preset.proposal != nullptr && !Matches(*branch, *preset.proposal)) {
        preset.proposal = nullptr;
      }
    } else if (preset.proposal != nullptr) {
      branch = BranchFor(space, *preset.proposal, whole_.proposal);
    } else if (space.weights) {
      branch += space.weights->OptionAt(Random(seed).Unit());
    } else {
      branch += Random(seed).Below(space.children.size());
    }
    Fill(slot, *branch, DeriveSeed(seed, branch - space.children.data()), cell,
         preset);
  }

  void FillAll(Json& value, const Space& space, uint64_t seed, int64_t cell,
               Preset preset) {
    const bool is_list = space.kind == Kind::kList;
    // A list gets its full size first: slots point into it.
    value =
        is_list ? Json(Json::array_t(space.children.size())) : Json::object();
    // A searcher may add parameters of its own.
    if (!is_list && preset.proposal != nullptr &&
        preset.proposal->is_object()) {
      value = *preset.proposal;
    }
    for (size_t i = 0; i < space.children.size(); ++i) {
      const Preset part = {PartFor(space, i, preset.point),
                           PartFor(space, i, preset.proposal)};
      const int64_t size = GridSize(space.children[i], part.point);
      Fill(is_list ? Slot{&value[i]}
                   : Slot{&value[space.keys[i]], &value, &space.keys[i]},
           space.children[i], DeriveSeed(seed, KeyOf(space, i)), cell % size,
           part);
      cell /= size;
    }
  }

  const Picker* picker_;
  Preset whole_;
  std::vector<Deferred> calls_;
  std::vector<Deferred> formulas_;
};

}  // namespace

int64_t GridSize(const Space& space, const Json* point) {
  if (Determines(space, point)) return 1;
  if (point != nullptr && space.picks_one()) {
    return GridSize(*BranchFor(space, *point), point);
  }
  if (space.picks_one() && space.kind != Kind::kGrid) return 1;
  int64_t size = space.kind == Kind::kGrid ? 0 : 1;
  for (size_t i = 0; i < space.children.size(); ++i) {
    const int64_t part = GridSize(space.children[i], PartFor(space, i, point));
    if (space.kind == Kind::kGrid ? __builtin_add_overflow(size, part, &size)
                                  : __builtin_mul_overflow(size, part, &size)) {
      return std::numeric_limits<int64_t>::max();
    }
  }
  return size;
}

void VisitCell(const Space& space, int64_t cell,
               const std::function<void(const Space&, size_t)>& visit) {
  if (space.kind == Kind::kGrid) {
    const Space* option = DescendGrid(space, cell);
    visit(space, option - space.children.data());
    VisitCell(*option, cell, visit);
  } else if (!space.picks_one()) {
    for (const Space& child : space.children) {
      const int64_t size = GridSize(child);
      VisitCell(child, cell % size, visit);
      cell /= size;
    }
  }
}

std::vector<int64_t> CellsOf(const Space& space, const Json& config,
                             const Json* point) {
  if (GridSize(space, point) == 1) return {0};
  if (space.picks_one() && point != nullptr)
    return CellsOf(*BranchFor(space, *point), config, point);
  std::vector<int64_t> cells;
  // Only the first 2^63 cells of a larger grid have numbers.
  const auto add = [&](int64_t base, int64_t stride, int64_t inner) {
    int64_t cell = 0;
    if (!__builtin_mul_overflow(stride, inner, &cell) &&
        !__builtin_add_overflow(base, cell, &cell))
      cells.push_back(cell);
  };
  if (space.picks_one()) {
    const Space* next = space.children.data();
    int64_t first = 0;
    for (const Space* option : BranchesFor(space, config)) {
      for (; next != option; ++next) {
        if (__builtin_add_overflow(first, GridSize(*next), &first))
          return cells;
      }
      for (const int64_t inner : CellsOf(*option, config)) add(first, 1, inner);
    }
    return cells;
  }
  cells = {0};
  int64_t stride = 1;
  const Json absent;  // A formula whose operand is inactive leaves no key.
  for (size_t i = 0; i < space.children.size(); ++i) {
    const Json* value = PartFor(space, i, &config);
    const Json* part = PartFor(space, i, point);
    const std::vector<int64_t> inners =
        CellsOf(space.children[i], value ? *value : absent, part);
    for (const int64_t base : std::exchange(cells, {})) {
      for (const int64_t inner : inners) add(base, stride, inner);
    }
    if (__builtin_mul_overflow(stride, GridSize(space.children[i], part),
                               &stride))
      stride = std::numeric_limits<int64_t>::max();
  }
  std::ranges::sort(cells);
  return cells;
}

Json Sample(const Space& space, uint64_t seed, int64_t cell, Preset preset) {
  return Sampler().Run(space, seed, cell, preset);
}

Json Assemble(const Space& space, uint64_t seed, const Picker& picker,
              int64_t cell, const Json* point) {
  return Sampler(&picker).Run(space, seed, cell, {.point = point});
}

Json Derive(const Space& space, const Json& config) {
  return Sample(space, 0, 0, {&config, &config});
}

bool Admits(const Space& space, const Json& config) {
  return std::ranges::all_of(space.constraints, [&](const Formula& constraint) {
    return constraint.Violation(config) == 0;
  });
}

}  // namespace tune::internal
