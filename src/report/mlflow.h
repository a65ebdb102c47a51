#ifndef TUNE_REPORT_MLFLOW_H_
#define TUNE_REPORT_MLFLOW_H_

#include "report/service.h"
#include "spec/spec.h"

namespace tune::internal {

// Logs to an MLflow tracking server over its REST API. Throws InputError.
ServiceLogger ReadMlflowLogger(const Field& options, const Spec& spec);

}  // namespace tune::internal

#endif  // TUNE_REPORT_MLFLOW_H_
