// What the calls that give a list return.
#ifndef TUNE_LIST_OR_H_
#define TUNE_LIST_OR_H_

#include <utility>
#include <vector>

#include "absl/status/statusor.h"

namespace tune {

// An absl::StatusOr<std::vector<T>> whose temporaries give up their list by
// value, so that `for (auto& trial : *analysis.Trials())` does not dangle.
template <typename T>
class [[nodiscard]] ListOr : public absl::StatusOr<std::vector<T>> {
  using List = std::vector<T>;
  using Base = absl::StatusOr<List>;

 public:
  using Base::Base;
  ListOr() : Base() {}
  // NOLINTNEXTLINE(google-explicit-constructor): each stands for the other.
  ListOr(Base list) : Base(std::move(list)) {}

  const List& operator*() const& { return Base::operator*(); }
  List& operator*() & { return Base::operator*(); }
  List operator*() && { return std::move(Base::operator*()); }

  const List& value() const& { return Base::value(); }
  List& value() & { return Base::value(); }
  List value() && { return std::move(Base::value()); }
};

}  // namespace tune

#endif  // TUNE_LIST_OR_H_
