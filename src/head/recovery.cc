#include "head/recovery.h"

#include "base/error.h"
#include "upload/recovery.h"

namespace tune::internal {

std::vector<CheckedExperiment> CheckAndRecover(
    size_t count, const std::function<CheckedExperiment(size_t)>& check,
    bool quiet) {
  std::vector<CheckedExperiment> experiments;
  experiments.reserve(count);
  for (size_t i = 0; i < count; ++i) experiments.push_back(check(i));
  for (size_t i = 0; i < count; ++i) {
    const std::string& upload = experiments[i].deployment.upload();
    if (!upload.empty() && RecoverFromStore(Upload::Deserialize(upload),
                                            experiments[i].spec.dir, quiet))
      experiments[i] = check(i);
    if (const auto& missing = experiments[i].spec.missing_source)
      throw InputError(*missing);
  }
  return experiments;
}

}  // namespace tune::internal
