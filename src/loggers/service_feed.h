#ifndef TUNE_LOGGERS_SERVICE_FEED_H_
#define TUNE_LOGGERS_SERVICE_FEED_H_

#include <atomic>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "follow/follower.h"
#include "loggers/service.h"

namespace tune::internal {

// Feeds the record to a service, from where the last run left off. It holds
// one batch, and tries again for as long as the service is down. The head's
// thread owns and calls it; the sending is done on a thread of its own.
class ServiceFeed {
 public:
  // For a logger of one trial, which starts after the entry `after`.
  struct OneTrial {
    TrialId trial = 0;
    int64_t after = 0;
  };

  // `print` is called from any thread.
  ServiceFeed(const Path& experiment, ServiceLogger logger,
              std::function<void(const std::string&)> print,
              std::optional<OneTrial> only = std::nullopt);
  ~ServiceFeed();

  void Notify(int64_t last_id, const Progress& progress, bool is_last);
  // After the last Notify: waits while the service answers and `keep_waiting`
  // holds.
  void AwaitEnd(const std::function<bool()>& keep_waiting);

  // The record's note that tells the next run where to go on.
  std::pair<std::string, Json> Note() const;

 private:
  class Sender;

  void Warn(const std::string& problem);
  void WarnOfGivingUp(const std::string& problem);

  const ServiceLogger logger_;
  const std::function<void(const std::string&)> print_;
  const std::optional<OneTrial> only_;
  std::atomic<bool> closing_ = false;
  std::stop_source stop_;
  std::atomic<bool> warned_ = false;
  std::atomic<double> answered_at_ = 0;
  std::unique_ptr<Follower> follower_;
};

}  // namespace tune::internal

#endif  // TUNE_LOGGERS_SERVICE_FEED_H_
