// What the ranks of a group are told of each other.
#ifndef TUNE_HEAD_BACKENDS_H_
#define TUNE_HEAD_BACKENDS_H_

#include <map>
#include <string>

#include "model/messages.h"
#include "spec/spec.h"
#include "wire.pb.h"

namespace tune::internal {

class Nodes;

class GroupLayout {
 public:
  GroupLayout() = default;
  GroupLayout(const Spec& spec, const Experiment& experiment);

  // Adds a group's part to a Start or a Go. Throws Error if the user's back end
  // does.
  void Complete(const Command& command, Nodes& nodes,
                wire::Message& message) const;

 private:
  void CompleteStart(const Start& start, int rank, Nodes& nodes,
                     wire::Start& out) const;
  std::vector<RankPlace> Places(const Go& go, Nodes& nodes) const;
  std::vector<int> VisibleTo(const std::vector<Grant>& ranks,
                             size_t rank) const;

  Backend backend_;
  std::string backend_name_;
  GroupRules rule_;
  bool needs_horovod_store_ = false;
};

}  // namespace tune::internal

#endif  // TUNE_HEAD_BACKENDS_H_
