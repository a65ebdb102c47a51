#include "loggers/mlflow.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <utility>

#include "base/table.h"
#include "loggers/python_bridge.h"
#include "loggers/scalars.h"
#include "loggers/service_options.h"
#include "net/http.h"
#include "os/user_path.h"

namespace tune::internal {
namespace {

constexpr const char* kMlflowScript =
#include "mlflow_bridge.inc"
    ;

// The logger's keys as the user gave them, or else their defaults.
struct MlflowOptions {
  std::string tracking_uri;
  std::string experiment_name;
  std::string token;
  std::string username;
  std::string password;
  std::string python = "python3";
};

// Where the runs go, and how to log in there.
struct MlflowTarget {
  std::string uri;
  std::string experiment;
  std::string token;
  std::optional<HttpLogin> login;
  Path ca_file;
  Path client_certificate;
  bool verifies_server = true;
  std::map<std::string, std::string> tags;
  // Both are set only for a store without a server.
  Path python;
  Path base_dir;
};

// A key as MLflow accepts it: few signs, and a tidy relative path.
std::string MlflowKey(std::string key) {
  constexpr size_t kLongestKey = 250;
  static const RE2 kForbidden(R"([^\pL\pN_ :./-])");
  RE2::GlobalReplace(&key, kForbidden, "_");
  size_t size = std::min(key.size(), kLongestKey);
  // Not in the middle of a letter.
  while (size < key.size() && (key[size] & 0xC0) == 0x80) --size;
  key.resize(std::max<size_t>(size, 1), '_');
  for (size_t i = 0; i < key.size(); ++i) {
    const bool begins_part = i == 0 || key[i - 1] == '/';
    if ((key[i] == '.' && begins_part) ||
        (key[i] == '/' && (begins_part || i + 1 == key.size()))) {
      key[i] = '_';
    }
  }
  return key;
}

// The call's body with `_` for each `:` in a key.
Json WithoutColons(Json body) {
  for (const char* kind : {"metrics", "params", "tags"}) {
    if (!body.contains(kind)) continue;
    for (Json& item : body[kind])
      std::ranges::replace(item["key"].get_ref<std::string&>(), ':', '_');
  }
  return body;
}

int64_t Milliseconds(double seconds) {
  return static_cast<int64_t>(seconds * 1e3);
}

const char* MlflowStatus(TrialUpdate::State state) {
  using enum TrialUpdate::State;
  if (state == kRunning) return "RUNNING";
  if (state == kWaiting) return "SCHEDULED";
  return state == kFailed ? "FAILED" : "FINISHED";
}

// The server understood, and will never say otherwise.
class MlflowRefusal : public Error {
 public:
  using Error::Error;
};

// Keeps an MLflow run for each trial, over the REST API. Without a server,
// mlflow_bridge.py answers those calls.
class Mlflow : public Service {
 public:
  Mlflow(MlflowTarget target, ServiceContext context)
      : target_(std::move(target)), context_(std::move(context)) {}

  void Send(const TrialUpdate& update) override {
    auto known = runs_.find(update.run_id);
    if (known == runs_.end())
      known = runs_.emplace(update.run_id, OpenRun(update)).first;
    Run& run = known->second;
    Json::array_t metrics;
    for (const Json& row : update.rows) {
      ForEachScalar(
          row, row["config"] != update.first_config,
          [&](const std::string& key, const Json& number) {
            metrics.push_back({{"key", MlflowKey(key)},
                               {"value", number.get<double>()},
                               {"timestamp", Milliseconds(row["timestamp"])},
                               {"step", row["sequence"]}});
          });
    }
    constexpr size_t kMostMetrics = 1000;
    LogBatches(run, "metrics", metrics, kMostMetrics);
    if (const std::string status = MlflowStatus(update.state);
        status != run.status) {
      Json change = {{"run_id", run.id}, {"status", status}};
      if (update.is_over()) change["end_time"] = Milliseconds(update.ended);
      CallOrWarn("runs/update", change);
      run.status = status;
    }
    if (update.is_over()) runs_.erase(known);
  }

