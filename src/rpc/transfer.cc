#include "rpc/transfer.h"

#include <grpcpp/client_context.h>

#include "rpc/back_off.h"
#include "rpc/status.h"

namespace tune::internal {
namespace {

// Both ends count the chunks alike, and so agree on where stretches end.
class Stretches {
 public:
  bool EndWith(const wire::Chunk& chunk) {
    constexpr size_t kStretch = 1 << 20;
    constexpr size_t kOverhead = 1024;
    bytes_ += chunk.data().size() + kOverhead;
    if (bytes_ < kStretch) return false;
    bytes_ = 0;
    return true;
  }

 private:
  size_t bytes_ = 0;
};

class ChunkSender : public TreeSink {
 public:
  ChunkSender(const std::function<bool(const wire::Chunk&)>& write,
              const std::function<bool()>& await_acknowledgement)
      : write_(write), await_acknowledgement_(await_acknowledgement) {}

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
    AwaitAllBut(0);
  }

 private:
  void Send() {
    constexpr int kMostInFlight = 3;
    if (!write_(chunk_)) throw LinkError("the transfer was cut");
    if (stretches_.EndWith(chunk_)) ++in_flight_;
    chunk_.Clear();
    AwaitAllBut(kMostInFlight);
  }

  void AwaitAllBut(int stretches) {
    for (; in_flight_ > stretches; --in_flight_) {
      if (!await_acknowledgement_()) throw LinkError("the transfer was cut");
    }
  }

  const std::function<bool(const wire::Chunk&)>& write_;
  const std::function<bool()>& await_acknowledgement_;
  Stretches stretches_;
  int in_flight_ = 0;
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
template <typename Out, typename In>
TreeSum Conclude(grpc::ClientReaderWriter<Out, In>& call,
                 grpc::ClientContext& context,
                 const std::function<TreeSum()>& move) {
  TreeSum sum;
  try {
    sum = move();
  } catch (const LinkError&) {
    // The status comes behind all messages.
    for (In unread; call.Read(&unread);) {
    }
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
                 const std::function<bool(const wire::Chunk&)>& write,
                 const std::function<bool()>& await_acknowledgement) {
  TreeHasher hasher;
  ChunkSender sender(write, await_acknowledgement);
  StreamTree(tree, {&hasher, &sender});
  sender.Finish(hasher.sum().digest);
  return hasher.sum();
}

TreeSum ReceiveTree(const Path& root,
                    const std::function<bool(wire::Chunk&)>& read,
                    const std::function<void()>& acknowledge) {
  Stretches stretches;
  TreeHasher hasher;
  TreeWriter writer(root);
  std::string digest;
  for (wire::Chunk chunk; read(chunk); digest = chunk.digest()) {
    if (stretches.EndWith(chunk)) acknowledge();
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
        const auto call = stub.Fetch(&context);
        call->Write(parcel);
        return Conclude(*call, context, [&] {
          return ReceiveTree(
              root, [&](wire::Chunk& chunk) { return call->Read(&chunk); },
              [&] { call->Write(wire::Parcel()); });
        });
      });
}

TreeSum PutParcel(const Endpoint& head, const wire::Parcel& parcel,
                  const Tree& tree, const std::stop_token& stop) {
  return UntilThrough(
      head, stop, [&](wire::Head::Stub& stub, grpc::ClientContext& context) {
        const auto call = stub.Put(&context);
        return Conclude(*call, context, [&] {
          wire::Chunk first;
          *first.mutable_parcel() = parcel;
          call->Write(first);
          wire::Checkpoint answer;
          SendTree(
              tree,
              [&](const wire::Chunk& chunk) { return call->Write(chunk); },
              [&] { return call->Read(&answer); });
          call->WritesDone();
          if (!call->Read(&answer)) throw LinkError("the transfer was cut");
          return TreeSum{answer.digest(), answer.bytes()};
        });
      });
}

}  // namespace tune::internal
