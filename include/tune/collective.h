// Communication among the ranks of a trial whose `group.backend` is `gloo`.
// Link `tune::collective`.
//
// `data` is anything with data() and size() whose elements lie side by side: a
// span, a vector, an array, an Eigen matrix. Its size is never changed.
//
// Every rank makes the same calls in the same order, apart from Send and
// Receive, which concern two. Calls block. They throw std::runtime_error if the
// ranks disagree on the call, or one does not come within `group.timeout_s`.
// Ranks connect at their first call, and part when the attempt ends.
#ifndef TUNE_COLLECTIVE_H_
#define TUNE_COLLECTIVE_H_

#include <algorithm>
#include <cstddef>
#include <stdexcept>
#include <type_traits>
#include <vector>

#include "tune/trainable.h"

namespace tune {
namespace collective {

enum class Reduction { kSum, kMean, kMin, kMax };

}  // namespace collective

// Serves the templates below; not for direct use.
namespace internal {

struct Elements {
  enum class Kind { kFloat, kSigned, kUnsigned, kOther };

  void* first = nullptr;
  size_t count = 0;
  size_t width = 0;
  Kind kind = Kind::kOther;

  size_t bytes() const { return count * width; }
};

template <typename Data>
using ElementOf = std::remove_cvref_t<decltype(*std::declval<Data&>().data())>;

template <typename Data>
concept Writable = requires(Data& data) { *data.data() = *data.data(); };

template <typename Data>
Elements ElementsOf(const Data& data) {
  using T = ElementOf<Data>;
  using Kind = Elements::Kind;
  static_assert(std::is_trivially_copyable_v<T>);
  if constexpr (requires { data.outerStride(); }) {
    if ((data.innerSize() > 1 && data.innerStride() != 1) ||
        (data.outerSize() > 1 && data.outerStride() != data.innerSize())) {
      throw std::invalid_argument(
          "this block's elements do not lie side by side: copy it to a matrix");
    }
  }
  return {const_cast<T*>(data.data()), static_cast<size_t>(data.size()),
          sizeof(T),
          std::is_floating_point_v<T> ? Kind::kFloat
          : std::is_signed_v<T>       ? Kind::kSigned
          : std::is_unsigned_v<T>     ? Kind::kUnsigned
                                      : Kind::kOther};
}

template <typename T>
void Combine(collective::Reduction reduction, void* out, const void* left,
             const void* right, size_t count) {
  const auto apply = [&](auto function) {
    const T* first = static_cast<const T*>(left);
    std::transform(first, first + count, static_cast<const T*>(right),
                   static_cast<T*>(out), function);
  };
  if (reduction == collective::Reduction::kMin) {
    apply([](T a, T b) { return std::min(a, b); });
  } else if (reduction == collective::Reduction::kMax) {
    apply([](T a, T b) { return std::max(a, b); });
  } else {
    apply(std::plus<T>());
  }
}

void AllReduceElements(Context& context, const Elements& data,
                       collective::Reduction reduction,
                       decltype(&Combine<int>) combine);
void BroadcastElements(Context& context, const Elements& data, int root);
void AllGatherElements(Context& context, const Elements& data, void* all);
void SendElements(Context& context, const Elements& data, int to);
void ReceiveElements(Context& context, const Elements& data, int from);

}  // namespace internal

namespace collective {

// Replaces each number by the reduction over all ranks, with the same bits in
// each. kMean is for floating-point numbers.
template <internal::Writable Data>
void AllReduce(Context& context, Data&& data, Reduction reduction) {
  using T = internal::ElementOf<Data>;
  static_assert(std::is_arithmetic_v<T>);
  const internal::Elements elements = internal::ElementsOf(data);
  internal::AllReduceElements(context, elements, reduction,
                              internal::Combine<T>);
  if (reduction != Reduction::kMean) return;
  const T ranks = static_cast<T>(context.world_size());
  for (size_t i = 0; i < elements.count; ++i) data.data()[i] /= ranks;
}

// Gives every rank the data of `root`.
template <internal::Writable Data>
void Broadcast(Context& context, Data&& data, int root = 0) {
  internal::BroadcastElements(context, internal::ElementsOf(data), root);
}

// Returns the ranks' data, one after the other. All give equally much.
template <typename Data>
std::vector<internal::ElementOf<Data>> AllGather(Context& context,
                                                 const Data& data) {
  const internal::Elements elements = internal::ElementsOf(data);
  std::vector<internal::ElementOf<Data>> all(elements.count *
                                             context.world_size());
  internal::AllGatherElements(context, elements, all.data());
  return all;
}

// Returns once every rank has called it.
void Barrier(Context& context);

// Waits for rank `to` to call Receive, with data of the same type and size.
template <typename Data>
void Send(Context& context, const Data& data, int to) {
  internal::SendElements(context, internal::ElementsOf(data), to);
}

template <internal::Writable Data>
void Receive(Context& context, Data&& data, int from) {
  internal::ReceiveElements(context, internal::ElementsOf(data), from);
}

}  // namespace collective
}  // namespace tune

#endif  // TUNE_COLLECTIVE_H_
