#ifndef TUNE_API_RUN_FOLLOWERS_H_
#define TUNE_API_RUN_FOLLOWERS_H_

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "follow/follower.h"
#include "loggers/loggers.h"
#include "loggers/service_feed.h"
#include "record/reader.h"
#include "tune/callback.h"

namespace tune::internal {

// The loggers in `list` that `trainers` does not have. Throws InputError.
Loggers ReadRunLoggers(const Json& list, const LoggerContext& context,
                       const Loggers& trainers);

// The callbacks and loggers of one run of a Trainer, each of which follows the
// record on a thread of its own. For one thread at a time.
class RunFollowers {
 public:
  struct Setting {
    Path dir;  // The experiment's.
    TrialId trial = 0;
    int64_t first_id = 0;     // Entries after it are this run's.
    bool is_resumed = false;  // An earlier program began the trial.
    std::function<void(const std::string&)> warn;
  };

  RunFollowers(const std::vector<std::shared_ptr<Callback>>& callbacks,
               const Loggers& loggers, const Setting& setting);

  // Lets them read what has been committed.
  void Notify(const Progress& progress, bool is_last = false);
  // Lets them catch up: the services for as long as `patient` holds.
  void Close(const Progress& progress, const std::function<bool()>& patient);

 private:
  RecordReader reader_;
  std::vector<std::unique_ptr<Follower>> followers_;
  std::vector<std::unique_ptr<ServiceFeed>> feeds_;
};

}  // namespace tune::internal

#endif  // TUNE_API_RUN_FOLLOWERS_H_
