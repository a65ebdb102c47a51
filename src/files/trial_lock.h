#ifndef TUNE_FILES_TRIAL_LOCK_H_
#define TUNE_FILES_TRIAL_LOCK_H_

#include "os/file.h"
#include "tune/types.h"

namespace tune::internal {

// Keeps a lost attempt's late uploads out of a trial's folder, so that the head
// can start the next attempt without waiting for them. Within the head's
// process, one holder at a time changes a trial's files on an attempt's behalf,
// and the attempt's number is its fencing token: once a later attempt has taken
// the lock, an earlier one is superseded for good.
//
// Taking it waits for another thread's work on the disk, so never do that on an
// event loop.
class TrialLock {
 public:
  // Throws SystemError if it cannot note the attempt's number.
  TrialLock(const Path& experiment, TrialId trial, int attempt);
  TrialLock(const TrialLock&) = delete;
  TrialLock& operator=(const TrialLock&) = delete;
  ~TrialLock();

  // If so, the holder must leave the trial's files alone.
  bool superseded() const { return superseded_; }

 private:
  void Unlock();

  // Holds the number of the latest attempt, unless that is the first.
  const Path file_;
  bool superseded_ = false;
};

// Waits for what earlier attempts are still writing to the trial's folder, and
// refuses all that they send later.
void SupersedeEarlierAttempts(const Path& experiment, TrialId trial,
                              int attempt);

}  // namespace tune::internal

#endif  // TUNE_FILES_TRIAL_LOCK_H_