 private:
  // A run as the server knows it.
  struct Run {
    std::string id;
    std::string status;
  };

  static constexpr const char* kFindExperiment = "experiments/get-by-name";

  HttpResponse AskBridge(const std::string& path, const Json& body) {
    if (!bridge_ || bridge_->has_ended())
      bridge_.emplace("mlflow", kMlflowScript, target_.python, Environment(),
                      context_);
    const Json answer = bridge_->Ask({{"store", target_.uri},
                                      {"base_dir", target_.base_dir.string()},
                                      {"path", path},
                                      {"body", body}})["body"];
    HttpResponse response;
    response.status = answer.contains("error_code") ? 400 : 200;
    response.body = Dump(answer);
    return response;
  }

  HttpResponse AskServer(const std::string& path, const Json& body) {
    HttpRequest request{.method = "POST",
                        .url = target_.uri + "/api/2.0/mlflow/" + path,
                        .headers = {"Content-Type: application/json"},
                        .body = Dump(body),
                        .login = target_.login,
                        .ca_file = target_.ca_file,
                        .client_certificate = target_.client_certificate,
                        .verifies_server = target_.verifies_server};
    if (path == kFindExperiment) {
      request.method = "GET";
      request.url += "?experiment_name=" +
                     EscapeUrl(body["experiment_name"].get<std::string>());
      request.body = "";
    }
    if (!target_.token.empty())
      request.headers.push_back("Authorization: Bearer " + target_.token);
    try {
      return client_.Send(request, context_.stop);
    } catch (const HttpError& error) {
      throw Error(
          fmt::format("cannot reach {}: {}", target_.uri, error.what()));
    }
  }

  // Null for an experiment that does not exist.
  Json Call(const std::string& path, const Json& body) {
    const HttpResponse response =
        target_.python.empty() ? AskServer(path, body) : AskBridge(path, body);
    Json answer = NestsTooDeep(response.body)
                      ? Json()
                      : Json::parse(response.body, nullptr, false);
    if (response.ok() && answer.is_object()) {
      context_.on_answer();
      return answer;
    }
    if (!answer.is_object())
      answer = {{"message", "not an answer of MLflow's"}};
    const bool missing = answer["error_code"] == "RESOURCE_DOES_NOT_EXIST";
    if (missing && path == kFindExperiment) return nullptr;
    const std::string problem = fmt::format(
        "{} answered {} to {}: {}", target_.uri, response.status, path,
        response.status == 401 ? "it needs another token, or user and password"
                               : Truncate(FormatValue(answer["message"]), 300));
    if (missing || answer["error_code"] == "INVALID_PARAMETER_VALUE")
      throw MlflowRefusal(problem);
    throw Error(problem);
  }

  // Older servers, and those on Windows, allow no colon in a key.
  Json CallWithKeys(const std::string& path, const Json& body) {
    if (refuses_colons_) return Call(path, WithoutColons(body));
    try {
      return Call(path, body);
    } catch (const MlflowRefusal&) {
      const Json plain = WithoutColons(body);
      if (plain == body) throw;
      Json answer = Call(path, plain);
      refuses_colons_ = true;
      return answer;
    }
  }

  // What is refused, as for a run that was deleted, must not hold up the rest.
  void CallOrWarn(const std::string& path, const Json& body) try {
    CallWithKeys(path, body);
  } catch (const MlflowRefusal& refusal) {
    context_.warn(std::string(refusal.what()) + ". That part is left out");
  }

  void LogBatches(const Run& run, const char* kind, const Json::array_t& items,
                  size_t most) {
    for (size_t from = 0; from < items.size(); from += most) {
      const size_t to = std::min(items.size(), from + most);
      CallOrWarn(
          "runs/log-batch",
          {{"run_id", run.id},
           {kind, Json::array_t(items.begin() + from, items.begin() + to)}});
    }
  }

  const std::string& ExperimentId() {
    if (!experiment_id_.empty()) return experiment_id_;
    Json found =
        Call(kFindExperiment, {{"experiment_name", target_.experiment}});
    const Json id = found.is_null()
                        ? Call("experiments/create",
                               {{"name", target_.experiment}})["experiment_id"]
                        : found["experiment"]["experiment_id"];
    return experiment_id_ = id.get<std::string>();
  }

