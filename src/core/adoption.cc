#include "core/adoption.h"

#include <cstdint>
#include <utility>
#include <variant>

#include "base/field.h"

namespace tune::internal {

Holding Holding::FromJson(const Json& json) {
  Holding holding{.group = ReadPlacementGroup(Field(json.at("group"))),
                  .ranks = json.at("ranks").get<int>(),
                  .reporters = json.at("reporters").get<int>()};
  for (size_t i = 0; i < holding.group.bundles.size(); ++i) {
    holding.reservation.push_back(
        {static_cast<NodeId>(json.at("nodes").at(i).get<int64_t>()),
         holding.group.bundles[i],
         json.at("gpus").at(i).get<std::vector<int>>()});
  }
  return holding;
}

Json Holding::ToJson() const {
  Json json = {{"group", GroupToJson(group)},
               {"ranks", ranks},
               {"reporters", reporters}};
  for (const Grant& grant : reservation) {
    json["nodes"].push_back(static_cast<int64_t>(grant.node));
    json["gpus"].push_back(grant.gpus);
  }
  return json;
}

void Bequest::Replay(const Entry& entry) {
  if (const auto* started = std::get_if<AttemptStarted>(&entry)) {
    if (!started->holding.is_null())
      attempts[started->trial] = {started->holding};
  } else if (const auto* process = std::get_if<ProcessStarted>(&entry)) {
    if (attempts.contains(process->trial))
      attempts[process->trial].started = true;
  } else if (const auto* ended = std::get_if<AttemptEnded>(&entry)) {
    attempts.erase(ended->trial);
  } else if (const auto* joined = std::get_if<NodeJoined>(&entry)) {
    if (joined->session) nodes[static_cast<NodeId>(*joined->session)] = *joined;
  } else if (const auto* left = std::get_if<NodeLeft>(&entry)) {
    std::erase_if(nodes, [&](const auto& node) {
      return node.second.node == left->node;
    });
  }
}

}  // namespace tune::internal
