// The one place where exceptions become statuses.
#ifndef TUNE_BASE_STATUS_H_
#define TUNE_BASE_STATUS_H_

#include <exception>

#include "absl/status/statusor.h"
#include "base/error.h"

namespace tune::internal {

template <typename F>
auto CatchAsStatus(F work) -> absl::StatusOr<decltype(work())> {
  try {
    return work();
  } catch (const InputError& error) {
    return absl::InvalidArgumentError(error.what());
  } catch (const NotFoundError& error) {
    return absl::NotFoundError(error.what());
  } catch (const std::exception& error) {
    return absl::AbortedError(error.what());
  }
}

}  // namespace tune::internal

#endif  // TUNE_BASE_STATUS_H_
