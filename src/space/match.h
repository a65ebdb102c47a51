// Finds the way back from a value to the part of the space that gives it.
#ifndef TUNE_SPACE_MATCH_H_
#define TUNE_SPACE_MATCH_H_

#include <functional>
#include <string>
#include <vector>

#include "space/space.h"

namespace tune::internal {

// The key, or the position, of a child of an object or a list.
std::string KeyOf(const Space& parent, size_t index);

// The part of `given` that belongs to a child of an object or a list, or null.
const Json* PartFor(const Space& parent, size_t index, const Json* given);

// Whether `given` could be, or be part of, a value of `space`. A number need
// not be in range.
bool Matches(const Space& space, const Json& given);

// The option that `given` fits best, and the first of equals; null if it
// matches none. With the whole config, formulas are told apart too.
const Space* BranchFor(const Space& space, const Json& given,
                       const Json* config = nullptr);

// Every option that could have given `given`, in order; if there is none, those
// that it matches.
std::vector<const Space*> BranchesFor(const Space& space, const Json& given);

// Whether `config`, which may have been through JSON text, has all the values
// that `point` fixes.
bool HasValuesOf(const Space& space, const Json& config, const Json& point);

// The inverse of Assemble: tells `visit` the number, or the option's index, at
// each active node. False if `config` lacks a value or has an unlisted option.
bool VisitValues(const Space& space, const Json& config,
                 const std::function<void(const Space&, double)>& visit);

}  // namespace tune::internal

#endif  // TUNE_SPACE_MATCH_H_
