// The command with which a shell trial reports.
#include <cstdlib>

#include "trial/connection.h"
#include "tunectl/common.h"

namespace tune::internal {
namespace {

Json ValueToReport(const std::string& text) {
  if (auto number = ParseNumber(text)) return *number;
  if (Lower(text) == "true" || Lower(text) == "false")
    return Lower(text) == "true";
  return text;
}

}  // namespace

int ReportCommand(const Arguments& arguments) {
  Json message = {{"type", "report"}, {"metrics", Json::object()}};
  for (const std::string& assignment : arguments.assignments) {
    const auto [key, text] = SplitAssignment(assignment, "a metric");
    message["metrics"][key] = ValueToReport(text);
  }
  if (!arguments.checkpoint.empty())
    message["checkpoint"] =
        std::filesystem::absolute(arguments.checkpoint).string();
  if (std::getenv("TUNE_SOCKET") == nullptr) {
    Print(Dump(message["metrics"]) + '\n');
    return AsNumber(message["metrics"].value("done", Json())).value_or(0) != 0
               ? kExitStopTrial
               : 0;
  }
  TrialConnection connection;
  connection.Greet();
  return connection.Ask(message).at("type") == "continue" ? 0 : kExitStopTrial;
}

}  // namespace tune::internal
