// Reads a config that another space gave, such as the space of an experiment
// before it was amended.
#ifndef TUNE_SPACE_FOREIGN_H_
#define TUNE_SPACE_FOREIGN_H_

#include <functional>
#include <string>
#include <vector>

#include "space/space.h"

namespace tune::internal {

Json WithoutUnknownKeys(const Space& space, const Json& value);

// Whether `config` has no constant or option but those of the space. Keys that
// only one of them has, and numbers out of range, make no difference.
bool AgreesWith(const Space& space, const Json& config);

// A number or a list of options in a space, with a config's value of it.
struct ParameterValue {
  const Space& node;
  const std::string& path;
  const Json& value;
  const Space* option;  // The one that `value` agrees with, if any.
};

// Visits each parameter that is active in `config` and has a value there.
void VisitParameters(const Space& space, const Json& config,
                     const std::function<void(const ParameterValue&)>& visit);

// The options of a node if they are all plain numbers; otherwise none.
std::vector<double> NumericOptions(const Space& node);

}  // namespace tune::internal

#endif  // TUNE_SPACE_FOREIGN_H_
