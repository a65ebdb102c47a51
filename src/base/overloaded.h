#ifndef TUNE_BASE_OVERLOADED_H_
#define TUNE_BASE_OVERLOADED_H_

namespace tune::internal {

// Joins lambdas into one visitor for std::visit.
template <typename... Cases>
struct Overloaded : Cases... {
  using Cases::operator()...;
};
template <typename... Cases>
Overloaded(Cases...) -> Overloaded<Cases...>;

}  // namespace tune::internal

#endif  // TUNE_BASE_OVERLOADED_H_
