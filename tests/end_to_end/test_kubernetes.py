"""A real API server, with this test standing in for the kubelet."""

import base64
import json
import signal
import subprocess
import time
from pathlib import Path

import pytest
from harness import BUILD, ROOT, TUNECTL, counter, examples_in
from services import SCRIPTS, tool

pytestmark = pytest.mark.services
DOCUMENTED = json.loads("{" + examples_in("launchers.md")[1] + "}")["cluster"]
CLUSTER = {**DOCUMENTED, "address": "127.0.0.1"}


class Kubernetes:
    """Gives the lab an account that has the shipped Role and nothing else."""

    def __init__(self, lab, folder):
        self.lab, self.admin = lab, folder / "admin"
        self.running = {}
        self("create", "namespace", "ml")
        self("apply", "--filename", ROOT / "deploy" / "role.yaml")
        self("create", "serviceaccount", "head")
        self("create", "rolebinding", "head", "--role=tunectl", "--serviceaccount=ml:head")
        config = json.loads(self("config", "view", "--raw", "--output=json"))
        config["users"][0]["user"] = {"token": self("create", "token", "head").strip()}
        (folder / "head").write_text(json.dumps(config))
        lab.env["KUBECONFIG"] = str(folder / "head")

    def __call__(self, *arguments):
        time.sleep(0.1)  # Tests poll, and the server has work to do.
        command = ["kubectl", "--kubeconfig", self.admin, "--namespace=ml", *arguments]
        return subprocess.check_output(command, env=self.lab.env, text=True)

    def all(self, kind):
        items = json.loads(self("get", kind, "--output=json"))["items"]
        return {item["metadata"]["name"]: item for item in items}

    def run_pods(self):
        """Starts each new Pod's command, with its Secret in a folder."""
        for name, pod in self.all("pods").items():
            if name in self.running:
                continue
            (container,) = pod["spec"]["containers"]
            secret = self.all("secrets")[pod["spec"]["volumes"][0]["secret"]["secretName"]]
            (self.lab.path / name).mkdir()
            for file, data in secret["data"].items():
                (self.lab.path / name / file).write_bytes(base64.b64decode(data))
            mount = container["volumeMounts"][0]["mountPath"]
            words = [word.replace(mount, name).replace("$$", "$") for word in container["command"]]
            self.running[name] = self.lab.spawn("env", f"POD={name}", *words)


@pytest.fixture
def kubernetes(lab, tmp_path_factory):
    folder = tmp_path_factory.mktemp("kubernetes")
    programs = Path(tool("kubernetes", "kubectl")).parent
    lab.env["PATH"] = f"{BUILD / 'bin'}:{lab.env['PATH']}"
    lab.env["PATH"] = f"{programs}:{lab.env['PATH']}"
    lab.env.update(KUBECACHEDIR=str(folder / "cache"), TMPDIR=str(tmp_path_factory.mktemp("tmp")))
    subprocess.run([SCRIPTS / "kubernetes.sh", "start", folder], env=lab.env, check=True)
    try:
        yield Kubernetes(lab, folder)
    finally:
        subprocess.run([SCRIPTS / "kubernetes.sh", "stop", folder], check=True)


def start(lab, **settings):
    lab.write(**settings)
    return lab.spawn(TUNECTL, "run", "exp.json")


def test_a_deleted_pod_is_replaced_and_all_is_removed_at_the_end(lab, kubernetes):
    script = """
        mark("in " + os.environ["POD"])
        while not (LAB / "go").exists():
            time.sleep(0.1)
            tunectl.report({"a": 1}, save=lambda folder: None)
        tunectl.report({"a": 2})
    """
    odd = '$(HOME)": {x}'
    head = start(
        lab,
        trainable=lab.script(script),
        num_samples=3,
        resources={"cpu": 1, "memory": "1Gi", odd: 1},
        cluster={**CLUSTER, "max_workers": 2, "pod_spec": {"nodeSelector": {"pool": "yes"}}},
    )

    def pods_with_trials():
        kubernetes.run_pods()
        return len(list(lab.path.glob("in *")))

    head.until(lambda: pods_with_trials() == 2)
    name, pod = kubernetes.all("pods").popitem()
    assert pod["spec"]["containers"][0]["resources"]["requests"] == {
        "cpu": "1",
        "memory": str(2**30),
    }
    assert pod["spec"]["nodeSelector"] == {"pool": "yes"} and "PRIVATE" not in json.dumps(pod)
    kubernetes("delete", "pod", name)
    kubernetes.running[name].signal(signal.SIGTERM)
    head.until(lambda: pods_with_trials() == 3)
    assert len(kubernetes.all("pods")) == 2
    lab.mark("go")
    head.wait()
    assert lab.statuses() == 3 * ["TERMINATED"]
    assert kubernetes.all("pods") == {} and kubernetes.all("secrets") == {}


