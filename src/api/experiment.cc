#include "tune/experiment.h"

#include "base/status.h"
#include "spec/settings_file.h"

namespace tune {

absl::StatusOr<Experiment> Experiment::FromFile(
    const std::filesystem::path& file) {
  return internal::CatchAsStatus([&] {
    return Experiment{.settings = internal::SettingsFile::Read(file).json(),
                      .base_dir = std::filesystem::absolute(file).parent_path(),
                      .file = std::filesystem::absolute(file)};
  });
}

}  // namespace tune
