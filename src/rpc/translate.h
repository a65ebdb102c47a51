// Converts the core's commands to protobuf messages, and messages to its
// events.
#ifndef TUNE_RPC_TRANSLATE_H_
#define TUNE_RPC_TRANSLATE_H_

#include <optional>

#include "backend/group_layout.h"
#include "model/messages.h"
#include "model/recap.h"
#include "model/rules.h"
#include "wire.pb.h"

namespace tune::internal {

void AddBounds(const std::vector<Bound>& bounds,
               google::protobuf::RepeatedPtrField<wire::Bound>& out);
// Fills in the rules that a worker applies by itself.
void SetRules(const Rules& rules, wire::Experiment& out);
void AddTexts(const std::map<std::string, std::string>& texts,
              google::protobuf::RepeatedPtrField<wire::NamedText>& out);

// Throws Error if the user's back end does.
wire::Message ToMessage(const Command& command, const GroupLayout& layout,
                        const FindHost& find);
wire::Message MessageFor(const AttemptId& attempt);
AttemptId IdOf(const wire::AttemptKey& key);

// Nothing for a message that is not for the core. A ProcessStarted lacks its
// host.
std::optional<Event> ToEvent(wire::Message& message);
Recap ToRecap(wire::Recap sent);

}  // namespace tune::internal

#endif  // TUNE_RPC_TRANSLATE_H_
