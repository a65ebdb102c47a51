#include "tune/collective.h"

#include <gloo/allgather.h>
#include <gloo/allreduce.h>
#include <gloo/broadcast.h>
#include <gloo/common/error.h>

#include <array>
#include <thread>

#include "collective/meshes.h"

namespace tune {
namespace internal {
namespace {

using collective::Reduction;

// Gloo's own slots have a prefix in their top byte.
constexpr uint64_t kCallSlot = 0;
constexpr uint64_t kDataSlot = 1;

// What one rank is about to do. Gloo would meet a difference between ranks with
// an abort, a hang or wrong numbers, so they compare these first.
struct Call {
  enum Verb { kAllReduce, kBroadcast, kAllGather, kBarrier, kSend, kReceive };

  Call(Verb verb, const Elements& data, int detail = 0)
      : verb(verb),
        detail(detail),
        kind(static_cast<int64_t>(data.kind)),
        width(data.width),
        count(data.count) {}
  bool operator==(const Call&) const = default;

  int64_t verb;
  int64_t detail;  // The reduction, or the root.
  int64_t kind;
  uint64_t width;
  uint64_t count;
};

std::string Describe(const Call& call) {
  constexpr std::array kVerbs = {"AllReduce", "Broadcast", "AllGather",
                                 "Barrier",   "Send",      "Receive"};
  constexpr std::array kReductions = {"sum", "mean", "min", "max"};
  constexpr std::array kKinds = {"float", "int", "uint", "bits"};
  std::string text = kVerbs.at(call.verb);
  if (call.verb == Call::kBarrier) return text;
  if (call.verb == Call::kAllReduce)
    text += std::string(" (") + kReductions.at(call.detail) + ")";
  if (call.verb == Call::kBroadcast)
    text += " from rank " + std::to_string(call.detail);
  return text + " of " + std::to_string(call.count) + " x " +
         kKinds.at(call.kind) + std::to_string(8 * call.width);
}

std::runtime_error Disagreement(int rank, const Call& call, int other_rank,
                                const Call& other) {
  return std::runtime_error("ranks disagree: rank " + std::to_string(rank) +
                            " calls " + Describe(call) + ", but rank " +
                            std::to_string(other_rank) + " calls " +
                            Describe(other));
}

// Returns every member's call, in one round trip.
std::vector<Call> Exchange(const Mesh& mesh, const Call& own) {
  std::vector<Call> calls(mesh->size, own);
  const auto in =
      mesh->createUnboundBuffer(calls.data(), calls.size() * sizeof(Call));
  const auto out = mesh->createUnboundBuffer(&calls[mesh->rank], sizeof(Call));
  for (int other = 0; other < mesh->size; ++other) {
    if (other == mesh->rank) continue;
    in->recv(other, kCallSlot, other * sizeof(Call), sizeof(Call));
    out->send(other, kCallSlot);
  }
  for (int others = mesh->size - 1; others > 0; --others) {
    in->waitRecv();
    out->waitSend();
  }
  return calls;
}

template <typename Work>
void Communicate(const Call& call, Work work) {
  try {
    work();
  } catch (const gloo::IoException& error) {
    const std::string cause = error.what();
    if (cause.find("Timed out") != std::string::npos) {
      throw std::runtime_error(Describe(call) +
                               " waited for another rank for group.timeout_s");
    }
    // If the peer has failed, this process is about to be ended, and an
    // exception here would pass for the cause.
    constexpr std::chrono::seconds kTimeForHalt(2);
    std::this_thread::sleep_for(kTimeForHalt);
    throw std::runtime_error(Describe(call) + " lost another rank: " + cause);
  }
}

// Calls `work(mesh)` once all ranks have agreed, if there is anything to move.
template <typename Work>
void Together(Context& context, const Call& call, Work work) {
  Meshes& meshes = Meshes::Of(context);
  if (context.world_size() == 1) return;
  Communicate(call, [&] {
    const Mesh& mesh = meshes.World();
    const std::vector<Call> calls = Exchange(mesh, call);
    for (int rank = 1; rank < mesh->size; ++rank) {
      if (calls[rank] != calls[0])
        throw Disagreement(0, calls[0], rank, calls[rank]);
    }
    if (call.count > 0) work(mesh);
  });
}

void CheckRank(const Context& context, int rank) {
  if (rank >= 0 && rank < context.world_size()) return;
  throw std::invalid_argument("there is no rank " + std::to_string(rank) +
                              " in a world of " +
                              std::to_string(context.world_size()));
}

void Transfer(Context& context, Call::Verb verb, const Elements& data,
              int peer) {
  Meshes& meshes = Meshes::Of(context);
  CheckRank(context, peer);
  if (peer == context.rank())
    throw std::invalid_argument("a rank cannot send to itself");
  const Call call(verb, data);
  const bool sends = verb == Call::kSend;
  Communicate(call, [&] {
    const Mesh& mesh = meshes.With(peer);
    const int other = 1 - mesh->rank;
    const Call answer = Exchange(mesh, call)[other];
    if (answer != Call(sends ? Call::kReceive : Call::kSend, data))
      throw Disagreement(context.rank(), call, peer, answer);
    if (data.count == 0) return;
    const auto buffer = mesh->createUnboundBuffer(data.first, data.bytes());
    if (sends) {
      buffer->send(other, kDataSlot);
      buffer->waitSend();
    } else {
      buffer->recv(other, kDataSlot);
      buffer->waitRecv();
    }
  });
}

template <size_t kWidth>
void SetOutput(gloo::AllreduceOptions& options, const Elements& data) {
  if (data.width == kWidth) {
    options.setOutput(static_cast<std::array<char, kWidth>*>(data.first),
                      data.count);
  } else if constexpr (kWidth < sizeof(long double)) {
    SetOutput<2 * kWidth>(options, data);
  }
}

}  // namespace

void AllReduceElements(Context& context, const Elements& data,
                       Reduction reduction, decltype(&Combine<int>) combine) {
  if (reduction == Reduction::kMean && data.kind != Elements::Kind::kFloat)
    throw std::invalid_argument("a mean needs floating-point numbers");
  const Call call(Call::kAllReduce, data, static_cast<int>(reduction));
  Together(context, call, [&](const Mesh& mesh) {
    gloo::AllreduceOptions options(mesh);
    SetOutput<1>(options, data);
    options.setReduceFunction(std::bind_front(combine, reduction));
    gloo::allreduce(options);
  });
}

void BroadcastElements(Context& context, const Elements& data, int root) {
  CheckRank(context, root);
  Together(context, {Call::kBroadcast, data, root}, [&](const Mesh& mesh) {
    gloo::BroadcastOptions options(mesh);
    options.setOutput(static_cast<char*>(data.first), data.bytes());
    options.setRoot(root);
    gloo::broadcast(options);
  });
}

void AllGatherElements(Context& context, const Elements& data, void* all) {
  auto* const bytes = static_cast<char*>(all);
  std::copy_n(static_cast<const char*>(data.first), data.bytes(),
              bytes + context.rank() * data.bytes());
  Together(context, {Call::kAllGather, data}, [&](const Mesh& mesh) {
    gloo::AllgatherOptions options(mesh);
    options.setOutput(bytes, mesh->size * data.bytes());
    gloo::allgather(options);
  });
}

void SendElements(Context& context, const Elements& data, int to) {
  Transfer(context, Call::kSend, data, to);
}

void ReceiveElements(Context& context, const Elements& data, int from) {
  Transfer(context, Call::kReceive, data, from);
}

}  // namespace internal

void collective::Barrier(Context& context) {
  // To agree on a call, all must have made it.
  internal::Together(context, {internal::Call::kBarrier, {}},
                     [](const internal::Mesh& /*mesh*/) {});
}

}  // namespace tune
