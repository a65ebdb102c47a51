// Training code that is given directly, with no macro and no name.
#ifndef TUNE_FUNCTION_H_
#define TUNE_FUNCTION_H_

#include <type_traits>
#include <typeinfo>

#include "tune/trainable.h"

namespace tune {

// Serves Function; not for direct use.
namespace internal {

template <typename F>
concept TrainingCode =
    std::is_invocable_v<F&, const Config&, Context&> ||
    std::is_invocable_v<F&, const Config&> || std::is_invocable_v<F&>;

template <typename F>
Metrics CallTrainingCode(F& code, [[maybe_unused]] const Config& config,
                         [[maybe_unused]] Context& context) {
  const auto call = [&] {
    if constexpr (std::is_invocable_v<F&, const Config&, Context&>) {
      return code(config, context);
    } else if constexpr (std::is_invocable_v<F&, const Config&>) {
      return code(config);
    } else {
      return code();
    }
  };
  if constexpr (std::is_void_v<decltype(call())>) {
    call();
    return {};
  } else {
    return static_cast<Metrics>(call());
  }
}

// Nothing but addresses of code, which another process of this program has too.
struct FunctionCode {
  using Pointer = void (*)();
  using Entry = Metrics (*)(Pointer, const Config&, Context&);

  Entry entry = nullptr;
  Pointer pointer = nullptr;        // For a plain function: `entry` calls it.
  const char* type_name = nullptr;  // For a lambda; mangled.
};

}  // namespace internal

// A function, or a lambda without captures, that is `f()`, `f(config)` or
// `f(config, context)`. It may return a number or an object, which becomes the
// trial's last result.
//
// It runs in this program started again, so call Init first in main. Its code
// must be in the program itself, and not in a shared library.
class Function {
 public:
  template <internal::TrainingCode F>
  // NOLINTNEXTLINE(google-explicit-constructor): it stands for the function.
  Function([[maybe_unused]] F function) {
    using Pointer = internal::FunctionCode::Pointer;
    if constexpr (std::is_pointer_v<F>) {
      code_.pointer = reinterpret_cast<Pointer>(function);
      code_.entry = [](Pointer pointer, const Config& config,
                       Context& context) {
        F typed = reinterpret_cast<F>(pointer);
        return internal::CallTrainingCode(typed, config, context);
      };
    } else if constexpr (std::is_empty_v<F> &&
                         std::is_default_constructible_v<F>) {
      code_.type_name = typeid(F).name();
      code_.entry = [](Pointer, const Config& config, Context& context) {
        F made{};
        return internal::CallTrainingCode(made, config, context);
      };
    } else {
      static_assert(!std::is_same_v<F, F>,
                    "training code runs in another process, so it cannot "
                    "capture anything: write [], and pass values in `config` "
                    "and data in Experiment::blobs");
    }
  }

  // Not for direct use.
  const internal::FunctionCode& code() const { return code_; }

 private:
  internal::FunctionCode code_;
};

}  // namespace tune

#endif  // TUNE_FUNCTION_H_
