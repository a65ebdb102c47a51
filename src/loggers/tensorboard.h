#ifndef TUNE_LOGGERS_TENSORBOARD_H_
#define TUNE_LOGGERS_TENSORBOARD_H_

#include <memory>

#include "follow/history_format.h"

namespace tune::internal {

// An event file: the trial's first config for the HParams table, and then one
// event of scalars for each result, with its `sequence` as the step.
std::unique_ptr<HistoryFormat> MakeTensorBoardFormat();

}  // namespace tune::internal

#endif  // TUNE_LOGGERS_TENSORBOARD_H_
