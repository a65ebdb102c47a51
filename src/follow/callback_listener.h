#ifndef TUNE_FOLLOW_CALLBACK_LISTENER_H_
#define TUNE_FOLLOW_CALLBACK_LISTENER_H_

#include <memory>

#include "follow/follower.h"
#include "tune/callback.h"

namespace tune::internal {

// Tells a callback of the entries that it follows.
std::unique_ptr<RecordListener> ListenerFor(std::shared_ptr<Callback> callback,
                                            RecordReader& reader);

}  // namespace tune::internal

#endif  // TUNE_FOLLOW_CALLBACK_LISTENER_H_
