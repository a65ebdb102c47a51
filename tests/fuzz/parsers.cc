// libFuzzer's target. An input's first letter picks the parser: `f` for an
// experiment file, `s` for lines of --set, `p` for lines of the trial protocol.
// Anything but a refusal by the documented exception is a finding.
#include <sstream>

#include "space/placeholders.h"
#include "spec/settings_file.h"
#include "spec/spec.h"
#include "worker/request.h"
#include "worker/step_counter.h"

namespace tune::internal {
namespace {

// As `tunectl check` does, but runs no program.
void Check(const SettingsFile& file) try {
  const Spec spec =
      ReadSpec({.settings = file.json(), .base_dir = "/nonexistent"},
               [](const Path& /*dir*/) { return std::nullopt; });
  DescribeParameters(*spec.space);
  if (const auto trial = spec.plan->Create(0, nullptr))
    ExpandCommand(spec.trainable.command, {trial->config.get()});
} catch (const InputError& error) {
  throw file.Locate(error);
}

void ReadAssignments(const std::string& text) {
  SettingsFile file("fuzz.json", R"({
    "trainable": {"command": ["true", "{x}"]}, "metric": "loss", "mode": "min",
    "seed": 1, "config": {"x": {"uniform": [0, 1]}}, "scheduler": "asha"})");
  std::istringstream lines(text);
  for (std::string line; std::getline(lines, line);) file.Set(line);
  Check(file);
}

void ReadRequests(const std::string& text) {
  wire::Experiment experiment;
  experiment.set_metric("val/loss");
  experiment.set_save_every(3);
  StepCounter counter(experiment, {});
  std::istringstream lines(text);
  for (std::string line; std::getline(lines, line);) {
    Request request = ParseRequest(line);
    if (auto* report = std::get_if<ReportRequest>(&request))
      Parse(counter.Count(std::move(report->metrics), {}, 1, 1).metrics_json());
  }
}

}  // namespace
}  // namespace tune::internal

extern "C" int LLVMFuzzerTestOneInput(const char* data, size_t size) try {
  if (size == 0) return 0;
  const std::string text(data + 1, size - 1);
  if (data[0] == 'f') tune::internal::Check({"fuzz.json", text});
  if (data[0] == 's') tune::internal::ReadAssignments(text);
  if (data[0] == 'p') tune::internal::ReadRequests(text);
  return 0;
} catch (const tune::internal::Error&) {
  return 0;
}
