#ifndef TUNE_LOGGERS_SCALARS_H_
#define TUNE_LOGGERS_SCALARS_H_

#include <functional>
#include <string>

#include "json/json.h"

namespace tune::internal {

// The numbers worth plotting in a row of result.json: the trial's own, under
// keys joined by "/", its iteration and its times, and on request "config/KEY".
void ForEachScalar(const Json& row, bool with_config,
                   const std::function<void(const std::string& key,
                                            const Json& number)>& take);

}  // namespace tune::internal

#endif  // TUNE_LOGGERS_SCALARS_H_
