// Workers as Pods, through kubectl. deploy/role.yaml allows exactly these
// calls.
#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <utility>

#include "base/error.h"
#include "base/random.h"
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

// Why a container of the Pod will never start, if that is so. The kubelet would
// try again for ever.
std::optional<std::string> LastingTroubleOf(const Json& pod) {
  static const RE2 kLasting(
      "InvalidImageName|ErrImageNeverPull|ImageInspectError|"
      "CreateContainer(Config)?Error");
  static const RE2 kPull("ErrImagePull|ImagePullBackOff");
  // A registry that is down or busy says other things.
  static const RE2 kRefusal(
      "(?i)not found|manifest unknown|denied|unauthorized|forbidden|"
      "no match for platform");
  for (const char* list :
       {"status/initContainerStatuses", "status/containerStatuses"}) {
    const Json* containers = FindPath(pod, list);
    if (containers == nullptr) continue;
    for (const Json& container : *containers) {
      const std::string reason = TextAt(container, "state/waiting/reason");
      const std::string message = TextAt(container, "state/waiting/message");
      if (RE2::FullMatch(reason, kLasting) ||
          (RE2::FullMatch(reason, kPull) &&
           RE2::PartialMatch(message, kRefusal))) {
        return fmt::format(" ({}) {}", reason, message);
      }
    }
  }
  return std::nullopt;
}

