// Prints docs/experiment.schema.json, for `tools/dev schema`. Not installed.
#include <iostream>

#include "spec/schema.h"

int main() {
  std::cout << tune::internal::ExperimentSchema() << std::flush;
  return std::cout ? 0 : 1;
}
