#ifndef TUNE_FOLLOW_PROGRESS_H_
#define TUNE_FOLLOW_PROGRESS_H_

#include <optional>
#include <string>
#include <vector>

namespace tune::internal {

struct Column {
  std::string key;
  std::string label;
};

// The columns of the live table; nothing where it chooses them itself.
struct ProgressSpec {
  std::optional<std::vector<Column>> metrics;
  std::optional<std::vector<Column>> params;
};

}  // namespace tune::internal

#endif  // TUNE_FOLLOW_PROGRESS_H_
