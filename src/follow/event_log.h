#ifndef TUNE_FOLLOW_EVENT_LOG_H_
#define TUNE_FOLLOW_EVENT_LOG_H_

#include "analysis/timeline.h"
#include "follow/follower.h"
#include "log/log.h"

namespace tune::internal {

// Writes a line to the head's log for each fact of the record. What a trial
// itself says stays out of the log, as it may show the values of `env`.
class EventLog : public RecordListener {
 public:
  // `log` must outlive this.
  explicit EventLog(Log& log) : log_(log) {}

  RecordReader::Entries wants() const override {
    return RecordReader::Entries::kFactsOnly;
  }
  void OnEntry(int64_t id, const Entry& entry) override;
  void OnBatchEnd(const Progress& /*progress*/) override { log_.Flush(); }

 private:
  Log& log_;
  Timeline timeline_;
};

}  // namespace tune::internal

#endif  // TUNE_FOLLOW_EVENT_LOG_H_
