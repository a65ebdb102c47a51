"""What trials use of CPUs and memory, and the limit on the latter."""

import csv
import io
import os
import re
import textwrap
from pathlib import Path

import pytest
from harness import PLUGIN, TUNECTL, counter, is_alive, wait_for

MB = 2**20
ENFORCED = {"resources": {"cpu": 1, "memory": "100Mi"}, "failure": {"enforce_memory": True}}
HELPERS = """
def fill(megabytes):
    return b"x" * (megabytes << 20)

def burn(seconds):
    end = time.process_time() + seconds
    while time.process_time() < end:
        pass

def fork(work):
    if (pid := os.fork()) == 0:
        work()
        os._exit(0)
    return pid
"""


def script(lab, body):
    return lab.script(HELPERS + textwrap.dedent(body))


def shown(lab, key):
    """The first trial's figure so far, or 0."""
    trials = lab.trials() if lab.status() else []
    return (trials[0][key] or 0) if trials else 0


def test_every_format_shows_them_and_they_filter_and_sort(lab, tunectl):
    trainable = script(lab, 'n = tunectl.config()["n"]; fill(n); burn(n / 400)')
    lab.run(trainable=trainable, config={"n": {"grid_search": [80, 1]}})
    large, small = lab.trials()
    assert 80 * MB < large["peak_memory"] < 110 * MB and small["peak_memory"] < 30 * MB
    assert large["cpu_s"] > 0.2 and large["cpu_s"] > small["cpu_s"] > 0
    assert large["peak_gpu_memory"] is None
    rows = csv.DictReader(io.StringIO(lab.tunectl("trials", lab.dir, "--format", "csv").stdout))
    assert [(float(row["cpu_s"]), int(row["peak_memory"])) for row in rows] == [
        (trial["cpu_s"], trial["peak_memory"]) for trial in (large, small)
    ]
    table = lab.tunectl("trials", lab.dir).stdout
    assert re.search(rf"cpu_s +peak_memory\n0 .* {large['peak_memory']}\n", table)
    analysis = tunectl.open(lab.dir)
    assert [trial.id for trial in analysis.trials(sort="cpu_s")] == [1, 0]
    assert [t.peak_memory for t in analysis.trials(where="{peak_memory} > 5e7")] == [
        large["peak_memory"]
    ]
    assert analysis.trials(where="{peak_gpu_memory} > 0") == []


def test_children_count_and_the_pages_that_they_share_count_once(lab):
    body = """
        shared = fill(100)
        def load():
            own = fill(30)
            burn(0.1)
            mark(f"loaded{os.getpid()}")
            hang()
        for pid in [fork(load) for _ in range(3)]:
            await_mark(f"loaded{pid}")
        await_mark("seen")
    """
    limit = {**ENFORCED, "resources": {"memory": "260Mi"}}
    head = lab.start(trainable=script(lab, body), **limit)
    head.until(lambda: shown(lab, "peak_memory") > 190 * MB and shown(lab, "cpu_s") > 0.3)
    lab.mark("seen")
    head.wait()
    [trial] = lab.trials()
    assert trial["status"] == "TERMINATED"
    assert 190 * MB < trial["peak_memory"] < 260 * MB and trial["cpu_s"] > 0.3


@pytest.mark.parametrize("wrapper", [[], ["sh", "-c", '"$@"; exit', "sh"]], ids=["bare", "shell"])
def test_a_reused_process_starts_each_trial_from_nothing(lab, wrapper):
    body = """
        def train(config):
            began = time.process_time()
            if tunectl.trial_id() == 0:
                fill(80)
                burn(0.3)
            if tunectl.trial_id() == 2:
                os.waitpid(fork(lambda: burn(0.2)), 0)
            if tunectl.trial_id() == 3:
                os.kill(os.getpid(), signal.SIGKILL)
            return {"process": os.getpid(), "own_s": time.process_time() - began}
        tunectl.run(train)
    """
    command = wrapper + script(lab, body)["command"]
    lab.run(
        "--cpus",
        1,
        trainable={"command": command},
        num_samples=4,
        reuse_processes=True,
        expect=None,
    )
    heavy, light, parent, crashed = lab.trials()
    assert len({result["process"] for result in lab.results()}) == 1
    assert heavy["peak_memory"] > 80 * MB and heavy["cpu_s"] > 0.3
    assert light["cpu_s"] >= light["last_result"]["own_s"] and parent["cpu_s"] > 0.17
    for trial in (light, crashed):
        assert 0 < trial["peak_memory"] < 40 * MB and trial["cpu_s"] < 0.15


