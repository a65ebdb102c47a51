import json
import os
import signal
import subprocess
import time
from pathlib import Path

import pytest
from harness import TUNECTL, counter, examples_in, wait_for
from services import SCRIPTS

pytestmark = pytest.mark.services

# Climbs until "go" exists, and then to the end.
CLIMBER = """
    height = float((tunectl.checkpoint() / "h").read_text()) if tunectl.checkpoint() else 0
    mark("on " + os.environ["SLURMD_NODENAME"], os.environ["SLURM_JOB_ID"])
    for step in range(tunectl.iteration() + 1, 10**9):
        time.sleep(0.01 if (LAB / "go").exists() else 0.3)
        height += tunectl.config().get("rate", 1)
        tunectl.report({"height": height, "done": step > 5 and (LAB / "go").exists()},
                       save=lambda folder: (folder / "h").write_text(str(height)))
"""


def cluster(**settings):
    return {"type": "slurm", "address": "127.0.0.1", "resources": {"cpu": 2}, **settings}


class Slurm:
    def __init__(self, lab):
        self.lab = lab

    def __call__(self, *command):
        time.sleep(0.1)  # Tests poll, and the controller has work to do.
        return subprocess.check_output(command, env=self.lab.env, text=True).split()

    def jobs(self):
        return self("squeue", "--noheader", "--format=%i")

    def start(self, *wrapper, **settings):
        self.lab.write(**settings)
        return self.lab.spawn(*wrapper, TUNECTL, "run", "exp.json")


@pytest.fixture
def slurm(lab, tmp_path_factory):
    if os.geteuid() != 0 or "4294967295" not in Path("/proc/self/uid_map").read_text():
        pytest.skip("slurmd needs root")
    folder = tmp_path_factory.mktemp("slurm")
    subprocess.run([SCRIPTS / "slurm.sh", "start", folder], check=True)
    lab.env = {key: value for key, value in lab.env.items() if not key.startswith("SLURM_")}
    lab.env["SLURM_CONF"] = str(folder / "slurm.conf")
    yield Slurm(lab)
    lab.close()
    subprocess.run([SCRIPTS / "slurm.sh", "stop", folder], check=True)


def nodes(lab):
    return {node["name"]: node["total"] for node in lab.status().get("nodes", [])}


def test_pbt_runs_on_three_nodes_and_outlives_a_cancelled_job(lab, slurm):
    head = slurm.start(
        trainable=lab.script(CLIMBER),
        metric="height",
        mode="max",
        num_samples=6,
        scheduler={
            "type": "pbt",
            "perturbation_interval": 2,
            "hyperparam_mutations": {"rate": {"uniform": [0, 1]}},
        },
        cluster=cluster(**json.loads("{" + examples_in("launchers.md")[0] + "}")["cluster"]),
    )
    head.until(lambda: all(lab.has(f"on n{i}") for i in (1, 2, 3)))
    head.until(lambda: len(nodes(lab)) == 3)
    assert [total["cpu"] for total in nodes(lab).values()] == [2, 2, 2]
    victim = lab.marked("on n2")
    slurm("scancel", victim)
    head.until(lambda: lab.marked("on n2") != victim)
    lab.mark("go")
    head.wait()
    assert lab.statuses() == 6 * ["TERMINATED"]
    assert slurm.jobs() == []
    for path in lab.dir.rglob("*"):
        assert path.is_dir() or b"PRIVATE KEY" not in path.read_bytes()


def test_slurms_own_words_explain_refusals_and_values_stay_data(lab, slurm):
    head = slurm.start(**counter(steps=1), cluster=cluster(partition="$(touch hacked)\n`touch x`"))
    assert "invalid partition specified: $(touch hacked)" in head.wait(expect=1)
    assert not lab.has("hacked")

    head = slurm.start(**counter(steps=1), cluster=cluster(program="/no/such/tunectl"))
    assert "/no/such/tunectl: not found" in head.wait(expect=1)

    slurm("scontrol", "update", "PartitionName=main", "State=DRAIN")
    odd = "it's $HOME; `date`"
    head = slurm.start(
        **counter(steps=1),
        resources={odd: 1},
        cluster=cluster(resources={odd: 1}, options=["--hold"]),
    )
    head.until(lambda: "trying again" in head.output())
    slurm("scontrol", "update", "PartitionName=main", "State=UP")
    head.until(lambda: "JobHeldUser" in str(lab.status()["waiting"]))
    slurm("scontrol", "release", *slurm.jobs())
    head.wait()


