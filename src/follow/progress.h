#ifndef TUNE_FOLLOW_PROGRESS_H_
#define TUNE_FOLLOW_PROGRESS_H_

#include <optional>
#include <string>
#include <vector>

#include "base/setting.h"

namespace tune::internal {

// A column of the live table.
struct Column {
  std::string key;
  std::string label;
};

// The columns of the live table; nothing where it chooses them itself.
struct ProgressSpec {
  std::optional<std::vector<Column>> metrics;
  std::optional<std::vector<Column>> params;
};

// The key `progress`.
SettingList ProgressSettings();

// Throws InputError.
ProgressSpec ReadProgress(const Field& progress);

}  // namespace tune::internal

#endif  // TUNE_FOLLOW_PROGRESS_H_
