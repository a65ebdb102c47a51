#include "worker/hydra_plugin.h"

#include <string_view>

namespace tune::internal {
namespace {

constexpr std::string_view kHydraPlugin = R"(import os

import hydra
from hydra.plugins.search_path_plugin import SearchPathPlugin


class TrialFolder(SearchPathPlugin):
    def manipulate_search_path(self, search_path):
        # Hydra 1.0 has no oc.env.
        if "TUNE_TRIAL_DIR" in os.environ and not hydra.__version__.startswith("1.0."):
            folder = os.path.join(os.path.dirname(__file__), "_tunectl")
            search_path.prepend("tunectl", "file://" + folder)
)";

constexpr std::string_view kHydraOutput = R"(# @package hydra
run:
  dir: ${oc.env:TUNE_TRIAL_DIR}/hydra
sweep:
  dir: ${oc.env:TUNE_TRIAL_DIR}/hydra
  subdir: ${hydra.job.num}
)";

}  // namespace

void WriteHydraPlugin(const Path& dir) {
  const Path plugins = dir / "hydra_plugins";
  const Path output = plugins / "_tunectl" / "hydra" / "output";
  MakeDirs(output);
  WriteFile(plugins / "tunectl_trial_folder.py", kHydraPlugin);
  WriteFile(output / "default.yaml", kHydraOutput);
}

}  // namespace tune::internal
