#include "spec/amendment.h"

#include <fmt/format.h>

#include <algorithm>
#include <memory>

#include "search/projection.h"
#include "spec/rerun.h"

namespace tune::internal {
namespace {

std::string DescribeWhatRemains(const Space& space, int64_t configs) {
  const bool has_grid = GridSize(space) > 1;
  if (configs > 0) {
    return fmt::format("{} to come{}", Count(configs, "new config"),
                       has_grid ? ", for the cells that no trial has had" : "");
  }
  return has_grid
             ? "The grid has no new cell; raise `num_samples` for another pass"
             : "`num_samples` counts them, so raise it to try new configs";
}

}  // namespace

bool StrandsPausedTrials(const Json& before, const Spec& now) {
  if (std::ranges::count(AmendedKeys(before, now), "scheduler") == 0)
    return false;
  return !now.scheduler_pauses ||
         before.at("scheduler").at("type") != now.stored["scheduler"]["type"];
}

std::string DescribeAmendment(const Strings& amended_keys, const Space& space,
                              const TrialTable& trials,
                              std::optional<int64_t> planned) {
  const Encoding encoding(std::make_shared<const Space>(space));
  int64_t outside = 0;
  int64_t unfinished = 0;
  for (TrialId id = 0; id < trials.size(); ++id) {
    const Config& config = *trials[id].config;
    const auto point = Project(encoding, config);
    if (!point || !point->exact || !Admits(space, config)) ++outside;
    if (!trials[id].end) ++unfinished;
  }
  std::string text =
      fmt::format("amended {}. It keeps its {} in the lists and the ranking",
                  Join(amended_keys), Count(trials.size(), "trial"));
  if (outside > 0)
    text += fmt::format(", {} of them outside the new space", outside);
  if (unfinished > 0) {
    text += fmt::format(". {} will go on with the old config",
                        Count(unfinished, "unfinished trial"));
  }
  if (planned)
    text += ". " + DescribeWhatRemains(space, *planned - trials.configs());
  return text;
}

}  // namespace tune::internal
