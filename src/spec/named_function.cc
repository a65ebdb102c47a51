#include "spec/named_function.h"

#include <cxxabi.h>

#include <array>
#include <cstdlib>
#include <memory>
#include <optional>
#include <utility>

#include "absl/debugging/symbolize.h"
#include "base/error.h"
#include "base/field.h"
#include "trial/function_address.h"

namespace tune::internal {
namespace {

std::optional<std::string> SymbolOf(const FunctionCode& code) {
  if (code.type_name != nullptr) {
    const std::unique_ptr<char, void (*)(void*)> plain(
        abi::__cxa_demangle(code.type_name, nullptr, nullptr, nullptr),
        std::free);
    return plain ? plain.get() : code.type_name;
  }
  std::array<char, 1024> symbol{};
  if (!absl::Symbolize(reinterpret_cast<const void*>(code.pointer),
                       symbol.data(), symbol.size()))
    return std::nullopt;
  return symbol.data();
}

}  // namespace

NamedFunction NameFunction(const Function& function) {
  const FunctionCode& code = function.code();
  if (code.type_name == nullptr && code.pointer == nullptr)
    throw InputError("the function is null");
  const std::optional<std::string> address = AddressOf(code);
  std::string name = SymbolOf(code).value_or("function" + address.value_or(""));
  // No registered name ends so.
  if (!name.ends_with("()")) name += "()";
  if (!address) {
    throw InputError(name +
                     " is in a shared library, which may differ from node to "
                     "node: call it from a lambda in the program itself, or "
                     "name it with TUNE_REGISTER_FUNCTION");
  }
  return {std::move(name), *address};
}

Experiment WithFunctionNamed(Experiment experiment) {
  if (!experiment.trainable) return experiment;
  if (const auto named = Field(experiment.settings).Find("trainable"))
    named->Fail("Experiment::trainable is set too; give only one of them");
  experiment.settings["trainable"] = {
      {"name", NameFunction(*experiment.trainable).name}};
  return experiment;
}

}  // namespace tune::internal
