#ifndef TUNE_HEAD_CALLBACKS_H_
#define TUNE_HEAD_CALLBACKS_H_

#include <memory>
#include <vector>

#include "base/field.h"
#include "spec/spec.h"
#include "tune/callback.h"

namespace tune::internal {

// Makes the built-in callbacks from a list of objects with a `type`. Throws
// InputError.
std::vector<std::shared_ptr<Callback>> ReadCallbacks(const Field& list,
                                                     const Spec& spec);

}  // namespace tune::internal

#endif  // TUNE_HEAD_CALLBACKS_H_