def test_a_new_head_keeps_the_pods_and_trials_that_outlived_the_last(lab, kubernetes):
    lab.env["XDG_STATE_HOME"] = str(lab.path / "state")
    script = """
        mark(f"trial {tunectl.trial_id()}")
        await_mark("go")
        tunectl.report({"a": 1})
    """
    head = start(lab, trainable=lab.script(script), cluster={**CLUSTER, "outlive_s": "10m"})
    head.until(lambda: kubernetes.run_pods() or lab.has("trial 0"))
    head.kill()
    pods = kubernetes.all("pods")
    head = lab.spawn(TUNECTL, "run", "exp.json", "--set", "num_samples=2")
    head.until(lambda: kubernetes.run_pods() or lab.has("trial 1"))
    assert len(kubernetes.all("pods")) == 2 and pods.keys() < kubernetes.all("pods").keys()
    lab.mark("go")
    head.wait()
    assert [trial["attempts"] for trial in lab.trials()] == [1, 1]
    assert kubernetes.all("pods") == {} and kubernetes.all("secrets") == {}


def test_refusals_and_waits_are_explained_and_a_killed_heads_pods_go(lab, kubernetes):
    head = start(lab, **counter(steps=1), cluster={**CLUSTER, "namespace": "default"})
    assert "forbidden" in head.wait(expect=1)

    head = start(lab, **counter(steps=1), cluster=CLUSTER)
    (old,) = head.until(lambda: kubernetes.all("pods"))
    state = {"waiting": {"reason": "ErrImagePull", "message": "no such image"}}
    status = {"status": {"containerStatuses": [{"name": "worker", "state": state}]}}
    kubernetes("patch", "pod", old, "--subresource=status", "--patch", json.dumps(status))
    head.until(lambda: "(ErrImagePull) no such image" in str(lab.status()["waiting"]))
    head.kill()

    head = start(lab, **counter(steps=1), cluster=CLUSTER)
    head.until(lambda: (pods := kubernetes.all("pods")) and old not in pods)
    kubernetes.run_pods()
    head.wait()
    assert kubernetes.all("pods") == {} and kubernetes.all("secrets") == {}


def test_pods_meet_a_strict_namespace_and_carry_the_users_volumes(lab, kubernetes):
    kubernetes("label", "namespace", "ml", "pod-security.kubernetes.io/enforce=restricted")
    kubernetes("create", "quota", "most", "--hard=limits.cpu=8,limits.memory=8Gi")
    # As the controller would.
    hard = {"limits.cpu": "8", "limits.memory": "8Gi"}
    status = {"status": {"hard": hard, "used": dict.fromkeys(hard, "0")}}
    kubernetes("patch", "quota", "most", "--subresource=status", "--patch", json.dumps(status))
    head = start(lab, **counter(steps=1), cluster=CLUSTER)
    assert "set `memory` in cluster/resources" in head.wait(expect=1)

    own = json.loads("{" + examples_in("launchers.md")[2] + "}")["cluster"]
    head = start(lab, **counter(steps=1), cluster={**CLUSTER, **own})
    (pod,) = head.until(lambda: kubernetes.all("pods")).values()
    (container,) = pod["spec"]["containers"]
    volumes = {volume["name"]: volume for volume in pod["spec"]["volumes"]}
    mounted = {mount["mountPath"]: volumes[mount["name"]] for mount in container["volumeMounts"]}
    assert mounted["/dev/shm"]["emptyDir"] == {"medium": "Memory"}
    assert mounted["/data"]["persistentVolumeClaim"] == {"claimName": "images"}
    assert container["env"] == own["container"]["env"]
    assert container["resources"]["limits"] == {"cpu": "2", "memory": str(4 * 2**30)}
    assert pod["spec"]["securityContext"]["runAsUser"] == 1000
    kubernetes.run_pods()
    head.wait()


