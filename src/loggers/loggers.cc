#include "loggers/loggers.h"

#include <set>

#include "loggers/mlflow.h"
#include "loggers/tensorboard.h"
#include "loggers/wandb.h"

namespace tune::internal {

Loggers ReadLoggers(const Field& list, const LoggerContext& context) {
  Loggers loggers;
  std::set<std::string> seen;
  for (const Field& logger : list.Items()) {
    const std::string type = logger.Get("type").OneOf(
        {"json", "csv", "tensorboard", "mlflow", "wandb"});
    if (!seen.insert(type).second) logger.Fail(type + " is listed twice");
    if (type == "mlflow" || type == "wandb") {
      ServiceLogger& service = loggers.services.emplace_back(
          (type == "mlflow" ? ReadMlflowLogger : ReadWandbLogger)(logger,
                                                                  context));
      service.type = type;
      if (const auto wait = logger.Find("wait_s"))
        service.wait_s = wait->NumberAbove(0);
      continue;
    }
    logger.AllowKeys({"type"});
    if (type == "json") loggers.views.emplace_back(MakeJsonFormat);
    if (type == "csv") loggers.views.emplace_back(MakeCsvFormat);
    if (type == "tensorboard")
      loggers.views.emplace_back(MakeTensorBoardFormat);
  }
  return loggers;
}

}  // namespace tune::internal
