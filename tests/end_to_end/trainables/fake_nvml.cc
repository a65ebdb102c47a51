// Stands in for libnvidia-ml. Of its four cards, the last may not be used. Each
// line "PID BYTES" of the file $LAB/cardN is a process on card N.
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <string>
#include <vector>

namespace {

enum Outcome { kSuccess = 0, kNoPermission = 4, kInsufficientSize = 7 };

struct Card {
  unsigned index;
};
Card cards[] = {{0}, {1}, {2}};

struct ProcessInfo {
  unsigned pid;
  uint64_t bytes;
  unsigned gpu_instance;
  unsigned compute_instance;
};

}  // namespace

extern "C" {

int nvmlInit_v2() { return kSuccess; }

int nvmlDeviceGetCount_v2(unsigned* count) {
  *count = 4;
  return kSuccess;
}

int nvmlDeviceGetHandleByIndex_v2(unsigned index, Card** card) {
  if (index == 3) return kNoPermission;
  *card = &cards[index];
  return kSuccess;
}

// Each lab has cards of its own, so that tests can run side by side.
int nvmlDeviceGetUUID(const Card* card, char* uuid, unsigned size) {
  std::snprintf(uuid, size, "GPU-%u-%s", card->index, std::getenv("LAB_ID"));
  return kSuccess;
}

int nvmlDeviceGetComputeRunningProcesses_v2(const Card* card, unsigned* count,
                                            ProcessInfo* out) {
  std::ifstream file(std::string(std::getenv("LAB")) + "/card" +
                     std::to_string(card->index));
  std::vector<ProcessInfo> processes;
  for (ProcessInfo one{0, 0, ~0U, ~0U}; file >> one.pid >> one.bytes;)
    processes.push_back(one);
  const bool fit = processes.size() <= *count;
  *count = processes.size();
  if (!fit) return kInsufficientSize;
  for (const ProcessInfo& one : processes) *out++ = one;
  return kSuccess;
}
}
