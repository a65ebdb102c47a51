// How a Function is named to another process of the same program: by where its
// code is, counted from where the program was loaded.
#ifndef TUNE_TRIAL_FUNCTION_ADDRESS_H_
#define TUNE_TRIAL_FUNCTION_ADDRESS_H_

#include <optional>
#include <string>

#include "tune/function.h"

namespace tune::internal {

// Nothing if the code is not in the program itself. No registered name looks
// like the result.
std::optional<std::string> AddressOf(const FunctionCode& code);

// Null unless `address` has the form that AddressOf gives.
TrainFunction FunctionAt(const std::string& address);

}  // namespace tune::internal

#endif  // TUNE_TRIAL_FUNCTION_ADDRESS_H_
