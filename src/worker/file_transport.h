#ifndef TUNE_WORKER_FILE_TRANSPORT_H_
#define TUNE_WORKER_FILE_TRANSPORT_H_

#include <map>
#include <memory>
#include <stop_token>
#include <string>

#include "base/error.h"
#include "files/tree.h"
#include "wire.pb.h"

namespace tune::internal {

// Where one attempt finds its files on this node.
struct Workspace {
  Path dir;      // Its working directory.
  Path program;  // The plugin, or the linked program.
  std::map<std::string, Path> files;
  Path trial_dir;
  std::optional<Path> checkpoint;
  // The files that were fetched into `trial_dir`, with their times of change.
  std::map<std::string, std::filesystem::file_time_type> fetched;
  // Keeps cached files from being evicted.
  std::shared_ptr<const void> lease;
};

// The checkpoint that a Trainer was given for this run, if the attempt has none
// of its own; otherwise null. Throws Error if the head no longer has it.
inline const wire::Input* GivenCheckpoint(const wire::Start& start) {
  if (start.has_restore() || !start.task().has_start_from()) return nullptr;
  if (start.task().start_from().path().empty())
    throw Error("only the Trainer that asks for this run has its `start_from`");
  return &start.task().start_from();
}

// How a worker's files get to and from the experiment's folder. Thread-safe.
// Calls block, and throw once `stop` is requested, so an AttemptRunner makes
// them on a thread of its own.
class FileTransport {
 public:
  virtual ~FileTransport() = default;

  // If so, nothing is sent, and Prepare does not block for a first attempt that
  // restores nothing.
  virtual bool shares_heads_disk() const = 0;
  // Throws DamagedError if the checkpoint is.
  virtual Workspace Prepare(const wire::Experiment& experiment,
                            const wire::AttemptKey& key,
                            const wire::Start& start,
                            const std::stop_token& stop) = 0;
  // A path for a new checkpoint.
  virtual Path Staging(const wire::Experiment& experiment) = 0;
  // Makes the folder at `staging` one of this checkpoint's `shards`, synced on
  // the head. The sum has a digest once the checkpoint is whole.
  virtual TreeSum Store(const wire::Experiment& experiment,
                        const wire::AttemptKey& key, int64_t index, int shards,
                        const Path& staging, const std::stop_token& stop) = 0;
  // Sends the head what the trial wrote into its folder.
  virtual void UploadTrialFolder(const wire::AttemptKey& key,
                                 const Workspace& workspace,
                                 const std::stop_token& stop) = 0;
  // A descriptor for the experiment's keepers to hold.
  virtual int KeeperLock(const wire::Experiment& experiment) = 0;
};

}  // namespace tune::internal

#endif  // TUNE_WORKER_FILE_TRANSPORT_H_
