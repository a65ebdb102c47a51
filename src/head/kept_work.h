// Whose trials a worker has kept, as a head that it comes to sees them.
#ifndef TUNE_HEAD_KEPT_WORK_H_
#define TUNE_HEAD_KEPT_WORK_H_

#include <string>
#include <vector>

#include "base/text.h"
#include "os/file.h"
#include "wire.pb.h"

namespace tune::internal {

// An experiment that this head runs.
struct OwnExperiment {
  static OwnExperiment In(const Path& dir);

  Path dir;
  std::string uuid;  // Empty for one that this run begins.
};

// Sorts the attempts in a worker's Rejoin by whether this head runs their
// experiments, and words what the user is told of them.
class KeptWork {
 public:
  KeptWork(const wire::Hello& hello, const std::vector<OwnExperiment>& own);

  // Whether any belongs to an experiment that this head does not run.
  bool has_others() const { return !others_.empty(); }
  // Whether their time without a head has yet to run out.
  bool is_in_time() const { return kept_until_ > 0; }
  // Whether none is this head's, and a later head can still adopt some.
  bool is_for_another_head() const {
    return is_in_time() && !has_own_ && others_can_resume_;
  }

  std::string TellOfWait() const;
  std::string TellOfRefusal() const;
  std::string TellOfLoss() const;

 private:
  std::string node_;
  double kept_until_;
  Strings last_run_;  // The folders of its experiments, in their order.
  Strings others_;
  bool has_own_ = false;
  bool others_can_resume_ = false;
};

}  // namespace tune::internal

#endif  // TUNE_HEAD_KEPT_WORK_H_
