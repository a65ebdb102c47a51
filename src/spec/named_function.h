// The names of training code that a program gives directly.
#ifndef TUNE_SPEC_NAMED_FUNCTION_H_
#define TUNE_SPEC_NAMED_FUNCTION_H_

#include <string>

#include "tune/experiment.h"
#include "tune/function.h"

namespace tune::internal {

struct NamedFunction {
  // For people and the record, such as "Train()". A rebuild leaves it as it is,
  // unless the program is stripped or its lambdas are numbered anew.
  std::string name;
  std::string address;  // For the trial processes of this very program.
};

// Throws InputError if those processes could not find it.
NamedFunction NameFunction(const Function& function);

// Writes the name of the experiment's function, if it has one, into its
// settings. Throws InputError if they name a trainable too.
Experiment WithFunctionNamed(Experiment experiment);

}  // namespace tune::internal

#endif  // TUNE_SPEC_NAMED_FUNCTION_H_
