#include "space/space.h"

#include <fmt/format.h>

#include <algorithm>
#include <limits>

namespace tune::internal {
namespace {

using Kind = Space::Kind;

std::string KeyOf(const Space& parent, size_t index) {
  return parent.kind == Kind::kObject ? parent.keys[index]
                                      : std::to_string(index);
}

// The part of `given` that belongs to a child of an object.
const Json* PartFor(const Space& object, size_t index, const Json* given) {
  if (given == nullptr) return nullptr;
  const auto part = given->find(object.keys[index]);
  return part == given->end() ? nullptr : &*part;
}

// Whether `given` could be, or be part of, a value of `space`.
bool Matches(const Space& space, const Json& given) {
  if (space.kind == Kind::kConstant) return space.constant == given;
  if (space.kind == Kind::kNumber) return given.is_number();
  if (space.picks_one()) {
    return std::ranges::any_of(space.children, [&](const Space& option) {
      return Matches(option, given);
    });
  }
  if (space.kind != Kind::kObject) return true;
  size_t matched = 0;
  for (size_t i = 0; i < space.children.size(); ++i) {
    const Json* part = PartFor(space, i, &given);
    if (part != nullptr && Matches(space.children[i], *part)) ++matched;
  }
  return given.is_object() && matched == given.size();
}

// The branch that `given` picks: the first that it matches, else null.
const Space* BranchFor(const Space& space, const Json& given) {
  const auto found = std::ranges::find_if(
      space.children,
      [&](const Space& option) { return Matches(option, given); });
  return found == space.children.end() ? nullptr : &*found;
}

// Whether `given` leaves nothing in `space` to draw.
bool Settles(const Space& space, const Json* given) {
  if (given == nullptr) return false;
  if (space.picks_one()) return BranchFor(space, *given) == nullptr;
  return space.kind != Kind::kObject || !given->is_object();
}

class Sampler {
 public:
  Json Run(const Space& space, uint64_t seed, int64_t cell, Preset preset) {
    Json config;
    Fill(config, space, seed, cell, preset);
    for (const Call& call : calls_)
      *call.slot = call.space->function(config, call.seed);
    return config;
  }

 private:
  struct Call {
    Json* slot;
    const Space* space;
    uint64_t seed;
  };

  void Fill(Json& slot, const Space& space, uint64_t seed, int64_t cell,
            Preset preset) {
    if (Settles(space, preset.point)) {
      slot = *preset.point;
    } else if (Settles(space, preset.proposal) && GridSize(space) == 1) {
      slot = *preset.proposal;
    } else if (space.picks_one()) {
      FillOne(slot, space, seed, cell, preset);
    } else if (space.kind == Kind::kObject || space.kind == Kind::kList) {
      FillAll(slot, space, seed, cell, preset);
    } else if (space.number) {
      Random random(seed);
      slot = space.number->Sample(random);
    } else if (space.kind == Kind::kFunction) {
      calls_.push_back({&slot, &space, seed});
    } else {
      slot = space.constant;
    }
  }

  void FillOne(Json& slot, const Space& space, uint64_t seed, int64_t cell,
               Preset preset) {
    const Space* branch = space.children.data();
    if (preset.point != nullptr) {
      branch = BranchFor(space, *preset.point);
    } else if (space.kind == Kind::kGrid) {
      for (; cell >= GridSize(*branch); ++branch) cell -= GridSize(*branch);
      if (preset.proposal != nullptr && !Matches(*branch, *preset.proposal)) {
        preset.proposal = nullptr;
      }
    } else if (preset.proposal != nullptr) {
      branch = BranchFor(space, *preset.proposal);
    } else {
      branch += Random(seed).Below(space.children.size());
    }
    Fill(slot, *branch, DeriveSeed(seed, branch - space.children.data()), cell,
         preset);
  }

  void FillAll(Json& slot, const Space& space, uint64_t seed, int64_t cell,
               Preset preset) {
    const bool is_list = space.kind == Kind::kList;
    // A list gets its full size first: calls_ points into it.
    slot =
        is_list ? Json(Json::array_t(space.children.size())) : Json::object();
    // A searcher may add parameters of its own.
    if (!is_list && preset.proposal != nullptr &&
        preset.proposal->is_object()) {
      slot = *preset.proposal;
    }
    for (size_t i = 0; i < space.children.size(); ++i) {
      const Preset part = is_list ? Preset{}
                                  : Preset{PartFor(space, i, preset.point),
                                           PartFor(space, i, preset.proposal)};
      const int64_t size = GridSize(space.children[i], part.point);
      Fill(is_list ? slot[i] : slot[space.keys[i]], space.children[i],
           DeriveSeed(seed, KeyOf(space, i)), cell % size, part);
      cell /= size;
    }
  }

