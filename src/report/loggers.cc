#include "report/loggers.h"

#include <set>

namespace tune::internal {

Loggers ReadLoggers(const Field& list) {
  Loggers loggers;
  std::set<std::string> seen;
  for (const Field& logger : list.Items()) {
    const std::string type = logger.Get("type").OneOf({"json", "csv"});
    if (!seen.insert(type).second) logger.Fail(type + " is listed twice");
    logger.AllowKeys({"type"});
    loggers.views.emplace_back(type == "json" ? MakeJsonView : MakeCsvView);
  }
  return loggers;
}

}  // namespace tune::internal
