#ifndef TUNE_LOGGERS_LOGGERS_H_
#define TUNE_LOGGERS_LOGGERS_H_

#include <vector>

#include "base/setting.h"
#include "follow/history_format.h"
#include "loggers/service.h"

namespace tune::internal {

// What an experiment's `loggers` ask for.
struct Loggers {
  std::vector<MakeHistoryFormat> formats;
  std::vector<ServiceLogger> services;
};

// The key `loggers`.
SettingList LoggerSettings();

// Reads a list of objects with a `type`. Throws InputError.
Loggers ReadLoggers(const Field& list, const LoggerContext& context);

}  // namespace tune::internal

#endif  // TUNE_LOGGERS_LOGGERS_H_
