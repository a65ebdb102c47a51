#ifndef TUNE_HEAD_ADVISOR_STORE_H_
#define TUNE_HEAD_ADVISOR_STORE_H_

#include <functional>
#include <optional>
#include <string>

#include "core/journal.h"
#include "files/folder_lock.h"
#include "head/followers.h"
#include "log/log.h"
#include "log/screen.h"
#include "record/snapshot.h"
#include "record/writer.h"
#include "spec/checked_experiment.h"

namespace tune::internal {

// The folder of an Advisor that has a name. It does for the Advisor's journal
// what a Driver does for a run: it holds the lock, writes the record, and owns
// the followers. Owned by the AdvisorRun, and used on its caller's thread.
class AdvisorStore {
 public:
  // Creates the record, or passes each of its entries to `replay`, the last
  // being the one that starts this run.
  // `experiment` must outlive the store.
  AdvisorStore(const CheckedExperiment& experiment,
               const std::function<void(const Entry&)>& replay);

  // Empties the journal's entries into the record, which is synced. If that
  // fails they stay, for the next call. With `is_last`, it also waits for the
  // history files.
  void Commit(Journal& journal, std::optional<int64_t> planned, bool is_last);

 private:
  Screen screen_;
  FolderLock folder_;
  Log log_;
  double origin_;  // On the steady clock, less the time of earlier runs.
  std::optional<RecordWriter> writer_;
  std::optional<Snapshotter> snapshotter_;
  std::optional<Followers> followers_;
};

}  // namespace tune::internal

#endif  // TUNE_HEAD_ADVISOR_STORE_H_
