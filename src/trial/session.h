#ifndef TUNE_TRIAL_SESSION_H_
#define TUNE_TRIAL_SESSION_H_

#include <functional>
#include <memory>
#include <optional>
#include <utility>

#include "trial/connection.h"
#include "trial/registry.h"

namespace tune::internal {

// The main loop of a trial process: runs the training code of each trial that
// the worker hands it, and serves that code's Context. For one thread at a
// time.
class Session {
 public:
  // Sends the worker a message, and returns its answer.
  using Link = std::function<Json(const Json&)>;

  // Connects to $TUNE_SOCKET.
  Session();
  // Runs `trainable`, unless that is null, whichever one a trial names.
  Session(Link ask, const Registration* trainable)
      : ask_(std::move(ask)), only_trainable_(trainable) {}

  static Session& Of(const Context& context) { return context.session_; }

  // Returns the process's exit status.
  int Run();

  // The worker's description of the present trial.
  const Json& trial() const { return trial_; }
  // `offer` holds the keys of the report that say how it can save.
  void Report(const Metrics& metrics, Json offer,
              const Context::SaveFunction& save);

  std::span<const std::byte> Map(const std::filesystem::path& file);
  // Values that the attempt's ranks share. Without `wait`, a missing one is
  // null.
  void Put(const std::string& key, const Json& value);
  Json Get(const std::string& key, bool wait);
  Json AvailableResources();
  // What tune::collective keeps until the attempt ends.
  std::shared_ptr<void>& connections() { return connections_; }

 private:
  // Thrown through user code when the trial must leave.
  struct Unwind {};

  void Begin();
  Metrics Train();
  void StepObject(const Registration& trainable);
  // As Report, but returns false where that unwinds.
  bool TryReport(const Metrics& metrics, Json offer,
                 const Context::SaveFunction& save);
  // Whether the trial was restored, and cannot know it: it has not asked, and
  // its program never names the variables that say so.
  bool IgnoresCheckpoint();
  // Tells the worker of the exception that is being handled.
  void ReportFailure();

  bool is_warm_ = false;
  const Registration* object_kind_ = nullptr;
  Link ask_;
  const Registration* only_trainable_;
  Json trial_;
  Context context_{*this};
  std::map<std::filesystem::path, std::span<const std::byte>> mapped_;
  std::shared_ptr<void> connections_;
  std::unique_ptr<Trainable> object_;
};

}  // namespace tune::internal

#endif  // TUNE_TRIAL_SESSION_H_
