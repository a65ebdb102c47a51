// Questions for NVIDIA's management library, which comes with the driver. It is
// loaded by the first of them, which can take seconds. Thread-safe.
#ifndef TUNE_OS_NVML_H_
#define TUNE_OS_NVML_H_

#include <sys/types.h>

#include <cstdint>
#include <map>
#include <string>

namespace tune::internal {

// The bytes that each process holds, on all cards together. It lacks those of
// which NVML does not tell, and is empty where there is no NVML.
std::map<pid_t, int64_t> GpuMemoryByProcess();

// The UUID of the card that an entry of CUDA_VISIBLE_DEVICES names, by its
// number or by the start of its UUID. The entry itself if NVML knows of none.
std::string GpuIdentity(const std::string& name);

}  // namespace tune::internal

#endif  // TUNE_OS_NVML_H_
