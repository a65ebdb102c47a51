#ifndef TUNE_LOGGERS_WANDB_H_
#define TUNE_LOGGERS_WANDB_H_

#include "base/setting.h"
#include "loggers/service.h"

namespace tune::internal {

SettingList WandbSettings();

// Logs to Weights & Biases, through its Python client in a bridge process. May
// run the command that gives the key. Throws InputError.
ServiceLogger ReadWandbLogger(const Field& options,
                              const LoggerContext& context);

}  // namespace tune::internal

#endif  // TUNE_LOGGERS_WANDB_H_
