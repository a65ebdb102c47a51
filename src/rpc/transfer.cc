#include "rpc/transfer.h"

#include <grpcpp/client_context.h>

#include "rpc/back_off.h"
#include "rpc/status.h"

namespace tune::internal {
namespace {

class ChunkSender : public TreeSink {
 public:
  explicit ChunkSender(const std::function<bool(const wire::Chunk&)>& write)
      : write_(write) {}

  void OnEntry(const TreeEntry& entry) override {
    wire::Chunk::Entry& sent = *chunk_.mutable_entry();
    sent.set_path(entry.path);
    sent.set_is_folder(entry.is_folder);
    sent.set_executable(entry.executable);
    sent.set_size(entry.size);
    // Otherwise it travels with its first bytes.
    if (entry.size == 0) Send();
  }

  void OnData(std::string_view bytes) override {
    chunk_.set_data(bytes.data(), bytes.size());
    Send();
  }

  void Finish(const std::string& digest) {
    chunk_.set_digest(digest);
    Send();
  }

 private:
  void Send() {
    if (!write_(chunk_)) throw LinkError("the transfer was cut");
    chunk_.Clear();
  }

  const std::function<bool(const wire::Chunk&)>& write_;
  wire::Chunk chunk_;
};

using Transfer =
    std::function<TreeSum(wire::Head::Stub&, grpc::ClientContext&)>;

TreeSum UntilThrough(const Endpoint& head, const std::stop_token& stop,
                     const Transfer& transfer) {
  for (BackOff back_off;;) {
    try {
      grpc::ClientContext context;
      const std::stop_callback cancel(stop, [&] { context.TryCancel(); });
      return transfer(*Dial(head), context);
    } catch (const LinkError&) {
      if (!back_off.Wait(stop)) throw;
    }
  }
}

// Runs `move`, then ends the call. The head's status explains a cut best.
template <typename Call>
TreeSum Conclude(Call& call, grpc::ClientContext& context,
                 const std::function<TreeSum()>& move) {
  TreeSum sum;
  try {
    sum = move();
  } catch (const LinkError&) {
    ThrowUnlessOk(call.Finish());
    throw;
  } catch (...) {
    context.TryCancel();
    call.Finish();
    throw;
  }
  ThrowUnlessOk(call.Finish());
  return sum;
}

}  // namespace

TreeSum SendTree(const Tree& tree,
                 const std::function<bool(const wire::Chunk&)>& write) {
  TreeHasher hasher;
  ChunkSender sender(write);
  StreamTree(tree, {&hasher, &sender});
  sender.Finish(hasher.sum().digest);
  return hasher.sum();
}

TreeSum ReceiveTree(const Path& root,
                    const std::function<bool(wire::Chunk&)>& read) {
  TreeHasher hasher;
  TreeWriter writer(root);
  std::string digest;
  for (wire::Chunk chunk; read(chunk); digest = chunk.digest()) {
    if (chunk.has_entry()) {
      const wire::Chunk::Entry& sent = chunk.entry();
      const TreeEntry entry{sent.path(), sent.is_folder(), sent.executable(),
                            sent.size()};
      hasher.OnEntry(entry);
      writer.OnEntry(entry);
    }
    hasher.OnData(chunk.data());
    writer.OnData(chunk.data());
  }
  if (digest != hasher.sum().digest)
    throw LinkError("the transfer was cut or spoilt");
  return hasher.sum();
}

TreeSum FetchParcel(const Endpoint& head, const wire::Parcel& parcel,
                    const Path& root, const std::stop_token& stop) {
  return UntilThrough(
      head, stop, [&](wire::Head::Stub& stub, grpc::ClientContext& context) {
        RemoveTree(root);
        const auto call = stub.Fetch(&context, parcel);
        return Conclude(*call, context, [&] {
          return ReceiveTree(
              root, [&](wire::Chunk& chunk) { return call->Read(&chunk); });
        });
      });
}

TreeSum PutParcel(const Endpoint& head, const wire::Parcel& parcel,
                  const Tree& tree, const std::stop_token& stop) {
  return UntilThrough(
      head, stop, [&](wire::Head::Stub& stub, grpc::ClientContext& context) {
        wire::Checkpoint receipt;
        const auto call = stub.Put(&context, &receipt);
        Conclude(*call, context, [&] {
          wire::Chunk first;
          *first.mutable_parcel() = parcel;
          call->Write(first);
          TreeSum sum = SendTree(tree, [&](const wire::Chunk& chunk) {
            return call->Write(chunk);
          });
          call->WritesDone();
          return sum;
        });
        return TreeSum{receipt.digest(), receipt.bytes()};
      });
}

}  // namespace tune::internal
