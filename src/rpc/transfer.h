// Trees of files over gRPC, in chunks and with a digest.
#ifndef TUNE_RPC_TRANSFER_H_
#define TUNE_RPC_TRANSFER_H_

#include <functional>
#include <stop_token>

#include "rpc/endpoint.h"
#include "storage/tree.h"

namespace tune::internal {

// Both throw LinkError if the stream ends early, or spoils the bytes.
TreeSum SendTree(const Tree& tree,
                 const std::function<bool(const wire::Chunk&)>& write);
TreeSum ReceiveTree(const Path& root,
                    const std::function<bool(wire::Chunk&)>& read);

// A worker's calls. Each starts again whenever the link breaks, until `stop`.
TreeSum FetchParcel(const Endpoint& head, const wire::Parcel& parcel,
                    const Path& root, const std::stop_token& stop);
// Gives what Hub::Listener::Accept does.
TreeSum PutParcel(const Endpoint& head, const wire::Parcel& parcel,
                  const Tree& tree, const std::stop_token& stop);

}  // namespace tune::internal

#endif  // TUNE_RPC_TRANSFER_H_
