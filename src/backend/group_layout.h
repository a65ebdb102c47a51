#ifndef TUNE_BACKEND_GROUP_LAYOUT_H_
#define TUNE_BACKEND_GROUP_LAYOUT_H_

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "model/messages.h"
#include "model/rules.h"
#include "tune/backend.h"

namespace tune::internal {

// The machine of a node, as the head knows it.
struct Host {
  std::string hostname;
  std::string ip;
  bool embedded = false;  // The head's own worker.
};

// Null for a node that is lost.
using FindHost = std::function<const Host*(NodeId)>;

// What a rank's worker must know of the group before it starts the process.
struct RankSetup {
  std::vector<int> gpus;  // Those that the process may see.
  int world_size = 1;
  int local_rank = 0;
  std::string address;  // At which the other ranks reach this one.
  int reporters = 1;    // The first so many ranks report and save.
  std::string backend;
  double timeout_s = 0;
  bool serves_horovod_store = false;
};

// Works out, for one experiment, what each rank of a data-parallel trial is
// told about the others. Holds no state of any trial.
class GroupLayout {
 public:
  // For an experiment without groups.
  GroupLayout() = default;
  // `supplied` are the user's own back ends, by name.
  GroupLayout(const GroupRules& rules, const std::string& backend,
              const std::map<std::string, Backend>& supplied);

  RankSetup SetupOf(const Start& start, int rank, const FindHost& find) const;
  // The rank's environment variables, once all ranks have their ports. Throws
  // Error if the user's back end does.
  std::map<std::string, std::string> VariablesOf(const Go& go, int rank,
                                                 const FindHost& find) const;

 private:
  std::vector<RankPlace> Places(const Go& go, const FindHost& find) const;
  std::vector<int> VisibleTo(const std::vector<Grant>& ranks,
                             size_t rank) const;

  Backend backend_;
  std::string backend_name_;
  GroupRules rules_;
  bool needs_horovod_store_ = false;
};

}  // namespace tune::internal

#endif  // TUNE_BACKEND_GROUP_LAYOUT_H_
