// The right-hand side of a Hydra override, such as "tag(log, interval(1, 9))".
#ifndef TUNE_IMPORT_HYDRA_SWEEP_H_
#define TUNE_IMPORT_HYDRA_SWEEP_H_

#include "base/field.h"

namespace tune::internal {

// What such a text gives once its functions are applied.
struct HydraSweep {
  enum class Kind { kValue, kChoice, kRange, kInterval };

  Kind kind = Kind::kValue;
  // The value, the items, [start, stop, step] or [start, end].
  Json json;
  bool log = false;  // It is tagged so.
  bool shuffled = false;
};

// Throws InputError for bad syntax, and for what needs Hydra's config folder.
HydraSweep ParseHydraSweep(const Field& text);

}  // namespace tune::internal

#endif  // TUNE_IMPORT_HYDRA_SWEEP_H_
