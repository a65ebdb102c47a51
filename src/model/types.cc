#include "model/types.h"

#include <array>

namespace tune::internal {

const char* StatusName(TrialStatus status) {
  constexpr std::array kNames = {"PENDING", "RUNNING", "PAUSED", "TERMINATED",
                                 "ERROR"};
  return kNames.at(static_cast<size_t>(status));
}

}  // namespace tune::internal
