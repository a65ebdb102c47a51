#include "os/nvml.h"

#include <dlfcn.h>

#include <array>
#include <vector>

namespace tune::internal {
namespace {

constexpr int kNvmlSuccess = 0;
constexpr int kNvmlInsufficientSize = 7;
constexpr uint64_t kNvmlNotAvailable = UINT64_MAX;

// nvmlProcessInfo_v2_t.
struct NvmlProcess {
  unsigned pid = 0;
  uint64_t used_bytes = 0;
  unsigned gpu_instance = 0;
  unsigned compute_instance = 0;
};

struct NvmlCard {
  unsigned index = 0;
  void* handle = nullptr;
  std::string uuid;
};

struct Nvml {
  std::vector<NvmlCard> cards;
  int (*list_processes)(void* card, unsigned* count, NvmlProcess*) = nullptr;
};

template <typename... Arguments>
auto FindNvmlFunction(void* library, const char* name) {
  return reinterpret_cast<int (*)(Arguments...)>(dlsym(library, name));
}

// The library stays loaded until this process ends.
Nvml LoadNvml() {
  void* library = dlopen("libnvidia-ml.so.1", RTLD_NOW);
  if (library == nullptr) return {};
  const auto init = FindNvmlFunction<>(library, "nvmlInit_v2");
  const auto get_count =
      FindNvmlFunction<unsigned*>(library, "nvmlDeviceGetCount_v2");
  const auto get_handle = FindNvmlFunction<unsigned, void**>(
      library, "nvmlDeviceGetHandleByIndex_v2");
  const auto get_uuid =
      FindNvmlFunction<void*, char*, unsigned>(library, "nvmlDeviceGetUUID");
  unsigned count = 0;
  if (init == nullptr || get_count == nullptr || get_handle == nullptr ||
      get_uuid == nullptr || init() != kNvmlSuccess ||
      get_count(&count) != kNvmlSuccess)
    return {};
  Nvml nvml;
  // Not _v3, whose items are longer under some drivers than under others.
  nvml.list_processes = FindNvmlFunction<void*, unsigned*, NvmlProcess*>(
      library, "nvmlDeviceGetComputeRunningProcesses_v2");
  for (unsigned index = 0; index < count; ++index) {
    void* handle = nullptr;
    std::array<char, 96> uuid{};
    // The count includes cards that this process may not use.
    if (get_handle(index, &handle) == kNvmlSuccess &&
        get_uuid(handle, uuid.data(), uuid.size()) == kNvmlSuccess)
      nvml.cards.push_back({index, handle, uuid.data()});
  }
  return nvml;
}

const Nvml& TheNvml() {
  static const Nvml& nvml = *new Nvml(LoadNvml());
  return nvml;
}

std::vector<NvmlProcess> ProcessesOn(const NvmlCard& card) {
  // Processes may start between two calls.
  constexpr unsigned kSpare = 16;
  std::vector<NvmlProcess> processes;
  unsigned count = 0;
  int outcome = kNvmlInsufficientSize;
  for (int tries = 0; tries < 3 && outcome == kNvmlInsufficientSize; ++tries) {
    processes.resize(count += kSpare);
    outcome = TheNvml().list_processes(card.handle, &count, processes.data());
  }
  processes.resize(outcome == kNvmlSuccess ? count : 0);
  return processes;
}

}  // namespace

std::map<pid_t, int64_t> GpuMemoryByProcess() {
  std::map<pid_t, int64_t> bytes;
  if (TheNvml().list_processes == nullptr) return bytes;
  for (const NvmlCard& card : TheNvml().cards) {
    for (const NvmlProcess& process : ProcessesOn(card)) {
      if (process.used_bytes == kNvmlNotAvailable) continue;
      bytes[static_cast<pid_t>(process.pid)] +=
          static_cast<int64_t>(process.used_bytes);
    }
  }
  return bytes;
}

std::string GpuIdentity(const std::string& name) {
  for (const NvmlCard& card : TheNvml().cards) {
    if (name == std::to_string(card.index) ||
        (name.starts_with("GPU-") && card.uuid.starts_with(name)))
      return card.uuid;
  }
  return name;
}

}  // namespace tune::internal
