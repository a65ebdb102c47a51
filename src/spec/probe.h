#ifndef TUNE_SPEC_PROBE_H_
#define TUNE_SPEC_PROBE_H_

#include <deque>
#include <string>

#include "json/json.h"
#include "os/kept_process.h"
#include "placement/group.h"

namespace tune::internal {

// A trainable's program, started to answer questions, so that its code never
// runs in the head. Failures throw Error, with the end of its standard error.
class Probe {
 public:
  explicit Probe(const ProgramLine& line);

  Json NextAnswer();
  // The resources that the trainable wants for a config.
  PlacementGroup AskForRequest(const Json& config);

 private:
  void OnOutput(bool is_stderr, std::string_view text);

  EventLoop loop_;
  Pipe input_;
  std::string line_;
  std::deque<std::string> answers_;
  OutputTail stderr_tail_;
  KeptProcess process_;
};

}  // namespace tune::internal

#endif  // TUNE_SPEC_PROBE_H_
