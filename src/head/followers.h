#ifndef TUNE_HEAD_FOLLOWERS_H_
#define TUNE_HEAD_FOLLOWERS_H_

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "follow/console.h"
#include "follow/follower.h"
#include "log/log.h"
#include "loggers/service_feed.h"
#include "spec/checked_experiment.h"

namespace tune::internal {

// All that follows one experiment's record while it runs: the history files,
// the console, the log, callbacks and outside services, each on a thread of its
// own. Owned by the Driver; its methods are for the head's thread.
class Followers {
 public:
  struct Setting {
    int64_t first_id = 0;  // Entries after it are this run's.
    Json history_note;     // As the last run left it in the record, or null.
    ConsoleSetting console;
    // Both are called on the followers' threads. A run cannot go on without its
    // history files, so their errors go to `fail`.
    std::function<void(const std::string&)> warn;
    std::function<void(const std::string&)> fail;
  };

  // The references must outlive this.
  Followers(const CheckedExperiment& experiment, Screen& screen, Log& log,
            const Setting& setting);

  // Entries up to `last_id` are committed. With `is_last`, no more will be.
  void Notify(int64_t last_id, const Progress& progress, bool is_last);
  // For the record: how far the files and the services have come.
  std::map<std::string, Json> Notes() const;
  // After the last Notify: lets them catch up for as long as `patient` holds,
  // and ends them. Returns their last notes.
  std::map<std::string, Json> Close(const std::function<bool()>& patient);
  // After Close: what went wrong with the history files, if anything.
  const std::string& error() const { return error_; }

 private:
  const Json history_valid_for_;
  std::string error_;
  // The first keeps the history files.
  Follower* console_ = nullptr;  // One of `followers_`.
  std::vector<std::unique_ptr<Follower>> followers_;
  std::vector<std::unique_ptr<ServiceFeed>> feeds_;
};

}  // namespace tune::internal

#endif  // TUNE_HEAD_FOLLOWERS_H_
