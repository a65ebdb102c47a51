#include "tune/experiment.h"

#include "base/status.h"
#include "os/user_path.h"
#include "spec/settings_file.h"

namespace tune {

absl::StatusOr<Experiment> Experiment::FromFile(
    const std::filesystem::path& file) {
  return internal::CatchAsStatus([&] {
    const auto path = internal::ExpandUnlessPresent(file, ".");
    const auto settings = internal::SettingsFile::Read(path);
    return Experiment{.settings = settings.json(),
                      .base_dir = std::filesystem::absolute(path).parent_path(),
                      .file = std::filesystem::absolute(path),
                      .parameter_order = settings.ParameterOrder()};
  });
}

}  // namespace tune