def test_attempts_add_up_over_a_crash_and_a_killed_head(lab):
    body = """
        burn(0.1)
        if first_time("crash"):
            fill(60)
            os.abort()
        if first_time("hang"):
            hang()
    """
    head = lab.start(trainable=script(lab, body), failure={"max_failures": 1})
    head.until(lambda: lab.has("hang") and lab.sql("SELECT count(cpu_s) FROM attempts") == [(2,)])
    head.kill()
    lab.run()
    times, peaks = zip(*lab.sql("SELECT cpu_s, peak_memory FROM attempts ORDER BY attempt"))
    assert len(times) == 3 and min(times) > 0.1 and peaks[0] > 60 * MB > max(peaks[1:])
    [trial] = lab.trials()
    assert (trial["cpu_s"], trial["peak_memory"]) == (pytest.approx(sum(times), 1e-4), peaks[0])


def test_a_paused_trial_has_figures_for_each_attempt(lab):
    lab.run(
        "--cpus",
        1,
        **counter(rate={"uniform": [0, 1]}),
        **{"metric": "sum", "mode": "max", "num_samples": 3, "reuse_processes": True},
        scheduler={"type": "hyperband", "max_t": 3},
    )
    attempts = lab.sql("SELECT cpu_s, peak_memory FROM attempts")
    assert len(attempts) > 3 and all(cpu_s > 0 and peak > MB for cpu_s, peak in attempts)


def test_a_group_on_a_cluster_has_the_time_of_all_ranks_and_the_largest_peak(lab):
    flags = lab.cluster()
    for name in "ab":
        lab.worker(name)
    body = "held = fill([40, 70][tunectl.rank()]); burn(0.2); tunectl.report({'n': 1})"
    lab.run(*flags, trainable=script(lab, body), scaling={"num_workers": 2})
    [trial] = lab.trials()
    assert trial["cpu_s"] > 0.4 and 70 * MB < trial["peak_memory"] < 110 * MB


@pytest.mark.parametrize(
    "body",
    [
        "signal.signal(signal.SIGTERM, signal.SIG_IGN); held = fill(150); hang()",
        "[fork(lambda: (fill(45), hang())) for _ in range(3)]; hang()",
        # Each child copies the pages that it writes to, and no process grows.
        """
        shared = bytearray(fill(45))
        def write():
            shared[::4096] = bytes(len(shared) // 4096)
            hang()
        [fork(write) for _ in range(2)]
        hang()
        """,
    ],
    ids=["alone", "together", "copied"],
)
def test_a_trial_over_its_memory_fails(lab, body):
    lab.run(trainable=script(lab, body), **ENFORCED, expect=1)
    [trial] = lab.trials()
    assert re.search(r"used more memory .* against 100.0Mi.*enforce_memory", trial["error"])
    assert trial["peak_memory"] > 100 * MB


def test_each_rank_is_held_to_its_own_memory(lab):
    body = (
        "mark(f'rank{tunectl.rank()}', os.getpid()); held = fill(1 + tunectl.rank() * 120); hang()"
    )
    scaling = {"num_workers": 2, "resources_per_worker": ENFORCED["resources"]}
    lab.run(trainable=script(lab, body), scaling=scaling, failure=ENFORCED["failure"], expect=1)
    assert lab.trials()[0]["error"].startswith("rank 1: it used more memory")
    assert not is_alive(lab.marked("rank1"))


@pytest.mark.parametrize("enforced", [True, False])
def test_neither_a_mapped_file_nor_memory_without_the_setting_fails_a_trial(lab, enforced):
    with (lab.path / "data").open("wb") as data:
        data.truncate(150 * MB)
    mapped = """
        import mmap
        held = mmap.mmap(os.open(LAB / "data", os.O_RDONLY), 0, prot=mmap.PROT_READ)
        held[::4096]
    """
    body = textwrap.dedent(mapped) if enforced else "held = fill(150)\n"
    head = lab.start(
        trainable=script(lab, body + 'await_mark("seen")'),
        **{**ENFORCED, "failure": {"enforce_memory": enforced}},
    )
    head.until(lambda: shown(lab, "peak_memory") > 150 * MB)
    lab.mark("seen")
    head.wait()
    assert lab.statuses() == ["TERMINATED"]


