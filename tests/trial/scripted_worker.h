#ifndef TUNE_TESTS_TRIAL_SCRIPTED_WORKER_H_
#define TUNE_TESTS_TRIAL_SCRIPTED_WORKER_H_

#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <cstdlib>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include "json/json.h"
#include "os/file.h"
#include "os/private_dir.h"

namespace tune::internal {

// The worker's end of a real socket at $TUNE_SOCKET, on a thread of its own. It
// answers each line of one connection with the next of `answers`, and hangs up
// when they run out.
class ScriptedWorker {
 public:
  explicit ScriptedWorker(std::vector<Json> answers)
      : listener_(socket(AF_UNIX, SOCK_STREAM, 0)) {
    const std::string path = dir_.path() / "socket";
    sockaddr_un address{.sun_family = AF_UNIX};
    path.copy(address.sun_path, sizeof(address.sun_path) - 1);
    if (bind(listener_.get(), reinterpret_cast<sockaddr*>(&address),
             sizeof(address)) != 0 ||
        listen(listener_.get(), 1) != 0) {
      throw SystemError("listen at", path);
    }
    setenv("TUNE_SOCKET", path.c_str(), 1);
    thread_ =
        std::jthread([this, answers = std::move(answers)] { Serve(answers); });
  }
  ~ScriptedWorker() {
    unsetenv("TUNE_SOCKET");
    shutdown(listener_.get(), SHUT_RDWR);
  }

  // Waits until either side has hung up.
  const std::vector<Json>& Heard() {
    if (thread_.joinable()) thread_.join();
    return heard_;
  }

 private:
  void Serve(const std::vector<Json>& answers) {
    const Fd trial(accept(listener_.get(), nullptr, nullptr));
    for (const Json& answer : answers) {
      std::string line;
      for (char letter = 0; letter != '\n'; line += letter) {
        if (read(trial.get(), &letter, 1) != 1) return;
      }
      heard_.push_back(Parse(line));
      WriteAll(trial.get(), Dump(answer) + '\n', "the socket");
    }
  }

  PrivateDir dir_;
  Fd listener_;
  std::vector<Json> heard_;
  std::jthread thread_;
};

}  // namespace tune::internal

#endif  // TUNE_TESTS_TRIAL_SCRIPTED_WORKER_H_
