#include "loggers/loggers.h"

#include <array>
#include <memory>
#include <set>
#include <string>

#include "loggers/mlflow.h"
#include "loggers/tensorboard.h"
#include "loggers/wandb.h"

namespace tune::internal {
namespace {

// The keys that every service takes.
SettingList ServiceSettings() {
  return {{"wait_s", takes::NumberAbove(0),
           "How long the end of a run waits for an answer.",
           Into<&ServiceLogger::wait_s>()}};
}

template <SettingList (*kOwnSettings)()>
SettingList ForService() {
  return JoinSettings({kOwnSettings(), ServiceSettings()});
}

// A built-in logger. It either writes files in each trial's folder, and has
// `make_format`, or sends to a service, and has `read_service`.
struct LoggerType {
  const char* name;
  std::unique_ptr<HistoryFormat> (*make_format)() = nullptr;
  ServiceLogger (*read_service)(const Field&, const LoggerContext&) = nullptr;
  SettingList (*settings)() = nullptr;
};

constexpr std::array kLoggers = {
    LoggerType{"json", MakeJsonFormat},
    LoggerType{"csv", MakeCsvFormat},
    LoggerType{"tensorboard", MakeTensorBoardFormat},
    LoggerType{.name = "mlflow",
               .read_service = ReadMlflowLogger,
               .settings = ForService<MlflowSettings>},
    LoggerType{.name = "wandb",
               .read_service = ReadWandbLogger,
               .settings = ForService<WandbSettings>},
};

Variants LoggerVariants() { return VariantsOf(kLoggers); }

}  // namespace

SettingList LoggerSettings() {
  return {{"loggers", takes::NameOrChoice(LoggerVariants).List(),
           "Where results are written besides the record. Default: json, csv "
           "and tensorboard."}};
}

Loggers ReadLoggers(const Field& list, const LoggerContext& context) {
  Loggers loggers;
  std::set<std::string> seen;
  for (const Field& logger : list.Items()) {
    const LoggerType& type = kLoggers[ReadVariant(logger, LoggerVariants())];
    if (!seen.insert(type.name).second)
      logger.Fail(std::string(type.name) + " is listed twice");
    if (type.make_format != nullptr) {
      loggers.formats.emplace_back(type.make_format);
      continue;
    }
    ServiceLogger& service =
        loggers.services.emplace_back(type.read_service(logger, context));
    service.type = type.name;
    ReadSettings(logger, ServiceSettings(), service);
  }
  return loggers;
}

}  // namespace tune::internal
