#include "report/loggers.h"

#include <set>

#include "report/mlflow.h"
#include "report/tensorboard.h"
#include "report/wandb.h"

namespace tune::internal {

Loggers ReadLoggers(const Spec& spec) {
  Loggers loggers;
  std::set<std::string> seen;
  for (const Field& logger : Field(spec.loggers, "loggers").Items()) {
    const std::string type = logger.Get("type").OneOf(
        {"json", "csv", "tensorboard", "mlflow", "wandb"});
    if (!seen.insert(type).second) logger.Fail(type + " is listed twice");
    if (type == "mlflow" || type == "wandb") {
      ServiceLogger& service = loggers.services.emplace_back((
          type == "mlflow" ? ReadMlflowLogger : ReadWandbLogger)(logger, spec));
      service.type = type;
      if (const auto wait = logger.Find("wait_s"))
        service.wait_s = wait->NumberAbove(0);
      continue;
    }
    logger.AllowKeys({"type"});
    if (type == "json") loggers.views.emplace_back(MakeJsonView);
    if (type == "csv") loggers.views.emplace_back(MakeCsvView);
    if (type == "tensorboard") loggers.views.emplace_back(MakeTensorBoardView);
  }
  return loggers;
}

}  // namespace tune::internal
