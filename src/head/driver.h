#ifndef TUNE_HEAD_DRIVER_H_
#define TUNE_HEAD_DRIVER_H_

#include <functional>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "core/core.h"
#include "core/report_checks.h"
#include "head/followers.h"
#include "head/search_runner.h"
#include "head/steering.h"
#include "log/log.h"
#include "log/screen.h"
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
  const SignalCounter& signals;
  // Runs a task on the head's thread. Any thread may call it.
  std::function<void(std::function<void()>)> post;
  bool retry_failed = false;
  bool quiet = false;
  LogOptions log;
  bool outlives = false;  // Workers keep their trials without a head.
};

// What `tunectl status` shows of a run, beyond its trials.
struct LiveStatus {
  Json summary;
  std::map<NodeId, Json> changed_nodes;  // Null for one that has left.
};

// Does the I/O for one experiment of a head: it commits what the core has
// decided to the record, feeds the searcher, and owns all that follows the
// record. For the head's thread.
class Driver {
 public:
  // Creates the record or replays it. The folder must be this head's.
  Driver(CheckedExperiment checked, const Json& fingerprints,
         const DriverSetting& setting);

  ~Driver();

  ExperimentRun& run() { return run_; }
  Steering& steering() { return steering_; }
  const GroupLayout& layout() const { return experiment_.layout; }
  const wire::Experiment& deployment() const { return experiment_.deployment; }
  const std::string& uuid() const { return uuid_; }

  void Begin(double now);
  // Passes the core's requests to the searcher. True if it has answered
  // already.
  bool Propose();
  // Commits the outbox, with `live` if there is one, and returns its commands.
  std::vector<Command> Commit(std::optional<LiveStatus> live);
  void Notify(const Progress& progress);
  // Whether the searcher has so many facts to catch up on that trials must
  // wait for it.
  bool is_searcher_behind() const {
    return !run_.is_ending() && search_.is_behind();
  }
  // Thread-safe.
  Log& log() { return log_; }

  // Lets the followers and then the upload catch up, each until a signal comes.
  // Returns what went wrong with the files, if anything.
  std::string Close(const Progress& progress);

 private:
  void Create(const Json& fingerprints);
  void Resume(const Json& fingerprints);
  // Clears what the last run's attempts have left.
  void SweepTrialFolders(RecordReader& reader);
  void AnnounceChanges(RecordReader& reader, const Json& fingerprints);
  void StartFollowers();
  void StartUploader();
  void TellTrialsOfLoggers();
  void OnAnswer(SearchRunner::Answer answer);
  void CheckReports();
  // Records a warning.
  void Tell(const std::string& notice);
  // These two are for other threads, which cannot record.
  void Warn(const std::string& text);
  void FailSoon(const std::string& error);

  CheckedExperiment experiment_;
  const DriverSetting setting_;
  const Path dir_;
  Log log_;
  SearchRunner search_;
  ExperimentRun& run_;
  Steering steering_;
  ReportChecks report_checks_;
  std::string uuid_;
  double elapsed_before_s_ = 0;
  Json history_note_;

  std::unique_ptr<RecordWriter> writer_;
  JobThread remover_;
  std::optional<Snapshotter> snapshotter_;
  std::optional<Uploader> uploader_;
  std::optional<Followers> followers_;
};

}  // namespace tune::internal

#endif  // TUNE_HEAD_DRIVER_H_
