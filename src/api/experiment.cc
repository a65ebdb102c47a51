#include "tune/experiment.h"

#include "base/status.h"
#include "spec/settings_file.h"

namespace tune {

absl::StatusOr<Experiment> Experiment::FromFile(
    const std::filesystem::path& file) {
  return internal::CatchAsStatus([&] {
    const auto settings = internal::SettingsFile::Read(file);
    return Experiment{.settings = settings.json(),
                      .base_dir = std::filesystem::absolute(file).parent_path(),
                      .file = std::filesystem::absolute(file),
                      .parameter_order = settings.ParameterOrder()};
  });
}

}  // namespace tune
