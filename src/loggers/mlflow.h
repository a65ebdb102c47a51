#ifndef TUNE_LOGGERS_MLFLOW_H_
#define TUNE_LOGGERS_MLFLOW_H_

#include "base/setting.h"
#include "loggers/service.h"

namespace tune::internal {

SettingList MlflowSettings();

// Logs to an MLflow tracking server over its REST API. Throws InputError.
ServiceLogger ReadMlflowLogger(const Field& options,
                               const LoggerContext& context);

}  // namespace tune::internal

#endif  // TUNE_LOGGERS_MLFLOW_H_
