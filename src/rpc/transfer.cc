#include "rpc/transfer.h"

#include <grpcpp/client_context.h>

#include <algorithm>
#include <atomic>

#include "rpc/back_off.h"
#include "rpc/status.h"

namespace tune::internal {
namespace {

// Divides a transfer into the windows of its flow control. Both ends count the
// chunks alike, and so agree on where windows end.
class Windows {
 public:
  bool EndWith(const wire::Chunk& chunk) {
    constexpr size_t kWindowBytes = 1 << 19;
    constexpr size_t kOverhead = 1024;
    bytes_ += chunk.data().size() + kOverhead;
    if (bytes_ < kWindowBytes) return false;
    bytes_ = 0;
    return true;
  }

 private:
  size_t bytes_ = 0;
};

// Grants windows to a transfer's sender. This process's receivers share one
// allowance, so a lone transfer keeps its link busy, and many take little
// memory.
class Credit {
 public:
  explicit Credit(const std::function<void()>& grant) : grant_(grant) {
    ++receivers_;
  }
  Credit(const Credit&) = delete;
  Credit& operator=(const Credit&) = delete;
  ~Credit() { --receivers_; }

  void OnChunk(const wire::Chunk& chunk) {
    constexpr int kAllowance = 16;
    if (!windows_.EndWith(chunk)) return;
    const int share = std::max(1, kAllowance / receivers_);
    for (--granted_; granted_ < share; ++granted_) grant_();
  }

 private:
  inline static std::atomic<int> receivers_ = 0;
  const std::function<void()>& grant_;
  Windows windows_;
  int granted_ = 1;  // The first window needs no grant.
};

// Sends a tree as chunks, and waits for a grant at the end of each window.
class ChunkSender : public TreeSink {
 public:
  ChunkSender(const std::function<bool(const wire::Chunk&)>& write,
              const std::function<bool()>& await_grant)
      : write_(write), await_grant_(await_grant) {}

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
    if (!write_(chunk_) || (windows_.EndWith(chunk_) && !await_grant_()))
      throw LinkError("the transfer was cut");
    chunk_.Clear();
  }

  const std::function<bool(const wire::Chunk&)>& write_;
  const std::function<bool()>& await_grant_;
  Windows windows_;
  wire::Chunk chunk_;
};

using Transfer =
    std::function<TreeSum(wire::Head::Stub&, grpc::ClientContext&)>;

TreeSum RetryOnLinkError(const Endpoint& head, const std::stop_token& stop,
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
// `last` gets the last message that `move` left unread.
template <typename Out, typename In>
TreeSum RunAndFinish(grpc::ClientReaderWriter<Out, In>& call,
                     grpc::ClientContext& context, In& last,
                     const std::function<TreeSum()>& move) {
  TreeSum sum;
  const auto finish = [&] {
    call.WritesDone();
    // The status comes behind all messages.
    for (In next; call.Read(&next);) last = next;
    ThrowUnlessOk(call.Finish());
  };
  try {
    sum = move();
  } catch (const LinkError&) {
    finish();
    throw;
  } catch (...) {
    context.TryCancel();
    call.Finish();
    throw;
  }
  finish();
  return sum;
}

}  // namespace

TreeSum SendTree(const Tree& tree,
                 const std::function<bool(const wire::Chunk&)>& write,
                 const std::function<bool()>& await_grant) {
  TreeHasher hasher;
  ChunkSender sender(write, await_grant);
  StreamTree(tree, {&hasher, &sender});
  sender.Finish(hasher.sum().digest);
  return hasher.sum();
}

TreeSum ReceiveTree(TreeWriter writer,
                    const std::function<bool(wire::Chunk&)>& read,
                    const std::function<void()>& grant) {
  Credit credit(grant);
  TreeHasher hasher;
  std::string digest;
  for (wire::Chunk chunk; digest.empty() && read(chunk);
       digest = chunk.digest()) {
    credit.OnChunk(chunk);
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

TreeSum FetchTree(const Endpoint& head, const wire::TreeRequest& request,
                  const Path& root, const std::stop_token& stop) {
  return RetryOnLinkError(
      head, stop, [&](wire::Head::Stub& stub, grpc::ClientContext& context) {
        RemoveTree(root);
        const auto call = stub.Fetch(&context);
        call->Write(request);
        wire::Chunk unread;
        return RunAndFinish(*call, context, unread, [&] {
          return ReceiveTree(
              TreeWriter(root),
              [&](wire::Chunk& chunk) { return call->Read(&chunk); },
              [&] { call->Write(wire::TreeRequest()); });
        });
      });
}

TreeSum PutTree(const Endpoint& head, const wire::TreeRequest& request,
                const Tree& tree, const std::stop_token& stop) {
  return RetryOnLinkError(
      head, stop, [&](wire::Head::Stub& stub, grpc::ClientContext& context) {
        const auto call = stub.Put(&context);
        wire::Checkpoint answer;
        RunAndFinish(*call, context, answer, [&] {
          wire::Chunk first;
          *first.mutable_request() = request;
          call->Write(first);
          return SendTree(
              tree,
              [&](const wire::Chunk& chunk) { return call->Write(chunk); },
              [&] { return call->Read(&answer); });
        });
        return TreeSum{answer.digest(), answer.bytes()};
      });
}

}  // namespace tune::internal
