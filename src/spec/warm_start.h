// The key `warm_start`: takes trials from its sources, or from the record.
#ifndef TUNE_SPEC_WARM_START_H_
#define TUNE_SPEC_WARM_START_H_

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "base/error.h"
#include "base/setting.h"
#include "os/file.h"
#include "search/source_trial.h"
#include "space/space.h"

namespace tune::internal {

SettingList WarmStartSettings();

// What the sources are read against.
struct WarmStartContext {
  const Space& space;
  const Study& study;
  const Path& base_dir;
  const Path& dir;  // The experiment's own folder.
  // The stored settings of its last run, if there was one.
  const std::optional<Json>& before;
};

// The trials of each source.
struct WarmStartSources {
  std::vector<SourceTrials> trials;
  // What the record must keep, if a source was read anew.
  std::map<std::string, Json> notes;
  // A source is gone, and `upload` may yet bring back a record with its copy.
  std::optional<InputError> missing;
  Strings taken;  // A line for each source that was read anew.
  Strings warnings;
};

// `settings` are the whole experiment's. A source that the last run named too
// is not read again. Throws InputError.
WarmStartSources ReadWarmStart(const Field& settings,
                               const WarmStartContext& context);

}  // namespace tune::internal

#endif  // TUNE_SPEC_WARM_START_H_
