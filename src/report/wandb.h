#ifndef TUNE_REPORT_WANDB_H_
#define TUNE_REPORT_WANDB_H_

#include "report/service.h"
#include "spec/spec.h"

namespace tune::internal {

// Logs to Weights & Biases, through its Python client in a bridge process. May
// run the command that gives the key. Throws InputError.
ServiceLogger ReadWandbLogger(const Field& options, const Spec& spec);

}  // namespace tune::internal

#endif  // TUNE_REPORT_WANDB_H_