  std::vector<Call> calls_;
};

bool IsFixed(const Space& space) {
  return !HasRandomPart(space) && GridSize(space) == 1;
}

// An option as its fixed parts show it.
std::string Label(const Space& option) {
  if (IsFixed(option)) return Quote(Sample(option, 0));
  if (option.number) return option.number->Describe();
  Words fixed;
  for (size_t i = 0; i < option.keys.size(); ++i) {
    if (IsFixed(option.children[i])) {
      fixed.push_back(option.keys[i] + "=" + Label(option.children[i]));
    }
  }
  fixed.emplace_back("...");
  return "{" + Join(fixed) + "}";
}

void Describe(const Space& space, const std::string& path,
              const std::string& condition, std::vector<ParameterInfo>& out) {
  if (space.number) {
    out.push_back({path, space.number->Describe() + condition, true});
  } else if (space.kind == Kind::kFunction) {
    out.push_back(
        {path, "the function " + Quote(space.constant) + condition, true});
  } else if (space.kind == Kind::kConstant) {
    if (condition.empty()) out.push_back({path, Quote(space.constant), false});
  } else if (space.picks_one()) {
    Words labels;
    for (const Space& option : space.children) labels.push_back(Label(option));
    out.push_back({path,
                   (space.kind == Kind::kGrid ? "each of " : "one of ") +
                       Join(labels) + condition,
                   labels.size() > 1});
    for (size_t i = 0; i < labels.size(); ++i) {
      if (space.children[i].number) continue;
      Describe(space.children[i], path, ", with " + labels[i] + condition, out);
    }
  } else {
    for (size_t i = 0; i < space.children.size(); ++i) {
      Describe(space.children[i],
               (path.empty() ? "" : path + "/") + KeyOf(space, i), condition,
               out);
    }
  }
}

}  // namespace

int64_t GridSize(const Space& space, const Json* point) {
  if (Settles(space, point)) return 1;
  if (point != nullptr && space.picks_one())
    return GridSize(*BranchFor(space, *point), point);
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

Json Sample(const Space& space, uint64_t seed, int64_t cell, Preset preset) {
  return Sampler().Run(space, seed, cell, preset);
}

bool HasRandomPart(const Space& space) {
  if (space.number) return space.number->size() != 1;
  return space.kind == Kind::kFunction ||
         (space.picks_one() && space.kind != Kind::kGrid &&
          space.children.size() > 1) ||
         std::ranges::any_of(space.children, HasRandomPart);
}

void CheckPoint(const Space& space, const Field& point) {
  if (space.kind == Kind::kNumber && !point.json().is_number())
    point.Expected("a number");
  const bool has_branches =
      space.picks_one() &&
      std::ranges::any_of(space.children, [](const Space& option) {
        return option.kind == Kind::kObject;
      });
  if (has_branches && BranchFor(space, point.json()) == nullptr) {
    point.Expected("a value that fits one of the options in `config`");
  }
  if (space.kind != Kind::kObject) return;
  point.AllowKeys(space.keys);
  for (size_t i = 0; i < space.keys.size(); ++i) {
    if (const auto part = point.Find(space.keys[i]))
      CheckPoint(space.children[i], *part);
  }
}

bool MayHave(const Space& space, std::string_view path) {
  if (space.kind == Kind::kFunction) return true;
  if (space.kind == Kind::kConstant)
    return FindPath(space.constant, path) != nullptr;
  for (size_t i = 0; i < space.children.size(); ++i) {
    std::string_view rest = path;
    if (!space.picks_one()) {
      const std::string key = KeyOf(space, i);
      if (path == key) return true;
      if (!path.starts_with(key + "/")) continue;
      rest.remove_prefix(key.size() + 1);
    }
    if (MayHave(space.children[i], rest)) return true;
  }
  return false;
}

std::vector<ParameterInfo> DescribeParameters(const Space& space) {
  std::vector<ParameterInfo> parameters;
  Describe(space, "", "", parameters);
  return parameters;
}

}  // namespace tune::internal
