// A back end prepares the processes of a group to find each other.
#ifndef TUNE_BACKEND_H_
#define TUNE_BACKEND_H_

#include <functional>
#include <map>
#include <string>
#include <vector>

namespace tune {

// Where one rank runs.
struct RankPlace {
  std::string hostname;
  std::string address;    // At which the other ranks reach it.
  std::string interface;  // The network interface that has it; may be empty.
  int port = 0;           // Kept free for it, to bind with SO_REUSEADDR.
  int node_rank = 0;
  int local_rank = 0;
  int local_world_size = 1;
  // Its first GPU's position in CUDA_VISIBLE_DEVICES, if it has one.
  int gpu = -1;
};

struct Backend {
  // Variables for `rank`, given all ranks in order. The experiment's `env`
  // overrides them. Called on the head's thread at the start of every attempt.
  std::function<std::map<std::string, std::string>(
      const std::vector<RankPlace>& ranks, int rank)>
      environment;
  // Each rank sees all the group's GPUs on its node, not only its own.
  bool shares_gpus = false;
};

}  // namespace tune

#endif  // TUNE_BACKEND_H_
