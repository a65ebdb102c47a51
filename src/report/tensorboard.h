#ifndef TUNE_REPORT_TENSORBOARD_H_
#define TUNE_REPORT_TENSORBOARD_H_

#include <memory>

#include "report/view_format.h"

namespace tune::internal {

// An event file: the trial's first config for the HParams table, and then one
// event of scalars for each result, with its `sequence` as the step.
std::unique_ptr<ViewFormat> MakeTensorBoardView();

}  // namespace tune::internal

#endif  // TUNE_REPORT_TENSORBOARD_H_
