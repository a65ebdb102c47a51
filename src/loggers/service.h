// An outside service that keeps a run for each trial, as MLflow does.
#ifndef TUNE_LOGGERS_SERVICE_H_
#define TUNE_LOGGERS_SERVICE_H_

#include <functional>
#include <memory>
#include <stop_token>
#include <string>
#include <vector>

#include "json/json.h"
#include "os/process.h"

namespace tune::internal {

// What has happened to one trial since the service last heard of it.
struct TrialUpdate {
  enum class State { kRunning, kWaiting, kFinished, kFailed };

  std::string run_id;  // UUID_00012
  std::string name;    // NAME_00012
  Json first_config;
  double started = 0;  // Seconds since 1970, as is `ended`.
  double ended = 0;
  std::vector<Json> rows;  // As in result.json, by rising `sequence`.
  State state = State::kRunning;

  bool is_over() const {
    return state == State::kFinished || state == State::kFailed;
  }
};

// What a service may use of the run that it logs. For the service's thread.
struct ServiceContext {
  Path dir;              // The experiment's.
  std::stop_token stop;  // After a stop, the service throws rather than waits.
  // Says that the other side has just answered.
  std::function<void()> on_answer;
  // Only the first warning reaches the user.
  std::function<void(const std::string&)> warn;
};

// The client of one service. A ServiceFeed owns it and calls it on the feed's
// own thread, so calls may block.
class Service {
 public:
  virtual ~Service() = default;
  // If it throws, or the head dies, the same update is sent again.
  virtual void Send(const TrialUpdate& update) = 0;
  // At the end of a run.
  virtual void Finish() {}
};

// What a logger's settings take their defaults from.
struct LoggerContext {
  std::string name;       // The experiment's.
  std::string trainable;  // Its name; may be empty.
  Path base_dir;          // Relative paths in the settings start here.
};

// A logger's settings, read and checked.
struct ServiceLogger {
  std::string type;
  // Where the runs go, without secrets. A new place gets all history.
  Json destination;
  // At the end of a run, how long to wait for the next answer.
  double wait_s = 30;
  // Empty if only the trials log.
  std::function<std::unique_ptr<Service>(const ServiceContext&)> connect;
  // Variables for trials, with placeholders, given the experiment's UUID.
  std::function<Environment(const std::string& uuid)> trial_environment;
};

}  // namespace tune::internal

#endif  // TUNE_LOGGERS_SERVICE_H_
