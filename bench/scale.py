"""Many trials, results, workers and bytes."""

from __future__ import annotations

import json
import shutil
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path

from overhead import settings_for
from rig import Figure, Rig, disk_mb, memory_mb, open_files, wait_until

CHECKPOINT_BYTES = 750 * 10**6


def command_seconds(*command: object) -> float:
    began = time.perf_counter()
    subprocess.run(list(map(str, command)), check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - began


def many_trials(rig: Rig) -> Iterator[Figure]:
    head = rig.start("run", rig.write("many", **settings_for("trials", 100000, 1)), "--cpus", 2)
    memory, files = 0.0, []
    while head.poll() is None:
        time.sleep(1)
        memory = max(memory, memory_mb(head.pid))
        files.append(open_files(head.pid))
    rig.finish(head)
    ends = [end for (end,) in rig.sql("many", "SELECT ended FROM attempts ORDER BY trial")]
    first, last = ends[9999] - ends[0], ends[-1] - ends[-10000]
    yield (
        "100,000 trials",
        f"the first tenth {first:.1f} s and the last {last:.1f} s, "
        f"{last / first:.2f} times as long",
    )
    yield (
        "100,000 trials, head",
        f"{memory:.0f} MB; {files[1]} open files early and at most {max(files)}",
    )
    yield "100,000 trials, status", f"{rig.seconds('status', 'results/many'):.3f} s"


def resume(rig: Rig) -> Iterator[Figure]:
    settings = settings_for("trials", 10000, 100)
    settings["scheduler"] = {"type": "asha", "grace_period": 99}
    file = rig.write("large", **settings)
    rig.seconds("run", file, "--cpus", 2)
    [(count,)] = rig.sql("large", "SELECT count(*) FROM results")
    floor = command_seconds(
        "sqlite3", rig.record("large"), "SELECT * FROM trials; SELECT * FROM results"
    )
    ours = rig.seconds("run", file, "--cpus", 2)
    yield (
        f"resuming {count:,} results",
        f"{ours:.2f} s, {ours / floor:.2f} times as long as sqlite3 prints them",
    )


def paced(rig: Rig, name: str, trials: int, steps: int, step_us: int) -> str:
    settings = settings_for("fresh", trials, steps)
    settings["config"]["step_us"] = step_us
    return rig.write(name, **settings)


def loops(rig: Rig) -> Iterator[Figure]:
    loop = "import time\nfor _ in range(1000): time.sleep(0.1)"
    began = time.perf_counter()
    for process in [subprocess.Popen([sys.executable, "-IS", "-c", loop]) for _ in range(96)]:
        process.wait()
    alone = time.perf_counter() - began
    ours = rig.seconds("run", paced(rig, "loops", 96, 1000, 100000), "--cpus", 96)
    yield (
        "96 trials at 10 results a second",
        f"{ours:.2f} s, {100 * (ours / alone - 1):+.2f}% beside {alone:.2f} s alone",
    )


def workers(rig: Rig) -> Iterator[Figure]:
    flags = rig.cluster()
    for n in range(200):
        rig.worker(f"n{n}")
    wait_until(lambda: (rig.folder / "log").read_text().count("waiting for the head") >= 200)
    head = rig.start("run", paced(rig, "wide", 200, 60, 10**6), *flags)
    rig.finish(head)
    ended = time.time()
    [(joined, count)] = rig.sql(
        "wide", "SELECT max(time), count(*) FROM facts WHERE kind = 'node_joined'"
    )
    yield (
        f"{count} workers",
        f"{ended - joined:.2f} s from the last join, "
        f"{100 * ((ended - joined) / 60 - 1):+.1f}% beside 60 s",
    )


def transfer(rig: Rig) -> Iterator[Figure]:
    file = rig.write("one", checkpoint={"every": 1})
    flags = rig.cluster()
    rig.worker("sender")
    script = Path(__file__).with_name("transfer_trial.py")
    command = [sys.executable, str(script), str(CHECKPOINT_BYTES), str(rig.folder)]
    rig.seconds("run", file, *flags, "--set", f"trainable={json.dumps({'command': command})}")
    rounds = [json.loads(m) for (m,) in rig.sql("one", "SELECT metrics FROM results")][-1]
    ours, floor = (statistics.median(rounds[key]) for key in ("ours", "floor"))
    yield (
        "750 MB from worker to head",
        f"{ours:.2f} s, {ours / floor:.2f} times the {floor:.2f} s of cp and sync "
        f"({min(rounds['floor']):.2f} to {max(rounds['floor']):.2f} s)",
    )


def large_checkpoints(rig: Rig) -> Iterator[Figure]:
    trials = min(16, shutil.disk_usage(rig.folder).free // (2 * CHECKPOINT_BYTES) - 12)
    settings = settings_for("trials", trials, 3)
    settings["config"]["bytes"] = CHECKPOINT_BYTES
    settings["checkpoint"] = {"every": 1, "keep": 2}
    big = rig.write("big", **settings)
    flags = rig.cluster()
    worker = rig.worker("sender", cpus=5)
    head = rig.start("run", big, paced(rig, "beside", 1, 400, 100000), *flags)
    peaks = [0.0, 0.0, 0.0]
    while head.poll() is None:
        peaks = [
            max(pair)
            for pair in zip(
                peaks, (memory_mb(head.pid), memory_mb(worker.pid), disk_mb(rig.folder))
            )
        ]
        time.sleep(0.5)
    rig.finish(head)
    [(gap,)] = rig.sql(
        "beside",
        "SELECT max(gap) FROM "
        "(SELECT timestamp - lag(timestamp) OVER (ORDER BY id) AS gap FROM results)",
    )
    yield (
        f"{trials} trials with 750 MB checkpoints",
        (
            f"head {peaks[0]:.0f} MB, worker {peaks[1]:.0f} MB; "
            f"disk at most {peaks[2] / 1000:.1f} GB for "
            f"{trials * 1.5:.1f} GB kept; a trial beside them reported at least every {gap:.2f} s"
        ),
    )


def dead_rank(rig: Rig) -> Iterator[Figure]:
    (rig.folder / "ranks.py").write_text(
        "import os, signal, time, tunectl\n"
        "if tunectl.config()['deaf']:\n"
        "    signal.signal(signal.SIGTERM, signal.SIG_IGN)\n"
        "tunectl.report({})\n"
        "if tunectl.rank() == 1:\n"
        "    (tunectl.trial_dir() / 'died').write_text(str(time.time()))\n"
        "    os.kill(os.getpid(), signal.SIGKILL)\n"
        "time.sleep(600)\n"
    )
    settings = {
        "trainable": {"command": [sys.executable, "ranks.py"]},
        "config": {"deaf": {"grid_search": [False, True]}},
        "scaling": {"num_workers": 4},
        "group": {"backend": "none"},
    }
    (rig.folder / "ranks.json").write_text(json.dumps(settings))
    rig.start("run", "ranks.json", "--cpus", 4).wait()
    trials = rig.record("ranks").parent / "trials"
    heeding, deaf = (
        ended - float(next((trials / f"{trial:05}").rglob("died")).read_text())
        for trial, ended in rig.sql("ranks", "SELECT trial, ended FROM attempts ORDER BY trial")
    )
    yield (
        "from a rank's death to its group's end",
        f"{heeding:.2f} s, and {deaf:.2f} s if the others ignore SIGTERM",
    )


def core(rig: Rig) -> Iterator[Figure]:
    def cost(nodes: int) -> float:
        return float(
            subprocess.check_output([rig.build / "bench" / "core_bench", str(nodes), "1000000"])
        )

    few, many = cost(100), cost(10000)
    yield (
        "the core, a million trials",
        f"{few:.2f} µs an event on 100 nodes and {many:.2f} on 10,000, "
        f"{many / few:.2f} times as long",
    )
