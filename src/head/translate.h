// Between the core's words and the wire's.
#ifndef TUNE_HEAD_TRANSLATE_H_
#define TUNE_HEAD_TRANSLATE_H_

#include <optional>

#include "model/messages.h"
#include "spec/spec.h"
#include "wire.pb.h"

namespace tune::internal {

// In the config of a Trainer's trial: {"function" or "command", "on_start"}.
inline constexpr const char* kTaskKey = "$task";

wire::Experiment DeploymentOf(const Spec& spec);

wire::Message ToMessage(const Command& command);
wire::Message MessageFor(const AttemptId& attempt);

// Nothing for a message that is not for the core. A ProcessStarted lacks its
// host.
std::optional<Event> ToEvent(wire::Message& message);

}  // namespace tune::internal

#endif  // TUNE_HEAD_TRANSLATE_H_
