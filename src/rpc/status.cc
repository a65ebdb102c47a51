#include "rpc/status.h"

#include "files/tree.h"

namespace tune::internal {

grpc::Status StatusOf(const std::function<void()>& work) {
  try {
    work();
    return grpc::Status::OK;
  } catch (const InputError& error) {
    return {grpc::INVALID_ARGUMENT, error.what()};
  } catch (const DamagedError& error) {
    return {grpc::DATA_LOSS, error.what()};
  } catch (const HeadStorageError& error) {
    return {grpc::RESOURCE_EXHAUSTED, error.what()};
  } catch (const LinkError& error) {
    return {grpc::UNAVAILABLE, error.what()};
  } catch (const std::exception& error) {
    return {grpc::FAILED_PRECONDITION, error.what()};
  }
}

void ThrowUnlessOk(const grpc::Status& status) {
  switch (status.error_code()) {
    case grpc::OK:
      return;
    case grpc::INVALID_ARGUMENT:
      throw InputError(status.error_message());
    case grpc::DATA_LOSS:
      throw DamagedError(status.error_message());
    case grpc::RESOURCE_EXHAUSTED:
      throw HeadStorageError(status.error_message());
    case grpc::FAILED_PRECONDITION:
      throw Error(status.error_message());
    default:
      throw LinkError(status.error_message());
  }
}

}  // namespace tune::internal
