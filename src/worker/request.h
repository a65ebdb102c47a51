// A trial's messages in the trial protocol, which docs/protocol.md describes.
#ifndef TUNE_WORKER_REQUEST_H_
#define TUNE_WORKER_REQUEST_H_

#include <optional>
#include <string>
#include <variant>

#include "json/json.h"
#include "os/file.h"
#include "wire.pb.h"

namespace tune::internal {

struct HelloRequest {};

struct ReportRequest {
  Json metrics;
  wire::Reported::Offer offer = wire::Reported::NOT_NOW;
  Path folder = {};  // For FOLDER.
  bool ignores_checkpoint = false;
};

struct SavedRequest {
  std::optional<std::string> error = {};  // Why the save after `ending` failed.
};

// The trial's code is at its end, and could still save its last step.
struct EndingRequest {
  bool returns = false;  // A `finish` with a value follows.
};

struct ErrorRequest {
  std::string message;
  std::string exception = {};  // Its type, if the client says.
};

struct FinishRequest {
  Json value;
  bool reuse = false;
  bool ignores_checkpoint = false;
};

struct PutRequest {
  std::string key;
  std::string json;
};

struct GetRequest {
  std::string key;
  bool waits = true;
};

struct AvailableResourcesRequest {};

using Request = std::variant<HelloRequest, ReportRequest, SavedRequest,
                             ErrorRequest, EndingRequest, FinishRequest,
                             PutRequest, GetRequest, AvailableResourcesRequest>;

// Throws Error, with a message for the trial's author. Unknown keys are passed
// over, so that later clients can add some.
Request ParseRequest(const std::string& line);

}  // namespace tune::internal

#endif  // TUNE_WORKER_REQUEST_H_
