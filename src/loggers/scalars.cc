#include "loggers/scalars.h"

#include "analysis/result_rows.h"

namespace tune::internal {

void ForEachScalar(
    const Json& row, bool with_config,
    const std::function<void(const std::string&, const Json&)>& take) {
  for (const auto& [key, value] : row.get_ref<const Json::object_t&>()) {
    if (value.is_number()) {
      if (!IsResultField(key) || key == "training_iteration" ||
          key == "time_total_s" || key == "time_this_iter_s")
        take(key, value);
    } else if (value.is_object() && (with_config || key != "config")) {
      for (const auto& [inner, leaf] : Flatten(value)) {
        if (leaf->is_number()) take((key + '/').append(inner), *leaf);
      }
    }
  }
}

}  // namespace tune::internal
