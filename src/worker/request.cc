#include "worker/request.h"

#include <fmt/format.h>

#include "base/field.h"
#include "trial/connection.h"
#include "worker/trial_socket.h"

namespace tune::internal {
namespace {

ReportRequest ReadReport(Json& json) {
  const Field message(json);
  ReportRequest report;
  if (const Field metrics = message.Get("metrics");
      !metrics.json().is_object()) {
    metrics.Expected("an object");
  }
  if (const auto folder = message.Find("checkpoint")) {
    report.offer = wire::Reported::FOLDER;
    report.folder = folder->Name();
  } else if (const auto can_save = message.Find("can_save")) {
    report.offer =
        can_save->Bool() ? wire::Reported::ON_REQUEST : wire::Reported::NEVER;
  }
  if (const auto ignores = message.Find("ignores_checkpoint"))
    report.ignores_checkpoint = ignores->Bool();
  report.metrics = std::move(json["metrics"]);
  return report;
}

FinishRequest ReadFinish(const Field& message) {
  FinishRequest finish;
  if (const auto value = message.Find("value")) finish.value = value->json();
  if (const auto reuse = message.Find("reuse")) finish.reuse = reuse->Bool();
  if (const auto ignores = message.Find("ignores_checkpoint"))
    finish.ignores_checkpoint = ignores->Bool();
  return finish;
}

Request ReadRequest(Json& json) {
  const Field message(json);
  const Field type = message.Get("type");
  if (type.json() == "report") return ReadReport(json);
  if (type.json() == "saved") {
    const auto error = message.Find("error");
    return error ? SavedRequest{FormatValue(error->json())} : SavedRequest{};
  }
  if (type.json() == "ending") {
    const auto returns = message.Find("returns");
    return EndingRequest{returns && returns->Bool()};
  }
  if (type.json() == "finish") return ReadFinish(message);
  if (type.json() == "error")
    return ErrorRequest{FormatValue(message.Get("message").json()),
                        FormatValue(json.value("exception", Json("")))};
  if (type.json() == "put")
    return PutRequest{message.Get("key").Name(),
                      Dump(message.Get("value").json())};
  if (type.json() == "get") {
    const auto waits = message.Find("wait");
    return GetRequest{message.Get("key").Name(), !waits || waits->Bool()};
  }
  if (type.json() == "available_resources") return AvailableResourcesRequest{};
  if (type.json() != "hello")
    type.Expected(
        "one of: hello, report, saved, error, ending, finish, put, get, "
        "available_resources");
  if (const int64_t version = message.Get("protocol").Integer(1);
      version > kTrialProtocol) {
    throw Error(fmt::format(
        "it speaks version {} of the trial protocol, and this tunectl only "
        "up to {}: upgrade tunectl",
        version, kTrialProtocol));
  }
  return HelloRequest{};
}

}  // namespace

Request ParseRequest(const std::string& line) {
  if (line.size() > TrialSocket::kLongestLine)
    throw Error("it sent a line of more than 1 MiB");
  if (NestsTooDeep(line)) {
    throw Error(
        fmt::format("it sent a line that nests deeper than {}", kMaxNesting));
  }
  Json json = Json::parse(line, nullptr, false);
  if (json.is_discarded()) {
    const bool bare = line.find("NaN") != std::string::npos ||
                      line.find("Infinity") != std::string::npos;
    throw Error("it sent a malformed line, which is not JSON: " + Quote(line) +
                (bare ? R"(; write "NaN" and "Infinity" as strings)" : ""));
  }
  try {
    return ReadRequest(json);
  } catch (const InputError& error) {
    throw Error(std::string("it sent a malformed line: ") + error.what());
  }
}

}  // namespace tune::internal
