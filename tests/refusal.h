#ifndef TUNE_TESTS_REFUSAL_H_
#define TUNE_TESTS_REFUSAL_H_

#include <string>

#include "base/error.h"

namespace tune::internal {

// The message of the InputError that `call` throws.
template <typename F>
std::string RefusalOf(F call) {
  try {
    call();
  } catch (const InputError& error) {
    return error.what();
  }
  return "(accepted)";
}

}  // namespace tune::internal

#endif  // TUNE_TESTS_REFUSAL_H_