@pytest.mark.parametrize(
    "request_",
    [
        {},
        {"resources": {"cpu": "{rate}"}},
        {"scaling": {"num_workers": 1, "trainer_resources": {"memory": "1Gi"}}},
    ],
)
def test_the_setting_is_refused_where_no_memory_is_asked_for(lab, request_):
    done = lab.run(**counter(rate=1), **request_, failure=ENFORCED["failure"], expect=2)
    assert "failure.enforce_memory: there is no limit to enforce" in done.stderr
    assert not lab.dir.exists()


def test_a_request_that_differs_by_trial_is_judged_for_each(lab):
    lab.run(
        **counter(bytes={"grid_search": [10**9, 0]}, steps=1),
        resources={"cpu": 1, "memory": "{bytes}"},
        failure=ENFORCED["failure"],
        expect=None,
    )
    assert lab.statuses() == ["TERMINATED", "ERROR"]
    lab.run(
        "--storage",
        "other",
        trainable={"plugin": PLUGIN, "name": "Rollouts"},
        config={"workers": 1},
        failure=ENFORCED["failure"],
        expect=1,
    )
    for trial in (lab.trials()[1], lab.read("trials", dir="other/exp")[0]):
        assert "there is no limit to enforce" in trial["error"]


@pytest.fixture
def small_cgroup():
    """A new cgroup of 200 MB, within the test's own."""
    lines = [line.split(":", 2) for line in Path("/proc/self/cgroup").read_text().splitlines()]
    own = {controllers: path.lstrip("/") for _, controllers, path in lines}
    if "memory" in own:
        parent = Path("/sys/fs/cgroup/memory") / own["memory"]
        limits = {"memory.limit_in_bytes": 200 * MB, "memory.swappiness": 0}
    else:
        parent = Path("/sys/fs/cgroup") / own.get("", "")
        limits = {"memory.max": 200 * MB, "memory.swap.max": 0}
    group = parent / f"tunectl-test-{os.getpid()}"
    try:
        group.mkdir()
    except OSError:
        pytest.skip("this user may not make a cgroup")
    try:
        if not all((group / name).exists() for name in limits):
            pytest.skip("a new cgroup cannot limit memory here")
        for name, value in limits.items():
            (group / name).write_text(str(value))
        yield group
    finally:
        wait_for(lambda: not (group / "cgroup.procs").read_text())
        group.rmdir()


def test_only_what_the_kernel_killed_is_said_to_have_run_out_of_memory(small_cgroup, lab):
    body = """
        def grow():
            Path("/proc/self/oom_score_adj").write_text("1000")
            fill(400)
        how = tunectl.config()["how"]
        if how == "plain":
            os.kill(os.getpid(), signal.SIGKILL)
        if how == "itself":
            grow()
        child = fork(lambda: (await_mark("go"), grow()))
        if how == "as a shell":
            mark("go")
            sys.exit(128 + os.waitpid(child, 0)[1])
        mark("loading")
        os.waitpid(child, 0)
        sys.exit("the loader has gone")
    """
    ways = ["loader", "itself", "plain", "as a shell", "plain"]
    lab.write(
        trainable=script(lab, body),
        config={"how": {"grid_search": ways}},
        failure={"max_failed_trials": 9},
    )
    enter = f'echo $$ > {small_cgroup}/cgroup.procs && exec "$@"'
    head = lab.spawn("sh", "-c", enter, "sh", TUNECTL, "run", "exp.json", "--cpus", 1)
    head.until(lambda: lab.has("loading") and shown(lab, "cpu_s"))
    lab.mark("go")
    head.wait(expect=1)
    loader, itself, plain, shell, plain_again = lab.trials()
    assert "may have been one of this trial's" in loader["error"]
    for trial in (itself, shell):
        assert trial["error"].startswith("its process ran out of memory, and the kernel killed it")
        assert trial["peak_memory"] > 100 * MB
    for trial in (plain, plain_again):
        assert "SIGKILL" in trial["error"] and "memory" not in trial["error"]
