#include "trial/function_address.h"

#include <link.h>

#include <algorithm>
#include <cstdint>
#include <span>
#include <sstream>

namespace tune::internal {
namespace {

// Where the program, which the loader lists first, is in memory.
struct LoadedProgram {
  uintptr_t base = 0;
  std::span<const ElfW(Phdr)> segments;

  static LoadedProgram Find() {
    LoadedProgram program;
    dl_iterate_phdr(
        [](dl_phdr_info* info, size_t /*size*/, void* found) {
          *static_cast<LoadedProgram*>(found) = {
              info->dlpi_addr, {info->dlpi_phdr, info->dlpi_phnum}};
          return 1;
        },
        &program);
    return program;
  }

  bool HasCodeAt(uintptr_t offset) const {
    return std::ranges::any_of(segments, [&](const auto& segment) {
      return segment.p_type == PT_LOAD && (segment.p_flags & PF_X) != 0 &&
             offset - segment.p_vaddr < segment.p_memsz;
    });
  }
};

}  // namespace

std::optional<std::string> AddressOf(const FunctionCode& code) {
  const LoadedProgram program = LoadedProgram::Find();
  const uintptr_t entry =
      reinterpret_cast<uintptr_t>(code.entry) - program.base;
  // A lambda has no pointer, and its entry never looks at one.
  const uintptr_t pointer =
      code.type_name != nullptr
          ? entry
          : reinterpret_cast<uintptr_t>(code.pointer) - program.base;
  if (!program.HasCodeAt(entry) || !program.HasCodeAt(pointer))
    return std::nullopt;
  return "@" + std::to_string(entry) + ":" + std::to_string(pointer);
}

TrainFunction FunctionAt(const std::string& address) {
  if (!address.starts_with('@')) return nullptr;
  const LoadedProgram program = LoadedProgram::Find();
  std::istringstream text(address.substr(1));
  uintptr_t entry = 0;
  uintptr_t pointer = 0;
  char colon = 0;
  if (!(text >> entry >> colon >> pointer) || !program.HasCodeAt(entry) ||
      !program.HasCodeAt(pointer))
    return nullptr;
  // NOLINTBEGIN(performance-no-int-to-ptr)
  const FunctionCode code{
      reinterpret_cast<FunctionCode::Entry>(program.base + entry),
      reinterpret_cast<FunctionCode::Pointer>(program.base + pointer)};
  // NOLINTEND(performance-no-int-to-ptr)
  return [code](const Config& config, Context& context) {
    return code.entry(code.pointer, config, context);
  };
}

}  // namespace tune::internal
