#include "head/readmission.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>
#include <string>

#include "files/layout.h"
#include "rpc/translate.h"

namespace tune::internal {
namespace {

Path OutputCountFile(const Path& experiment, NodeId node) {
  return WorkDir(experiment) /
         fmt::format("output-{}", static_cast<int64_t>(node));
}

}  // namespace

bool NumbersExperimentsAlike(const wire::Rejoin& rejoin,
                             const std::deque<Driver>& drivers) {
  return std::ranges::all_of(drivers, [&](const Driver& driver) {
    const auto known = rejoin.experiments().find(driver.deployment().id());
    return known == rejoin.experiments().end() ||
           known->second == driver.uuid();
  });
}

wire::Adopted AdoptAttempts(Core& core, NodeId node,
                            const wire::Rejoin& rejoin) {
  std::vector<Recap> recaps;
  for (const wire::Recap& recap : rejoin.recaps())
    recaps.push_back(ToRecap(recap));
  wire::Adopted adopted;
  for (const AttemptId& attempt : core.Adopt(node, recaps))
    *adopted.add_attempts() = MessageFor(attempt).attempt();
  return adopted;
}

void NoteWrittenOutput(const Path& experiment, NodeId node,
                       const std::vector<wire::Message>& messages) try {
  uint64_t newest = 0;
  for (const wire::Message& message : messages)
    newest = std::max(newest, message.output().serial());
  if (newest > 0)
    ReplaceFile(OutputCountFile(experiment, node), std::to_string(newest));
} catch (const SystemError&) {
  // At worst, the next head logs some lines twice.
}

uint64_t WrittenOutputOf(const Path& experiment, NodeId node) {
  const std::string text =
      TryReadFile(OutputCountFile(experiment, node)).value_or("");
  return std::strtoull(text.c_str(), nullptr, 10);
}

}  // namespace tune::internal
