#ifndef TUNE_LOGGERS_PYTHON_BRIDGE_H_
#define TUNE_LOGGERS_PYTHON_BRIDGE_H_

#include <string>

#include "base/field.h"
#include "loggers/service.h"

namespace tune::internal {

// The program that a logger's `python` names, or else `name`. `package` is what
// it must import. Throws InputError.
Path FindPython(const Field& options, const std::string& name, const Path& dir,
                const char* package);

// A process that runs a service's own client, as wandb_bridge.py does. It has
// no keeper: when the head is killed, it still hands on what it was given, and
// then ends by itself.
class PythonBridge {
 public:
  // `variables` are added to the environment. Its log is in the experiment's
  // folder, under `name`.
  PythonBridge(const char* name, const char* script, const Path& python,
               const Environment& variables, ServiceContext context);
  PythonBridge(const PythonBridge&) = delete;
  PythonBridge& operator=(const PythonBridge&) = delete;
  ~PythonBridge();

  // Returns the last answer, once the request is carried out. Throws Error.
  Json Ask(const Json& request);
  bool has_ended() const { return has_ended_; }

 private:
  void Await(int16_t event);
  [[noreturn]] void Ended();

  const ServiceContext context_;
  const Path log_;
  Fd socket_;
  pid_t pid_ = 0;
  bool has_ended_ = false;
  std::string unread_;
};

}  // namespace tune::internal

#endif  // TUNE_LOGGERS_PYTHON_BRIDGE_H_
