#include "api/detached_run.h"

#include <fcntl.h>
#include <fmt/format.h>

#include <cstdlib>
#include <string>
#include <utility>

#include "base/error.h"
#include "head/detach.h"
#include "json/json.h"
#include "os/private_dir.h"
#include "os/process.h"

namespace tune::internal {
namespace {

constexpr const char* kDetachedRunVariable = "TUNE_DETACHED_RUN";

std::optional<Strings>& ArgumentsOfInit() {
  static auto* const arguments = new std::optional<Strings>;
  return *arguments;
}

void RefuseWhatCannotDetach(const Experiment& experiment,
                            const RunOptions& options) {
  for (const auto& [name, given] :
       {std::pair("blobs", !experiment.blobs.empty()),
        std::pair("searchers", !experiment.searchers.empty()),
        std::pair("schedulers", !experiment.schedulers.empty()),
        std::pair("functions", !experiment.functions.empty()),
        std::pair("policies", !experiment.policies.empty()),
        std::pair("backends", !experiment.backends.empty()),
        std::pair("stoppers", !experiment.stoppers.empty()),
        std::pair("callbacks", !experiment.callbacks.empty()),
        std::pair("trainable", experiment.trainable.has_value()),
        std::pair("stop_token", options.stop_token.stop_possible()),
        std::pair("log_sink", options.log_sink != nullptr)}) {
    if (!given) continue;
    throw InputError(fmt::format(
        "detach: the run goes on in another process, which cannot use this "
        "one's `{}`",
        name));
  }
}

// As CBOR, which keeps every number and every byte of a path.
std::string SerializeDetachedRun(const DetachedRun& run) {
  Json json = {{"resources", run.options.resources},
               {"cluster", run.options.cluster.string()},
               {"retry_failed", run.options.retry_failed},
               {"amend", run.options.amend},
               {"quiet", run.options.quiet},
               {"experiments", Json::array()}};
  for (const Experiment& experiment : run.experiments) {
    RefuseWhatCannotDetach(experiment, run.options);
    json["experiments"].push_back(
        {{"settings", experiment.settings},
         {"base_dir", experiment.base_dir.string()},
         {"file", experiment.file.string()},
         {"parameter_order", experiment.parameter_order}});
  }
  std::string bytes;
  Json::to_cbor(json, bytes);
  return bytes;
}

DetachedRun ParseDetachedRun(const std::string& bytes) {
  const Json json = Json::from_cbor(bytes);
  DetachedRun run;
  json.at("resources").get_to(run.options.resources);
  run.options.cluster = json.at("cluster").get<std::string>();
  run.options.retry_failed = json.at("retry_failed");
  run.options.amend = json.at("amend");
  run.options.quiet = json.at("quiet");
  for (const Json& one : json.at("experiments")) {
    Experiment& experiment = run.experiments.emplace_back();
    experiment.settings = one.at("settings");
    experiment.base_dir = one.at("base_dir").get<std::string>();
    experiment.file = one.at("file").get<std::string>();
    one.at("parameter_order").get_to(experiment.parameter_order);
  }
  return run;
}

}  // namespace

std::optional<DetachedRun> FindDetachedRun(Strings arguments) {
  ArgumentsOfInit() = std::move(arguments);
  const char* file = std::getenv(kDetachedRunVariable);
  if (file == nullptr) return std::nullopt;
  DetachedRun run = ParseDetachedRun(ReadFile(file));
  // Its trials are this program too.
  unsetenv(kDetachedRunVariable);
  return run;
}

std::vector<Path> StartDetachedRun(const DetachedRun& run) {
  if (!ArgumentsOfInit()) {
    throw InputError(
        "detach: call tune::Init first in main, as the run goes on in this "
        "program started again");
  }
  // Only its owner can read it, as `env` may hold secrets.
  const PrivateDir folder;
  const Path file = folder.path() / "run";
  WriteFile(file, SerializeDetachedRun(run));
  Environment environment = CurrentEnvironment();
  environment[kDetachedRunVariable] = file;
  Strings command = *ArgumentsOfInit();
  command.insert(command.begin(), OwnProgram());
  const Fd nowhere = OpenFile("/dev/null", O_RDWR);
  Pipe messages;
  const pid_t child =
      Spawn(command, environment,
            {nowhere.get(), nowhere.get(), messages.write.get()});
  messages.write = Fd();
  return AwaitDetachedStart(child, messages.read);
}

}  // namespace tune::internal
