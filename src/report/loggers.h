#ifndef TUNE_REPORT_LOGGERS_H_
#define TUNE_REPORT_LOGGERS_H_

#include <vector>

#include "base/field.h"
#include "report/view_format.h"

namespace tune::internal {

// What an experiment's `loggers` ask for.
struct Loggers {
  std::vector<MakeViewFormat> views;
};

// Reads a list of objects with a `type`. Throws InputError.
Loggers ReadLoggers(const Field& list);

}  // namespace tune::internal

#endif  // TUNE_REPORT_LOGGERS_H_
