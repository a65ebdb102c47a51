// The trial's end of the trial protocol, which docs/protocol.md describes.
#ifndef TUNE_TRIAL_CONNECTION_H_
#define TUNE_TRIAL_CONNECTION_H_

#include <string>

#include "json/json.h"

namespace tune::internal {

inline constexpr int kTrialProtocol = 1;
// Where a checkpoint keeps the shared value "preprocessor".
inline constexpr const char* kPreprocessorFile = "tunectl_preprocessor.json";

// A trial process's socket to its worker. Calls block, and failures throw
// std::runtime_error. For one thread at a time.
class TrialConnection {
 public:
  // Connects to $TUNE_SOCKET.
  TrialConnection();
  TrialConnection(const TrialConnection&) = delete;
  TrialConnection& operator=(const TrialConnection&) = delete;
  ~TrialConnection();

  // Sends a message and waits for its answer.
  Json Ask(const Json& message);
  // Says hello, and returns the description of the trial.
  Json Greet();

 private:
  int fd_ = -1;
  std::string unread_;
};

}  // namespace tune::internal

#endif  // TUNE_TRIAL_CONNECTION_H_
