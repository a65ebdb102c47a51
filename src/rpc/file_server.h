#ifndef TUNE_RPC_FILE_SERVER_H_
#define TUNE_RPC_FILE_SERVER_H_

#include <map>
#include <mutex>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "files/tree.h"
#include "files/trial_log.h"
#include "tune/types.h"
#include "wire.pb.h"

namespace tune::internal {

// Serves inputs and checkpoints to workers, and accepts their uploads and their
// trials' output into the experiments' folders. The head owns it. Thread-safe
// once every experiment is added. Blocks on the disk, so never call it from the
// head's loop.
class FileServer {
 public:
  // In the order of the experiments' ids.
  void Add(Path dir, std::map<std::string, Tree> inputs);
  // At any time, and from the head's loop too.
  void AddInput(const std::string& digest, Tree tree);

  // Before any worker's message: the trial's logs are those of an attempt that
  // the last head left running.
  void Inherit(int64_t experiment, TrialId trial) {
    inherited_.emplace(experiment, trial);
  }

  void Write(const wire::AttemptKey& key, const wire::Output& output) const;
  // Sets aside files that the trial has put in place of its logs.
  void OnAttemptEnded(const wire::AttemptKey& key) const;
  // These three are as in HeadServer::Listener. What a trial's earlier attempt
  // uploads is dropped once a later one has fetched the trial's folder or
  // uploaded anything to it.
  Tree Find(const wire::TreeRequest& request) const;
  Path StagingPath(const wire::TreeRequest& request) const;
  TreeSum Accept(const wire::TreeRequest& request, const Path& staging,
                 const TreeSum& sum) const;

 private:
  const Path& DirOf(const wire::AttemptKey& key) const {
    return dirs_.at(key.experiment());
  }

  // The attempt's number for TrialLogs, which expects no log of a first one.
  int NumberForLogs(const wire::AttemptKey& key) const;
  Path LogOf(const wire::AttemptKey& key, wire::Output::File file) const;
  void AcceptReceipt(const wire::AttemptKey& key,
                     const wire::Receipt& receipt) const;

  mutable TrialLogs logs_;
  std::vector<Path> dirs_;
  std::set<std::pair<int64_t, TrialId>> inherited_;
  mutable std::mutex mutex_;  // Guards `inputs_`.
  std::map<std::string, Tree> inputs_;
};

}  // namespace tune::internal

#endif  // TUNE_RPC_FILE_SERVER_H_