  // The server picks a run's id, so a tag of ours finds the run again.
  Run OpenRun(const TrialUpdate& update) {
    Json found = Call(
        "runs/search",
        {{"experiment_ids", Json::array({ExperimentId()})},
         {"filter", fmt::format("tags.tunectl_run_id = '{}'", update.run_id)},
         {"max_results", 1}})["runs"][0];
    if (found.is_null()) {
      Json tags =
          Json::array({{{"key", "tunectl_run_id"}, {"value", update.run_id}}});
      for (const auto& [key, value] : target_.tags)
        tags.push_back({{"key", MlflowKey(key)}, {"value", value}});
      found = CallWithKeys("runs/create",
                           {{"experiment_id", ExperimentId()},
                            {"run_name", update.name},
                            {"start_time", Milliseconds(update.started)},
                            {"tags", std::move(tags)}})["run"];
    }
    Run run{found["info"]["run_id"], found["info"]["status"]};
    constexpr size_t kMostParams = 100;
    constexpr size_t kLongestParam = 6000;
    std::map<std::string, std::string> unique;
    for (const auto& [key, value] : Flatten(update.first_config))
      unique[MlflowKey(key)] = Truncate(FormatValue(*value), kLongestParam);
    Json::array_t params;
    for (const auto& [key, value] : unique)
      params.push_back({{"key", key}, {"value", value}});
    LogBatches(run, "params", params, kMostParams);
    return run;
  }