def test_workers_follow_the_need_and_idle_ones_go(lab, slurm):
    script = """
        mark(str(tunectl.trial_id()))
        await_mark("go" if tunectl.trial_id() else "last")
        tunectl.report({"a": 1})
    """
    settings = cluster(max_workers=3, idle_s=1)
    head = slurm.start(trainable=lab.script(script), num_samples=3, cluster=settings)
    head.until(lambda: all(lab.has(name) for name in "012"))
    assert len(slurm.jobs()) == 2
    lab.mark("go")
    head.until(lambda: len(slurm.jobs()) == 1)
    lab.mark("last")
    assert "it was idle" in head.wait()
    assert [trial["attempts"] for trial in lab.trials()] == [1, 1, 1]


def test_a_new_head_keeps_the_jobs_and_trials_that_outlived_the_last(lab, slurm):
    lab.env["XDG_STATE_HOME"] = str(lab.path / "state")
    settings = cluster(resources={"cpu": 1}, max_workers=2, outlive_s=600)
    head = slurm.start(trainable=lab.script(CLIMBER), num_samples=3, cluster=settings)
    head.until(lambda: len(list(lab.path.glob("on n*"))) > 0 and len(nodes(lab)) == 2)
    head.until(lambda: all(trial["iterations"] > 0 for trial in lab.trials()))
    jobs = slurm.jobs()
    (kept,) = (lab.path / "state" / "tunectl").iterdir()
    assert kept.stat().st_mode & 0o777 == 0o700
    assert (kept / "cluster.json").stat().st_mode & 0o777 == 0o600

    head.signal(signal.SIGHUP)
    assert "Workers keep 2 trials for 600 s" in head.wait(expect=130)
    typo = ["--set", "cluster/max_workers=3", "--set", "cluster/partition=mian"]
    shown = lab.spawn(TUNECTL, "run", "exp.json", *typo).wait(expect=1)
    assert "invalid partition" in shown and "Workers keep 2 trials" in shown
    head = lab.spawn(TUNECTL, "run", "exp.json")
    head.until(lambda: head.output().count("is adopted") == 2)
    assert slurm.jobs() == jobs

    head.kill()
    slurm("scancel", "--signal=KILL", "--full", jobs[0])
    wait_for(lambda: slurm.jobs() == jobs[1:])
    head = lab.spawn(TUNECTL, "run", "exp.json")
    head.until(lambda: "its job has ended" in head.output())
    lab.mark("go")
    head.wait()
    assert sorted(trial["attempts"] for trial in lab.trials()) == [1, 1, 2]
    assert slurm.jobs() == [] and not kept.exists()
    for path in lab.dir.rglob("*"):
        assert path.is_dir() or b"PRIVATE KEY" not in path.read_bytes()


def test_a_resumed_run_cancels_the_jobs_of_a_killed_head_and_no_others(lab, slurm):
    (other,) = slurm("sbatch", "--parsable", "--hold", "--wrap=true")
    head = slurm.start(**counter(steps=1), cluster=cluster(options=["--hold"]))
    head.until(lambda: len(slurm.jobs()) == 2)
    head.kill()
    slurm.start(**counter(steps=1), cluster=cluster()).wait()
    assert slurm.jobs() == [other]


def test_a_worker_drains_before_its_time_limit_and_is_replaced(lab, slurm):
    head = slurm.start(trainable=lab.script(CLIMBER), cluster=cluster(time=1, max_workers=1))
    head.until(lambda: lab.has("on n1"))
    first = lab.marked("on n1")
    head.until(lambda: "it has drained" in head.output())
    lab.mark("go")
    head.wait()
    wait_for(lambda: not slurm.jobs())
    # The head cancels the job of a worker that has left, which may not have ended yet.
    assert {"JobState=COMPLETED", "JobState=CANCELLED"} & {*slurm("scontrol", "show", "job", first)}
    assert lab.trials()[0]["attempts"] == 2
    assert lab.sql("SELECT count(*) FROM results WHERE abandoned_by") == [(0,)]


def test_inside_an_allocation_each_node_gets_a_worker(lab, slurm):
    script = ["sh", "-c", '"$@" && squeue --noheader --steps --format=%j >steps', ""]
    head = slurm.start(
        *["salloc", "--nodes=3", "--ntasks=3", "--cpus-per-task=2", *script],
        trainable=lab.script(CLIMBER),
        num_samples=6,
        cluster={"type": "slurm", "address": "127.0.0.1"},
    )
    head.until(lambda: all(lab.has(f"on n{i}") for i in (1, 2, 3)))
    assert len(slurm.jobs()) == 1
    head.until(lambda: len(nodes(lab)) == 3)
    assert [total["cpu"] for total in nodes(lab).values()] == [2, 2, 2]
    lab.mark("go")
    head.wait()
    assert lab.statuses() == 6 * ["TERMINATED"] and "tunectl" not in lab.marked("steps")
    wait_for(lambda: not slurm.jobs())


