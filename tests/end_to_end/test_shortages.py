"""A full disk, a suspension or a low limit is not the trial's fault."""

import json
import os
import signal
import subprocess
import time

import pytest
from harness import TUNECTL


def on_small_disks(lab, script):
    """Runs a shell script, with tunectl as $0, that has 4 MB in `small` and in `other`."""
    isolate = ["unshare", "--mount", *(["--map-root-user"] if os.geteuid() else [])]
    probe = [*isolate, "mount", "-t", "tmpfs", "none", lab.path]
    if subprocess.run(probe, capture_output=True).returncode:
        pytest.skip("this user may not mount a small file system")
    mount = "for d in small other; do mkdir $d && mount -t tmpfs -o size=4m none $d; done\n"
    return lab.spawn(*isolate, "sh", "-c", mount + script, TUNECTL)


def filling(lab, folder):
    """A trial whose save writes too much into `folder`, and removes that again."""
    return lab.script(f"""
        def save(to):
            try:
                ({folder} / "w").write_bytes(bytes(6_000_000))
            finally:
                ({folder} / "w").unlink() if first_time("filled") else None
        tunectl.report({{"done": True}}, save=save)
    """)


def test_a_save_that_fills_the_disk_and_tidies_up_spends_no_retry(lab):
    lab.write(trainable=filling(lab, "to"), storage="small")
    script = """
        "$0" run exp.json; "$0" status small/exp --format json >status
        mount -o remount,size=50m small
        "$0" run exp.json && cp -r small results
    """
    on_small_disks(lab, script).wait()
    status = json.loads(lab.marked("status"))
    assert status["state"] == "failed" and "No space left" in status["reason"]
    assert lab.statuses() == ["TERMINATED"]


def test_a_daemon_whose_disk_a_save_fills_hands_the_trial_on(lab):
    head = lab.start(*lab.cluster(), trainable=filling(lab, "to"))
    worker = 'exec "$0" worker --cluster cluster.json --cpus 1 --work-dir small'
    assert "No space left" in on_small_disks(lab, worker).wait(1).splitlines()[-1]
    lab.worker("roomy")
    head.wait()
    assert lab.statuses() == ["TERMINATED"]


def test_a_trial_that_fills_another_disk_is_at_fault(lab):
    trainable = lab.script("import shutil; shutil.copy('large', LAB / 'other' / 'w')")
    (lab.path / "large").write_bytes(bytes(6_000_000))
    lab.write(trainable=trainable, storage="small")
    on_small_disks(lab, '"$0" run exp.json; cp -r small results').wait()
    assert lab.statuses() == ["ERROR"]


def test_status_gives_the_error_that_the_head_could_not_record(lab):
    trainable = lab.script("""
        for step in range(tunectl.iteration(), 30):
            tunectl.report({"pad": "x" * 200000})
    """)
    lab.write(trainable=trainable, storage="small", loggers=[])
    script = """
        for run in 1 2; do "$0" run exp.json; "$0" status small/exp --format json >status$run; done
        mount -o remount,size=200m small
        "$0" run exp.json && cp -r small results
    """
    on_small_disks(lab, script).wait()
    for status in (json.loads(lab.marked(name)) for name in ("status1", "status2")):
        assert status["state"] == "failed" and "No space left" in status["reason"]
    assert lab.status()["state"] == "finished"


@pytest.mark.parametrize("whom", ["head", "head of a cluster", "worker"])
def test_a_suspension_spends_no_time_limit(lab, whom):
    limit = 4
    trainable = lab.script("""
        mark("up")
        await_mark("suspended")
        for _ in range(3):
            tunectl.report({}, save=lambda to: None)
    """)
    flags = [] if whom == "head" else lab.cluster()
    worker = flags and lab.worker("node")
    head = lab.start(
        *flags,
        trainable=trainable,
        checkpoint={"every": 1},
        failure={"trial_timeout_s": limit, "stall_timeout_s": limit},
        time_budget_s=None if whom == "worker" else limit + 0.5,
    )
    head.until(lambda: lab.has("up"))
    sleeper = worker if whom == "worker" else head
    sleeper.signal(signal.SIGSTOP)
    lab.mark("suspended")
    time.sleep(limit + 1)  # The suspension itself.
    sleeper.signal(signal.SIGCONT)
    head.wait()
    assert [(trial["attempts"], trial["iterations"]) for trial in lab.trials()] == [(1, 3)]


@pytest.mark.parametrize("limit", [40, 64])
def test_few_descriptors_fail_no_trial(lab, limit):
    lab.write(trainable=lab.script("time.sleep(0.1); tunectl.report({})"), num_samples=16)
    script = f'ulimit -n {limit}; exec "$0" run exp.json --quiet --cpus 16'
    head = lab.spawn("sh", "-c", script, TUNECTL)
    if head.process.wait() == 0:
        assert lab.statuses() == 16 * ["TERMINATED"]
        assert "ulimit -n" in head.output()
    else:
        assert limit == 40 and "ERROR" not in lab.statuses()
        assert "Too many open files" in lab.status()["reason"]
