#ifndef TUNE_RPC_FILE_SERVER_H_
#define TUNE_RPC_FILE_SERVER_H_

#include <map>
#include <string>
#include <vector>

#include "files/tree.h"
#include "wire.pb.h"

namespace tune::internal {

// The head's files as workers see them. Add all experiments first; after that
// it serves any thread, and never the core's.
class FileServer {
 public:
  // In the order of the experiments' ids.
  void Add(Path dir, std::map<std::string, Tree> inputs);

  void Write(const wire::AttemptKey& key, const wire::Output& output) const;
  Tree Find(const wire::TreeRequest& request) const;
  Path StagingPath(const wire::TreeRequest& request) const;
  TreeSum Accept(const wire::TreeRequest& request, const Path& staging,
                 const TreeSum& sum) const;

 private:
  const Path& DirOf(const wire::AttemptKey& key) const {
    return dirs_.at(key.experiment());
  }

  std::vector<Path> dirs_;
  std::map<std::string, Tree> inputs_;
};

}  // namespace tune::internal

#endif  // TUNE_RPC_FILE_SERVER_H_
