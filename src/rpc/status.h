// Exceptions cross the network as statuses.
#ifndef TUNE_RPC_STATUS_H_
#define TUNE_RPC_STATUS_H_

#include <grpcpp/support/status.h>

#include <functional>

#include "base/error.h"

namespace tune::internal {

// The connection broke, so the same call may work later.
class LinkError : public Error {
 public:
  using Error::Error;
};

// The head cannot store or supply files, as when its disk is full. No trial can
// go on.
class HeadStorageError : public Error {
 public:
  using Error::Error;
};

grpc::Status StatusOf(const std::function<void()>& work);
// Throws what the other side threw, or LinkError.
void ThrowUnlessOk(const grpc::Status& status);

}  // namespace tune::internal

#endif  // TUNE_RPC_STATUS_H_
