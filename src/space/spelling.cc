#include "space/spelling.h"

#include <algorithm>
#include <utility>

#include "space/match.h"

namespace tune::internal {

bool IsSpelledAlike(const Json& a, const Json& b) {
  if (!a.is_structured()) return a.is_number_float() == b.is_number_float();
  return std::equal(a.begin(), a.end(), b.begin(), b.end(), IsSpelledAlike);
}

Json Respell(const Space& space, Json config) {
  if (space.kind == Space::Kind::kConstant && space.constant == config)
    return space.constant;
  if (space.number && config.is_number_float() && space.number->is_whole() &&
      space.number->Holds(config.get<double>()))
    return space.number->Nearest(config.get<double>());
  if (space.picks_one()) {
    const Space* option = BranchFor(space, config);
    return option ? Respell(*option, std::move(config)) : config;
  }
  for (size_t i = 0; i < space.children.size(); ++i) {
    if (PartFor(space, i, &config) == nullptr) continue;
    Json& part = config.is_array() ? config[i] : config[space.keys[i]];
    part = Respell(space.children[i], std::move(part));
  }
  return config;
}

}  // namespace tune::internal
