#include "files/trial_log.h"

namespace tune::internal {

void AppendToLog(const Path& log, std::string_view text, int64_t limit) {
  std::error_code missing;
  const auto size =
      static_cast<int64_t>(std::filesystem::file_size(log, missing));
  if (missing) {
    MakeDirs(log.parent_path());
  } else if (size + std::ssize(text) > limit) {
    std::filesystem::rename(log, log.string() + ".1");
  }
  AppendToFile(log, text);
}

}  // namespace tune::internal
