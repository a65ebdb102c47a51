#ifndef TUNE_SPEC_SCHEMA_H_
#define TUNE_SPEC_SCHEMA_H_

#include <string>

namespace tune::internal {

// The text of docs/experiment.schema.json, made from ExperimentSettings.
std::string ExperimentSchema();

}  // namespace tune::internal

#endif  // TUNE_SPEC_SCHEMA_H_
