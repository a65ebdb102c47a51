#include "space/conform.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "space/match.h"

namespace tune::internal {
namespace {

using Kind = Space::Kind;

// Whether the option that is taken decides which other parameters there are.
bool IsConditional(const Space& space) {
  return space.picks_one() &&
         std::ranges::any_of(space.children, [](const Space& option) {
           return option.kind == Kind::kObject || option.kind == Kind::kList ||
                  IsConditional(option);
         });
}

const Space* MemberOf(const Space* object, const std::string& key) {
  if (object == nullptr) return nullptr;
  const auto found = std::ranges::find(object->keys, key);
  if (found == object->keys.end()) return nullptr;
  return &object->children[found - object->keys.begin()];
}

// How many of the values that changed are listed by `option`, and ruled out by
// the `current` one.
int CountVotes(const Space& option, const Space* current, const Json* before,
               const Json& after) {
  if (option.number || (before != nullptr && *before == after)) return 0;
  int votes = 0;
  if (option.picks_one()) {
    for (const Space& inner : option.children)
      votes = std::max(votes, CountVotes(inner, current, before, after));
  } else if (option.kind == Kind::kObject) {
    for (size_t i = 0; i < option.children.size(); ++i) {
      if (const Json* part = PartFor(option, i, &after)) {
        votes +=
            CountVotes(option.children[i], MemberOf(current, option.keys[i]),
                       PartFor(option, i, before), *part);
      }
    }
  } else if (option.kind == Kind::kConstant && option.constant == after) {
    votes = current == nullptr || !Matches(*current, after) ? 1 : 0;
  }
  return votes;
}

// Null if neither value tells which.
const Space* ChooseOption(const Space& choice, const Json* before,
                          const Json& after) {
  if (const Space* matching = BranchFor(choice, after)) return matching;
  const Space* current = before ? BranchFor(choice, *before) : nullptr;
  const Space* chosen = current;
  int most = 0;
  for (const Space& option : choice.children) {
    const int votes = CountVotes(option, current, before, after);
    if (votes > most) chosen = &option;
    most = std::max(most, votes);
  }
  return chosen;
}

// The value of `space` that is nearest to `after`. What must be drawn or
// computed is left out.
std::optional<Json> Project(const Space& space, const Json* before,
                            const Json* after, uint64_t seed) {
  if (space.kind == Kind::kConstant) return std::optional<Json>(space.constant);
  if (after == nullptr || space.formula) return std::nullopt;
  if (space.kind == Kind::kFunction) return std::optional<Json>(*after);
  if (space.number) {
    if (!after->is_number()) return std::nullopt;
    return std::optional<Json>(space.number->Nearest(after->get<double>()));
  }
  if (space.picks_one()) {
    const Space* option = ChooseOption(space, before, *after);
    if (option == nullptr) return std::nullopt;
    return Project(*option, before, after, seed);
  }
  const bool is_list = space.kind == Kind::kList;
  Json projected = is_list ? Json::array() : Json::object();
  for (size_t i = 0; i < space.children.size(); ++i) {
    const uint64_t part_seed = DeriveSeed(seed, i);
    const auto part = Project(space.children[i], PartFor(space, i, before),
                              PartFor(space, i, after), part_seed);
    if (is_list) {  // A list cannot leave an item out.
      projected.push_back(part ? *part : Sample(space.children[i], part_seed));
    } else if (part) {
      projected[space.keys[i]] = *part;
    }
  }
  return std::optional<Json>(std::move(projected));
}

void ProjectConditionalParts(const Space& space, const Json* before,
                             Json& after, uint64_t seed) {
  if (before == nullptr || *before == after) return;
  if (IsConditional(space)) {
    if (!Matches(space, *before)) return;
    after = Project(space, before, &after, seed).value_or(*before);
    return;
  }
  for (size_t i = 0; i < space.children.size(); ++i) {
    if (PartFor(space, i, &after) == nullptr) continue;
    ProjectConditionalParts(
        space.children[i], PartFor(space, i, before),
        space.kind == Kind::kList ? after[i] : after[space.keys[i]], seed);
  }
}

}  // namespace

Json Conform(const Space& space, const Json& before, Json after,
             uint64_t seed) {
  ProjectConditionalParts(space, &before, after, seed);
  return Sample(space, seed, 0, {&after, &after});
}

}  // namespace tune::internal
