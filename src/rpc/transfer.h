// Trees of files over gRPC, in chunks and with a digest.
#ifndef TUNE_RPC_TRANSFER_H_
#define TUNE_RPC_TRANSFER_H_

#include <functional>
#include <stop_token>

#include "files/tree.h"
#include "rpc/endpoint.h"

namespace tune::internal {

// Both throw LinkError if the stream ends early, or spoils the bytes. The
// receiver grants each window of chunks, as gRPC's own windows either stall
// the link or fill the memory. Grants may be left over at the end.
TreeSum SendTree(const Tree& tree,
                 const std::function<bool(const wire::Chunk&)>& write,
                 const std::function<bool()>& await_grant);
TreeSum ReceiveTree(TreeWriter writer,
                    const std::function<bool(wire::Chunk&)>& read,
                    const std::function<void()>& grant);

// A worker's calls. Each starts again whenever the link breaks, until `stop`.
TreeSum FetchTree(const Endpoint& head, const wire::TreeRequest& request,
                  const Path& root, const std::stop_token& stop);
// Gives what HeadServer::Listener::Accept does.
TreeSum PutTree(const Endpoint& head, const wire::TreeRequest& request,
                const Tree& tree, const std::stop_token& stop);

}  // namespace tune::internal

#endif  // TUNE_RPC_TRANSFER_H_
