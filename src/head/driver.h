#ifndef TUNE_HEAD_DRIVER_H_
#define TUNE_HEAD_DRIVER_H_

#include <functional>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "core/core.h"
#include "follow/follower.h"
#include "head/search_runner.h"
#include "log/screen.h"
#include "loggers/service_feed.h"
#include "os/job_thread.h"
#include "os/signals.h"
#include "record/snapshot.h"
#include "record/writer.h"
#include "spec/checked_experiment.h"
#include "upload/uploader.h"

namespace tune::internal {

// What the drivers of one head share.
struct DriverSetting {
  Core& core;
  Screen& screen;
  // Runs a task on the head's thread. Any thread may call it.
  std::function<void(std::function<void()>)> post;
  bool retry_failed = false;
  bool quiet = false;
};

// Joins one experiment's state in the core to its folder: the record, the
// searcher, and all that follows the record. For the head's thread.
class Driver {
 public:
  // Creates the record or replays it. The folder must be this head's.
  Driver(CheckedExperiment checked, const Json& fingerprints,
         const DriverSetting& setting);

  ~Driver();

  ExperimentRun& run() { return run_; }
  const GroupLayout& layout() const { return experiment_.layout; }
  const wire::Experiment& deployment() const { return experiment_.deployment; }
  const std::string& uuid() const { return uuid_; }

  void Begin(double now);
  // Passes the core's requests to the searcher. True if it has answered
  // already.
  bool Propose();
  // Commits the outbox, with `live` if there is one, and returns its commands.
  std::vector<Command> Commit(std::optional<Json> live);
  void Notify(const Progress& progress);
  void Tell(const std::string& notice);

  // Lets the followers and then the upload catch up, each until a signal comes.
  // Returns what went wrong with the files, if anything.
  std::string Close(const Progress& progress, const SignalCounter& signals);

 private:
  void Create(const Json& fingerprints);
  void Resume(const Json& fingerprints);
  void Announce(RecordReader& reader, const Json& fingerprints);
  void StartFollowers();
  void StartUploader();
  void TellTrialsOfLoggers();
  void OnAnswer(SearchRunner::Answer answer);
  void WatchStopKeys();
  Json ViewsNote() const;

  CheckedExperiment experiment_;
  const DriverSetting setting_;
  const Path dir_;
  SearchRunner search_;
  ExperimentRun& run_;
  std::string uuid_;
  double elapsed_before_s_ = 0;
  int64_t first_id_ = 0;  // Entries after it are this run's.
  int64_t views_cursor_ = 0;
  std::string views_error_;  // Read it only once the views have ended.
  std::set<std::string> unseen_stop_keys_;
  int64_t results_seen_ = 0;
  std::unique_ptr<RecordWriter> writer_;
  JobThread remover_;
  std::optional<Snapshotter> snapshotter_;
  std::optional<Uploader> uploader_;
  std::vector<std::unique_ptr<Follower>> followers_;  // The views come first.
  std::vector<std::unique_ptr<ServiceFeed>> feeds_;
};

}  // namespace tune::internal

#endif  // TUNE_HEAD_DRIVER_H_
