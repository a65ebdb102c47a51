// What a machine offers to trials.
#ifndef TUNE_WORKER_NODE_H_
#define TUNE_WORKER_NODE_H_

#include <map>
#include <string>
#include <vector>

#include "placement/group.h"
#include "wire.pb.h"

namespace tune::internal {

// The resources that a worker announces to its head.
struct NodeOffer {
  // CPUs, GPUs and memory are detected unless `given`, in the user's units.
  // Throws InputError.
  static NodeOffer Detect(const std::map<std::string, double>& given);

  // For a new session.
  wire::Hello NewHello(const std::string& name,
                       const std::string& identity) const;

  Bundle resources;
  // The cards to choose from, as CUDA_VISIBLE_DEVICES names them. There may be
  // more than are offered.
  std::vector<std::string> gpus;
};

}  // namespace tune::internal

#endif  // TUNE_WORKER_NODE_H_
