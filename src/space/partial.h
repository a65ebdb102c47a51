// A config of which the user gives only a part, as to `tunectl add`.
#ifndef TUNE_SPACE_PARTIAL_H_
#define TUNE_SPACE_PARTIAL_H_

#include <map>
#include <vector>

#include "space/space.h"

namespace tune::internal {

// Turns an object, whose keys may be paths such as "optimizer/lr", into a part
// of a config. A value that the space has gets the space's type, as 3 for 3.0.
// Throws InputError for an unknown key or a value of the wrong kind, but not
// for a value outside its range.
Json ReadPartialConfig(const Space& space, const Json& given);

// What a partial config leaves of each node that it bears on: for a number its
// value, and for a choice the indexes of the options that suit it best.
using Pins = std::map<const Space*, std::vector<double>>;
Pins PinsOf(const Space& space, const Json& partial);

// Writes `partial` over `config`, going into the objects that both have.
void Overlay(const Json& partial, Json& config);

// A sentence for each range or constraint that a whole config breaks.
Strings DescribeBreaches(const Space& space, const Json& config);

}  // namespace tune::internal

#endif  // TUNE_SPACE_PARTIAL_H_