// Whether Kubernetes ended the Pod for pre-emption, a deadline or maintenance.
// The kubelet's evictions are not among these, as they answer a shortage that
// the Pod's trials may have caused.
bool WasReclaimed(const Json& pod) {
  static const RE2 kReclaimed(
      "Preempting|DeadlineExceeded|Shutdown|NodeShutdown|Terminated");
  const std::string reason = TextAt(pod, "status/reason");
  if (reason == "Evicted") return false;
  if (RE2::FullMatch(reason, kReclaimed) ||
      !TextAt(pod, "metadata/deletionTimestamp").empty())
    return true;
  const Json* conditions = FindPath(pod, "status/conditions");
  return conditions != nullptr &&
         std::any_of(conditions->begin(), conditions->end(),
                     [](const Json& condition) {
                       return TextAt(condition, "type") == "DisruptionTarget" &&
                              TextAt(condition, "status") == "True";
                     });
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
  if (const auto trouble = LastingTroubleOf(pod);
      trouble && job.stage == Stage::kWaiting) {
    return {Stage::kStuck, job.reason + *trouble};
  }
  job.was_reclaimed = WasReclaimed(pod);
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

// Merges objects key by key, and appends to lists. Other values are replaced.
void AddPodFields(Json& own, const Json& added) {
  if (own.is_object() && added.is_object()) {
    for (const auto& item : added.items())
      AddPodFields(own[item.key()], item.value());
  } else if (own.is_array() && added.is_array()) {
    own.insert(own.end(), added.begin(), added.end());
  } else {
    own = added;
  }
}

// Without this a container has 64 MB there, too few for PyTorch's loaders.
void AddSharedMemory(Json& spec) {
  Json& mounts = spec["containers"][0]["volumeMounts"];
  for (const Json& mount : mounts) {
    const std::string path = TextAt(mount, "mountPath");
    if (path == "/dev/shm" || path == "/dev/shm/") return;
  }
  mounts.push_back({{"name", "tunectl-shm"}, {"mountPath", "/dev/shm"}});
  spec["volumes"].push_back(
      {{"name", "tunectl-shm"}, {"emptyDir", {{"medium", "Memory"}}}});
}

// Only a preference, so that it cannot clash with what the user requires.
void PreferOtherNodes(const std::string& machine, Json& spec) {
  const Json other = {{"key", "metadata.name"},
                      {"operator", "NotIn"},
                      {"values", Json::array({machine})}};
  spec["affinity"]["nodeAffinity"]
      ["preferredDuringSchedulingIgnoredDuringExecution"]
          .push_back({{"weight", 100},
                      {"preference", {{"matchFields", Json::array({other})}}}});
}

// Runs each worker as a Kubernetes Pod, through kubectl. The Pods read the
// cluster file from one Secret.
class PodLauncher : public Launcher {
 public:
  explicit PodLauncher(LaunchContext context)
      : context_(std::move(context)),
        // Pods that cannot join this head may take a while to go.
        name_prefix_(fmt::format(
            "{}-{:04x}-", context_.tag,
            DeriveSeed(0, TextAt(Parse(context_.credentials), "certificate")) &
                0xffff)) {}

  void Submit(int number) override {
    if (!has_secret_) {
      DeleteSecret();
      Json secret = NewObject("Secret", context_.tag);
      secret["stringData"]["cluster.json"] = context_.credentials;
      Kubectl({"create", "--filename=-"}, Dump(secret));
      has_secret_ = true;
    }
    Json pod = NewObject("Pod", name_prefix_ + std::to_string(number));
    while (true) {
      pod["spec"] = PodSpec(number);
      try {
        Kubectl({"create", "--filename=-"}, Dump(pod));
        return;
      } catch (const Error& refusal) {
        if (!MeetDemand(refusal.what())) throw;
      }
    }
  }

  std::map<int, JobState> Poll() override {
    std::map<int, JobState> jobs;
    for (const Json& pod : ListPods()) {
      const std::string name = TextAt(pod, "metadata/name");
      if (name.starts_with(name_prefix_))
        jobs[std::atoi(name.c_str() + name_prefix_.size())] = StateOfPod(pod);
    }
    return jobs;
  }

  void Cancel(int number) override {
    Delete("pods", name_prefix_ + std::to_string(number));
  }

  void AvoidMachineOf(int number, const std::string& /*worker*/) override {
    for (const Json& pod : ListPods()) {
      const std::string machine = TextAt(pod, "spec/nodeName");
      if (!machine.empty() &&
          TextAt(pod, "metadata/name") == name_prefix_ + std::to_string(number))
        avoided_.insert(machine);
    }
  }

  void CancelAll() override {
    Delete("pods", Selector());
    DeleteSecret();
  }

  std::map<int, JobState> TakeOver() override {
    return context_.has_last_credentials ? Poll() : Launcher::TakeOver();
  }

 private:
  // A head may not read its namespace's rules, so it learns them from refusals.
  // They are not met unasked, as the one bars images that run as root and the
  // other throttles trials. False if no change would help.
  bool MeetDemand(const std::string& refusal) {
    const auto says = [&](const char* words) {
      return refusal.find(words) != std::string::npos;
    };
    if (!restricted_ && says("violates PodSecurity \"restricted")) {
      restricted_ = true;
      return true;
    }
    if (!says("must specify")) return false;
    if (says("memory") && AmountOf(context_.rules.resources, "memory") == 0)
      throw InputError(refusal + "; set `memory` in cluster/resources");
    return says("limits.cpu") && !std::exchange(limits_cpu_, true);
  }

  std::string Kubectl(Strings line, const std::string& input = "") const {
    line.insert(line.begin(), "kubectl");
    if (!context_.rules.pod_namespace.empty())
      line.push_back("--namespace=" + context_.rules.pod_namespace);
    return RunProgram({.arguments = line, .input = input});
  }

  Json ListPods() const {
    return Parse(Kubectl({"get", "pods", Selector(), "--output=json"}))
        .at("items");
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
    Json container = {
        {"name", "worker"},
        {"image", context_.rules.image},
        {"command", command},
        {"resources", ResourcesOfPod(context_.rules.resources)},
        {"terminationMessagePolicy", "FallbackToLogsOnError"},
        {"securityContext", {{"allowPrivilegeEscalation", false}}},
        {"volumeMounts", Json::array({{{"name", "tunectl-cluster"},
                                       {"mountPath", "/etc/tunectl"},
                                       {"readOnly", true}}})}};
    Json spec = {{"restartPolicy", "Never"},
                 {"terminationGracePeriodSeconds", 120},
                 {"automountServiceAccountToken", false},
                 {"volumes",
                  Json::array({{{"name", "tunectl-cluster"},
                                {"secret", {{"secretName", context_.tag}}}}})}};
    if (limits_cpu_) {
      const Json cpus = container["resources"]["requests"]["cpu"];
      container["resources"]["limits"]["cpu"] = cpus;
    }
    if (restricted_) {
      container["securityContext"]["capabilities"]["drop"].push_back("ALL");
      spec["securityContext"]["runAsNonRoot"] = true;
      spec["securityContext"]["seccompProfile"]["type"] = "RuntimeDefault";
    }
    for (const std::string& machine : avoided_) PreferOtherNodes(machine, spec);
    AddPodFields(container, context_.rules.container);
    spec["containers"].push_back(std::move(container));
    AddPodFields(spec, context_.rules.pod_spec);
    AddSharedMemory(spec);
    return spec;
  }

  const LaunchContext context_;
  const std::string name_prefix_;
  std::set<std::string> avoided_;  // Names of Kubernetes nodes.
  bool has_secret_ = false;
  bool restricted_ = false;  // The namespace has that security level.
  bool limits_cpu_ = false;  // It has a quota on limits.
};

}  // namespace

std::unique_ptr<Launcher> MakePodLauncher(const LaunchContext& context) {
  return std::make_unique<PodLauncher>(context);
}

}  // namespace tune::internal