def test_pods_that_can_never_start_fail_the_run(lab, kubernetes):
    troubles = [
        {"reason": "InvalidImageName", "message": "repository name must be lowercase"},
        {"reason": "ErrImagePull", "message": "failed to resolve reference: not found"},
        {"reason": "CreateContainerConfigError", "message": "image will run as root"},
    ]
    head = start(lab, **counter(steps=1), cluster=CLUSTER)
    seen = set()
    for trouble in troubles:
        (name,) = head.until(lambda: kubernetes.all("pods").keys() - seen)
        seen.add(name)
        statuses = [{"name": "worker", "state": {"waiting": trouble}}]
        patch = json.dumps({"status": {"containerStatuses": statuses}})
        kubernetes("patch", "pod", name, "--subresource=status", "--patch", patch)
    output = head.wait(expect=1)
    assert all("({reason}) {message}".format(**trouble) in output for trouble in troubles)
    assert kubernetes.all("pods") == {}


def test_a_trial_whose_pods_run_out_of_memory_fails_with_that_reason(lab, kubernetes):
    trainable = lab.script('mark("in " + os.environ["POD"]); hang()')
    head = start(lab, trainable=trainable, cluster={**CLUSTER, "max_workers": 1})

    def pod_with_the_trial():
        kubernetes.run_pods()
        return next(lab.path.glob("in *"), None)

    for preempted in (False, True, False, False):
        marked = head.until(pod_with_the_trial)
        marked.unlink()
        name = marked.name.removeprefix("in ")
        kubernetes.running[name].kill()
        ended = {"exitCode": 137, "reason": "Error" if preempted else "OOMKilled"}
        status = {
            "phase": "Failed",
            "containerStatuses": [{"name": "worker", "state": {"terminated": ended}}],
            "conditions": [{"type": "DisruptionTarget", "status": str(preempted)}],
        }
        patch = json.dumps({"status": status})
        kubernetes("patch", "pod", name, "--subresource=status", "--patch", patch)
    head.wait(expect=1)
    (trial,) = lab.trials()
    assert trial["attempts"] == 4
    assert "took its node down" in trial["error"] and "(OOMKilled)" in trial["error"]


def test_a_pod_that_is_set_aside_is_replaced_on_another_machine(lab, kubernetes):
    script = """
        await_mark("joined")
        if os.environ["POD"].endswith("-1"):
            sys.exit("no CUDA device")
        await_mark("suspected" if tunectl.trial_id() < 4 else "go")
        tunectl.report({"a": 1})
    """
    cluster = {**CLUSTER, "max_workers": 2, "pod_spec": {"nodeName": "machine-7"}}
    head = start(lab, trainable=lab.script(script), num_samples=7, cluster=cluster)
    head.until(lambda: kubernetes.run_pods() or len(lab.status().get("nodes", [])) == 2)
    lab.mark("joined")
    head.until(lambda: "suspected" in lab.status())
    lab.mark("suspected")
    (name,) = head.until(lambda: kubernetes.all("pods").keys() - kubernetes.running.keys())
    pods = kubernetes.all("pods")
    # With no kubelet to confirm it, a deleted Pod stays listed.
    assert "deletionTimestamp" in pods[min(pods)]["metadata"]
    assert list(lab.status()["set_aside"]) == ["worker-1"]
    ((wish,),) = pods[name]["spec"]["affinity"]["nodeAffinity"].values()
    other = {"key": "metadata.name", "operator": "NotIn", "values": ["machine-7"]}
    assert wish["preference"] == {"matchFields": [other]}
    lab.mark("go")
    head.wait()
    assert lab.statuses() == 7 * ["TERMINATED"]