def test_a_python_function_runs_in_a_job(lab, slurm):
    lab.python(f"""
        node = lambda config: {{"node": os.environ["SLURMD_NODENAME"]}}
        tunectl.tune(node, name="exp", cluster={cluster(max_workers=1)})
    """).wait()
    assert lab.results()[0]["node"] in ("n1", "n2", "n3")


@pytest.mark.parametrize(
    ("request_", "gpus"),
    [("--gpus=5", [1, 4]), ("--ntasks=4 --gpus-per-task=1", [2, 2])],
    ids=["in all", "per task"],
)
def test_inside_an_allocation_all_its_gpus_are_used(lab, slurm, request_, gpus):
    head = slurm.start(
        *["salloc", "--nodes=2", *request_.split()],
        trainable=lab.script('await_mark("go"); tunectl.report(dict(os.environ))'),
        resources={"cpu": 0.25, "gpu": 1},
        num_samples=sum(gpus),
        cluster={"type": "slurm", "address": "127.0.0.1"},
    )
    head.until(lambda: len(nodes(lab)) == 2 and lab.statuses().count("RUNNING") == sum(gpus))
    assert sorted(total["gpu"] for total in nodes(lab).values()) == gpus
    lab.mark("go")
    head.wait()
    seen = lab.results()
    assert len({(env["SLURMD_NODENAME"], env["CUDA_VISIBLE_DEVICES"]) for env in seen}) == sum(gpus)
    assert not {"SLURM_NTASKS", "SLURM_PROCID", "SLURM_LOCALID"} & seen[0].keys()


def test_settings_that_can_never_work_fail_with_the_reason(lab, slurm):
    # Each of these alone would hide the jobs from the head, or hold it up.
    hiding = {"SQUEUE_PARTITION": "main", "SCANCEL_PARTITION": "main", "SBATCH_WAIT": "1"}
    wrapper = ["env", *(f"{name}={value}" for name, value in hiding.items())]
    for settings, reason in [
        ({"resources": {"memory": "100Mi"}, "options": ["--mem-per-cpu=10"]}, "mutually exclusive"),
        ({"partition": "urgent", "time": 11}, "PartitionTimeLimit"),
    ]:
        head = slurm.start(*wrapper, **counter(steps=1), cluster=cluster(**settings))
        assert reason in head.wait(expect=1)
        assert slurm.jobs() == []
    head = slurm.start("env", "SBATCH_CLUSTERS=a,b", **counter(steps=1), cluster=cluster())
    assert "must name one cluster" in head.wait(expect=1)


def test_trials_save_in_the_grace_time_of_a_preempted_job(lab, slurm):
    slurm("scontrol", "update", "PartitionName=main", "GraceTime=600")
    head = slurm.start(trainable=lab.script(CLIMBER), cluster=cluster(max_workers=1))
    head.until(lambda: lab.has("on n1") and lab.results())
    urgent = ["--partition=urgent", "--nodelist=n1", "--cpus-per-task=2", "--output=/dev/null"]
    slurm("sbatch", *urgent, "--wrap=true")
    head.until(lambda: "it has drained" in head.output())
    lab.mark("go")
    head.wait()
    assert lab.trials()[0]["attempts"] == 2
    assert lab.sql("SELECT count(*) FROM results WHERE abandoned_by") == [(0,)]


def test_a_node_that_is_set_aside_is_excluded_beside_the_users_own(lab, slurm):
    script = """
        await_mark("joined")
        if os.environ["SLURMD_NODENAME"] == "n1":
            sys.exit("no CUDA device")
        await_mark("suspected" if tunectl.trial_id() < 4 else "go")
        tunectl.report({"a": 1})
    """
    head = slurm.start(
        trainable=lab.script(script),
        num_samples=7,
        resources={"cpu": 2},
        cluster=cluster(max_workers=2, options=["--exclude=n3"]),
    )
    head.until(lambda: len(nodes(lab)) == 2)
    lab.mark("joined")
    head.until(lambda: "suspected" in lab.status())
    lab.mark("suspected")
    head.until(lambda: "n[1,3]" in slurm("squeue", "--noheader", "--format=%x"))
    lab.mark("go")
    head.wait()
    assert lab.statuses() == 7 * ["TERMINATED"]
