#ifndef TUNE_LOGGERS_WANDB_BRIDGE_H_
#define TUNE_LOGGERS_WANDB_BRIDGE_H_

#include <string>

#include "loggers/service.h"

namespace tune::internal {

// A process that runs wandb_bridge.py. It has no keeper: when the head is
// killed, it still hands on what it was given, and then ends by itself.
class WandbBridge {
 public:
  // `variables` are added to the environment.
  WandbBridge(const Path& python, const Environment& variables,
              ServiceContext context);
  WandbBridge(const WandbBridge&) = delete;
  WandbBridge& operator=(const WandbBridge&) = delete;
  ~WandbBridge();

  // Returns once the request is carried out. Throws Error.
  void Ask(const Json& request);
  bool has_ended() const { return has_ended_; }

 private:
  void Await(int16_t event);
  [[noreturn]] void Ended();

  const ServiceContext context_;
  const Path log_;
  Fd socket_;
  pid_t pid_ = 0;
  bool has_ended_ = false;
  std::string unread_;
};

}  // namespace tune::internal

#endif  // TUNE_LOGGERS_WANDB_BRIDGE_H_
