"""No process outlives its trial, and runs keep out of each other's way."""

import os
from pathlib import Path

import pytest
from harness import TUNECTL, is_alive, wait_for

# Starts a grandchild in a session of its own that ignores SIGTERM.
DETACH = """
    if tunectl.trial_id() == 1:
        tunectl.report({"first_is_gone": not Path("/proc", (LAB / "daemon").read_text()).exists()})
        sys.exit()
    if os.fork() == 0:
        os.setsid()
        if os.fork() == 0:
            signal.signal(signal.SIGTERM, signal.SIG_IGN)
            mark("daemon", os.getpid())
            hang()
        os._exit(0)
    await_mark("daemon")
"""


@pytest.mark.parametrize(
    ("ending", "status"), [("tunectl.report({'done': 1})", 0), ("os.abort()", 1)]
)
def test_descendants_are_gone_before_the_slot_is_handed_on(lab, ending, status):
    lab.run(
        "--cpus", 1, trainable=lab.script(f"{DETACH}    {ending}"), num_samples=2, expect=status
    )
    assert lab.results(1)[0]["first_is_gone"]


@pytest.mark.parametrize("victim", ["head", "worker"])
def test_descendants_die_with_a_killed_head_or_worker(lab, victim):
    flags = lab.cluster() if victim == "worker" else []
    head = lab.start(*flags, trainable=lab.script(f"{DETACH}    hang()"))
    target = lab.worker("a") if victim == "worker" else head
    head.until(lambda: lab.has("daemon"))
    assert is_alive(lab.marked("daemon"))
    target.kill()
    wait_for(lambda: not is_alive(lab.marked("daemon")))


def test_eight_experiments_start_at_once_and_one_is_stopped(lab):
    trainable = {
        "command": [
            "sh",
            "-c",
            'touch "$LAB/up$0"; until [ -e "$LAB/go" ]; do sleep 0.05; done',
            "{n}",
        ]
    }
    for n in range(8):
        lab.write(f"e{n}", trainable=trainable, config={"n": n})
    heads = [lab.spawn(TUNECTL, "run", f"e{n}.json") for n in range(8)]
    wait_for(lambda: all(lab.has(f"up{n}") for n in range(8)))
    lab.tunectl("stop", "results/e3")
    heads.pop(3).wait(130)
    lab.mark("go")
    for head in heads:
        head.wait(0)


def test_capacity_follows_affinity(lab):
    lab.write(trainable={"command": ["true"]}, resources={"cpu": 2})
    one_cpu = ["taskset", "--cpu-list", min(os.sched_getaffinity(0))]
    assert "cpu 1" in lab.spawn(*one_cpu, TUNECTL, "run", "exp.json").wait(2)


def test_without_a_cluster_no_tcp_port_is_open(lab):
    head = lab.start(trainable=lab.script("mark('up'); hang()"))
    head.until(lambda: lab.has("up"))
    held = {
        os.path.realpath(fd).rpartition(":")[2] for fd in Path(f"/proc/{head.pid}/fd").iterdir()
    }
    tables = [path.read_text() for path in Path("/proc/net").glob("tcp*")]
    tcp = {f"[{line.split()[9]}]" for table in tables for line in table.splitlines()[1:]}
    assert any(name.startswith("[") for name in held)
    assert not held & tcp


def test_a_log_is_capped_and_rotated(lab):
    script = "yes 'a line of a very talkative program' | head -c 100000000; echo the end"
    lab.run(trainable={"command": ["sh", "-c", script]})
    sizes = [path.stat().st_size for path in lab.trial_dir(0).glob("stdout.log*")]
    assert len(sizes) == 2
    assert max(sizes) <= 32 << 20
    assert (lab.trial_dir(0) / "stdout.log").read_bytes().endswith(b"the end\n")
