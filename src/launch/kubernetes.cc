// Workers as Pods, through kubectl. deploy/role.yaml allows exactly these
// calls.
#include <fmt/format.h>

#include <random>

#include "launch/launcher.h"
#include "os/run_program.h"

namespace tune::internal {
namespace {

constexpr const char* kTagLabel = "tunectl/experiment";

std::string TextAt(const Json& object, std::string_view path) {
  const Json* value = FindPath(object, path);
  return value != nullptr && value->is_string() ? value->get<std::string>()
                                                : "";
}

JobState StateOfPod(const Json& pod) {
  using Stage = JobState::Stage;
  const std::string phase = TextAt(pod, "status/phase");
  JobState job{
      phase == "Running"     ? Stage::kRunning
      : phase == "Failed"    ? Stage::kFailed
      : phase == "Succeeded" ? Stage::kOver
                             : Stage::kWaiting,
      fmt::format("Pod {} is {}", TextAt(pod, "metadata/name"), phase)};
  for (const std::string place :
       {"status", "status/containerStatuses/0/state/terminated",
        "status/containerStatuses/0/state/waiting", "status/conditions/0"}) {
    const std::string reason = TextAt(pod, place + "/reason");
    if (reason.empty()) continue;
    job.reason +=
        fmt::format(" ({}) {}", reason, TextAt(pod, place + "/message"));
    job.reason.erase(job.reason.find_last_not_of(" \n") + 1);
    break;
  }
  return job;
}

Json ResourcesOfPod(const Bundle& worker) {
  Json resources = {
      {"requests", {{"cpu", std::to_string(worker.at("cpu") / kWhole)}}}};
  // A limit is the request too.
  if (const int64_t bytes = AmountOf(worker, "memory"))
    resources["limits"]["memory"] = std::to_string(bytes);
  if (const int64_t gpus = AmountOf(worker, "gpu"))
    resources["limits"]["nvidia.com/gpu"] = std::to_string(gpus / kWhole);
  return resources;
}

// Runs each worker as a Kubernetes Pod, through kubectl. The Pods read the
// cluster file from one Secret.
class PodLauncher : public Launcher {
 public:
  explicit PodLauncher(LaunchContext context)
      : context_(std::move(context)),
        // The Pods of an earlier run may take a while to go.
        name_prefix_(fmt::format("{}-{:04x}-", context_.tag,
                                 std::random_device()() & 0xffff)) {}

  void Submit(int number) override {
    if (!has_secret_) {
      DeleteSecret();
      Json secret = NewObject("Secret", context_.tag);
      secret["stringData"]["cluster.json"] = context_.credentials;
      Kubectl({"create", "--filename=-"}, Dump(secret));
      has_secret_ = true;
    }
    Json pod = NewObject("Pod", name_prefix_ + std::to_string(number));
    pod["spec"] = PodSpec(number);
    Kubectl({"create", "--filename=-"}, Dump(pod));
  }

  std::map<int, JobState> Poll() override {
    const Json list =
        Parse(Kubectl({"get", "pods", Selector(), "--output=json"}));
    std::map<int, JobState> jobs;
    for (const Json& pod : list.at("items")) {
      const std::string name = TextAt(pod, "metadata/name");
      if (name.starts_with(name_prefix_))
        jobs[std::atoi(name.c_str() + name_prefix_.size())] = StateOfPod(pod);
    }
    return jobs;
  }

  void Cancel(int number) override {
    Delete("pods", name_prefix_ + std::to_string(number));
  }

  void CancelAll() override {
    Delete("pods", Selector());
    DeleteSecret();
  }

 private:
  std::string Kubectl(Strings line, const std::string& input = "") const {
    line.insert(line.begin(), "kubectl");
    if (!context_.rules.pod_namespace.empty())
      line.push_back("--namespace=" + context_.rules.pod_namespace);
    return RunProgram({.arguments = line, .input = input});
  }

  void Delete(const char* kind, const std::string& which) const {
    Kubectl({"delete", kind, which, "--ignore-not-found", "--wait=false"});
  }

  void DeleteSecret() {
    Delete("secrets", context_.tag);
    has_secret_ = false;
  }

  std::string Selector() const {
    return fmt::format("--selector={}={}", kTagLabel, context_.tag);
  }

  Json NewObject(const char* kind, const std::string& name) const {
    return {{"apiVersion", "v1"},
            {"kind", kind},
            {"metadata",
             {{"name", name},
              {"labels",
               {{"app.kubernetes.io/managed-by", "tunectl"},
                {kTagLabel, context_.tag}}}}}};
  }

  Json PodSpec(int number) const {
    Json command = Json::array();
    for (const std::string& word :
         WorkerLine(context_.rules, number, "/etc/tunectl/cluster.json")) {
      // The kubelet would expand $(NAME).
      std::string literal;
      for (const char letter : word)
        literal.append(letter == '$' ? 2 : 1, letter);
      command.push_back(literal);
    }
    const Json container = {
        {"name", "worker"},
        {"image", context_.rules.image},
        {"command", command},
        {"resources", ResourcesOfPod(context_.rules.resources)},
        {"terminationMessagePolicy", "FallbackToLogsOnError"},
        {"securityContext", {{"allowPrivilegeEscalation", false}}},
        {"volumeMounts", Json::array({{{"name", "cluster"},
                                       {"mountPath", "/etc/tunectl"},
                                       {"readOnly", true}}})}};
    Json spec = {{"restartPolicy", "Never"},
                 {"terminationGracePeriodSeconds", 120},
                 {"automountServiceAccountToken", false},
                 {"containers", Json::array({container})},
                 {"volumes",
                  Json::array({{{"name", "cluster"},
                                {"secret", {{"secretName", context_.tag}}}}})}};
    spec.update(context_.rules.pod_spec);
    return spec;
  }

  const LaunchContext context_;
  const std::string name_prefix_;
  bool has_secret_ = false;
};

}  // namespace

std::unique_ptr<Launcher> MakePodLauncher(const LaunchContext& context) {
  return std::make_unique<PodLauncher>(context);
}

}  // namespace tune::internal
