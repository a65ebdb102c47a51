// What `wandb login` has left in the user's files.
#ifndef TUNE_LOGGERS_WANDB_LOGIN_H_
#define TUNE_LOGGERS_WANDB_LOGIN_H_

#include <string>

namespace tune::internal {

// WANDB_BASE_URL, or else the server of `wandb login --host`. Empty for the
// public service.
std::string WandbServer();

// The key for that server in the user's netrc file; empty if there is none.
std::string WandbLoginKey(const std::string& server);

}  // namespace tune::internal

#endif  // TUNE_LOGGERS_WANDB_LOGIN_H_
