#ifndef TUNE_REPORT_LOGGERS_H_
#define TUNE_REPORT_LOGGERS_H_

#include <vector>

#include "report/service.h"
#include "report/view_format.h"
#include "spec/spec.h"

namespace tune::internal {

// What an experiment's `loggers` ask for.
struct Loggers {
  std::vector<MakeViewFormat> views;
  std::vector<ServiceLogger> services;
};

// Throws InputError.
Loggers ReadLoggers(const Spec& spec);

}  // namespace tune::internal

#endif  // TUNE_REPORT_LOGGERS_H_