  const MlflowTarget target_;
  const ServiceContext context_;
  HttpClient client_;
  std::optional<PythonBridge> bridge_;
  std::string experiment_id_;
  bool refuses_colons_ = false;
  std::map<std::string, Run> runs_;  // Of trials that are not over.
};

// The file that the first of these variables names; empty if none is set.
Path FileOfVariable(const Field& options, const Strings& names) {
  for (const std::string& name : names) {
    const Path file = VariableOr(name.c_str());
    if (file.empty()) continue;
    if (!exists(file)) {
      options.Fail(fmt::format("{} names {}, which does not exist", name,
                               Quote(file.string())));
    }
    return absolute(file);
  }
  return {};
}

// From the variables that MLflow's own client reads.
void ReadMlflowTls(const Field& options, MlflowTarget& target) {
  const std::string insecure =
      Lower(VariableOr("MLFLOW_TRACKING_INSECURE_TLS"));
  target.verifies_server = insecure != "true" && insecure != "1";
  target.client_certificate =
      FileOfVariable(options, {"MLFLOW_TRACKING_CLIENT_CERT_PATH"});
  if (target.verifies_server) {
    target.ca_file =
        FileOfVariable(options, {"MLFLOW_TRACKING_SERVER_CERT_PATH",
                                 "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"});
  } else if (!VariableOr("MLFLOW_TRACKING_SERVER_CERT_PATH").empty()) {
    options.Fail(
        "set MLFLOW_TRACKING_INSECURE_TLS or MLFLOW_TRACKING_SERVER_CERT_PATH, "
        "not both");
  }
}

void ReadMlflowServer(const Field& options, const MlflowOptions& given,
                      MlflowTarget& target) {
  if (const auto python = options.Find("python"))
    python->Fail("it has no use with a server");
  while (target.uri.ends_with('/')) target.uri.pop_back();
  if (target.uri.starts_with("https://")) ReadMlflowTls(options, target);
  target.token = given.token;
  if (Printable(target.token) != target.token)
    options.Fail("the token holds a line break or another control character");
  const HttpLogin login{given.username, given.password};
  if (login.user.empty() != login.password.empty())
    options.Fail("`username` and `password` go together");
  // As in MLflow's own client, a login wins, but not over a token given here.
  if (!login.user.empty() &&
      (options.Find("username") || !options.Find("token"))) {
    target.login = login;
    target.token.clear();
  }
}

void ReadMlflowStore(const Field& options, const MlflowOptions& given,
                     const Path& base_dir, MlflowTarget& target) {
  const std::string& uri = given.tracking_uri;
  const bool is_address =
      uri.starts_with("file:") || (uri.starts_with("sqlite:///") &&
                                   uri.find(":memory:") == std::string::npos);
  // Such as another database, or a server without its http://.
  const bool is_other = uri.find(':') < uri.find('/') || uri == "databricks";
  if (!is_address && is_other) {
    options.Fail(
        fmt::format("the tracking URI is {}, but must be a folder, or start "
                    "with file:, sqlite:///, http:// or https://; `mlflow "
                    "server` serves any other store",
                    Quote(uri)));
  }
  for (const char* key : {"token", "username", "password"}) {
    if (const auto login = options.Find(key))
      login->Fail("it has no use without a server");
  }
  if (!is_address)
    target.uri = (base_dir / ExpandUnlessPresent(uri, base_dir))
                     .lexically_normal()
                     .string();
  target.python = FindPython(options, given.python, base_dir, "mlflow");
  target.base_dir = base_dir;
}

}  // namespace

SettingList MlflowSettings() {
  return {
      {"tracking_uri", takes::Name(),
       "A server's http or https address; or a folder, or a file: or sqlite: "
       "address. Default: MLFLOW_TRACKING_URI.",
       Into<&MlflowOptions::tracking_uri>()},
      {"experiment_name", takes::Name(),
       "Default: MLFLOW_EXPERIMENT_NAME, or else the experiment's name.",
       Into<&MlflowOptions::experiment_name>()},
      {.name = "token",
       .type = takes::Name(),
       .help = "Never stored. Default: MLFLOW_TRACKING_TOKEN.",
       .target = Into<&MlflowOptions::token>(),
       .in_record = InRecord::kLeftOut},
      {"username", takes::Name(), "Default: MLFLOW_TRACKING_USERNAME.",
       Into<&MlflowOptions::username>()},
      {.name = "password",
       .type = takes::Name(),
       .help = "Never stored. Default: MLFLOW_TRACKING_PASSWORD.",
       .target = Into<&MlflowOptions::password>(),
       .in_record = InRecord::kLeftOut},
      {"tags", takes::Custom(R"({"type": "object"})"), "For every run."},
      {"python", takes::Name(), "Without a server: one that can import mlflow.",
       Into<&MlflowOptions::python>()}};
}

ServiceLogger ReadMlflowLogger(const Field& options,
                               const LoggerContext& context) {
  MlflowOptions given{
      .tracking_uri = VariableOr("MLFLOW_TRACKING_URI"),
      .experiment_name = VariableOr("MLFLOW_EXPERIMENT_NAME", context.name),
      .token = VariableOr("MLFLOW_TRACKING_TOKEN"),
      .username = VariableOr("MLFLOW_TRACKING_USERNAME"),
      .password = VariableOr("MLFLOW_TRACKING_PASSWORD")};
  ReadSettings(options, MlflowSettings(), given);
  const std::string& uri = given.tracking_uri;
  if (uri.empty())
    options.Fail("it needs a `tracking_uri`, or MLFLOW_TRACKING_URI to be set");
  if (uri.find('@') != std::string::npos && uri.find(':') < uri.find('/') &&
      !uri.starts_with("file:") && !uri.starts_with("sqlite:")) {
    options.Fail(
        "a login in the tracking URI would be stored and shown: give it as "
        "`username` and `password`");
  }
  MlflowTarget target{.uri = uri, .experiment = given.experiment_name};
  if (uri.starts_with("http://") || uri.starts_with("https://")) {
    ReadMlflowServer(options, given, target);
  } else {
    ReadMlflowStore(options, given, context.base_dir, target);
  }
  if (const auto tags = options.Find("tags")) {
    for (const auto& [key, value] : tags->Members())
      target.tags[key] = FormatValue(value.json());
  }
  return {.destination = Json::array({target.uri, target.experiment}),
          .connect = [target](const ServiceContext& run) {
            return std::make_unique<Mlflow>(target, run);
          }};
}

}  // namespace tune::internal
