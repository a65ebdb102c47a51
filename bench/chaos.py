"""Runs PBT and then ASHA on three workers under seeded random faults, and checks what is left.

Usage: chaos.py BUILD_DIR [--faults N] [--seed N] [--soak SECONDS] [--outlive]

With --outlive, workers keep their trials without a head, heads also restart during partitions,
and no trial may ever run twice at once.
"""

from __future__ import annotations

import argparse
import contextlib
import itertools
import json
import os
import random
import shutil
import signal
import socket
import sqlite3
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from rig import Figure, Rig, disk_mb, free_port, memory_mb, open_files, wait_until

TIMEOUT_S = 2
RATES = {"randint": [1, 1000]}
EXPERIMENTS: dict[str, dict[str, Any]] = {
    "pbt": {
        "num_samples": 8,
        "scheduler": {
            "type": "pbt",
            "perturbation_interval": 4,
            "hyperparam_mutations": {"rate": RATES},
        },
    },
    "asha": {
        "num_samples": -1,
        "scheduler": {"type": "asha", "max_t": 27, "grace_period": 3, "reduction_factor": 3},
    },
}


def require(holds: bool, problem: str) -> None:
    if not holds:
        raise AssertionError(problem)


class Link:
    """Carries one worker's connections to the head. While it is cut, nothing passes.

    While it is whole and there is no head, it refuses connections, as the head's machine would.
    """

    def __init__(self, head_port: int) -> None:
        self.head_port = head_port
        self.port = free_port()
        self.listener = socket.create_server(("127.0.0.1", self.port))
        self.has_head = True
        self.changing = threading.Lock()
        self.listens = threading.Event()
        self.listens.set()
        self.whole = threading.Event()
        self.whole.set()
        self.sockets: set[socket.socket] = set()
        threading.Thread(target=self.accept, daemon=True).start()

    def change(self, whole: bool | None = None, has_head: bool | None = None) -> None:
        with self.changing:
            if whole is not None:
                (self.whole.set if whole else self.whole.clear)()
            if has_head is not None:
                self.has_head = has_head
            if self.has_head or not self.whole.is_set():
                self.listener.listen()
                self.listens.set()
            elif self.listens.is_set():
                self.listens.clear()
                self.listener.shutdown(socket.SHUT_RD)

    def accept(self) -> None:
        while self.listens.wait():
            try:
                near = self.listener.accept()[0]
            except OSError:
                continue
            try:
                far = socket.create_connection(("127.0.0.1", self.head_port))
            except OSError:
                near.close()
                continue
            for source, target in ((near, far), (far, near)):
                source.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                self.sockets.add(source)
                threading.Thread(target=self.carry, args=(source, target), daemon=True).start()

    def carry(self, source: socket.socket, target: socket.socket) -> None:
        with contextlib.suppress(OSError):
            while data := source.recv(65536):
                self.whole.wait()
                target.sendall(data)
        with contextlib.suppress(OSError):
            target.shutdown(socket.SHUT_RDWR)
        self.sockets.discard(source)

    def reset(self) -> None:
        for end in list(self.sockets):
            with contextlib.suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)


class Chaos:
    head: Any

    def __init__(self, rig: Rig, seed: int, outlives: bool) -> None:
        self.rig = rig
        self.outlives = outlives
        self.random = random.Random(seed)
        # Timing changes how much is drawn from the other, and must not change the targets.
        self.targets = random.Random(seed)
        self.flags = rig.cluster(TIMEOUT_S, outlive=600 if outlives else 0)
        cluster = json.loads((rig.folder / "cluster.json").read_text())
        self.links = [Link(int(cluster["address"].split(":")[1])) for _ in range(3)]
        for n, link in enumerate(self.links):
            (rig.folder / f"link{n}.json").write_text(
                json.dumps({**cluster, "address": f"127.0.0.1:{link.port}"})
            )
        self.workers = [self.start_worker(n) for n in range(3)]
        self.undoings: list[threading.Timer] = []
        self.faults: Counter[str] = Counter()

    def start_worker(self, n: int) -> Any:
        return self.rig.worker(f"w{n}", cpus=2, cluster=f"link{n}.json")

    def trial_processes(self) -> list[int]:
        """Keepers, and all that runs in this run's node folders."""
        mark = f"PWD={self.rig.folder}/nodes/".encode()
        found = []
        for environ in Path("/proc").glob("[0-9]*/environ"):
            with contextlib.suppress(OSError):
                if mark in environ.read_bytes():
                    found.append(int(environ.parent.name))
        return found

    def fault_seconds(self) -> float:
        """Most faults are brief, and some outlast the time-out."""
        return self.random.uniform(0, 1.5 * TIMEOUT_S if self.random.random() < 0.1 else 0.3)

    def undo_later(self, undo: Callable[[], None], delay: float | None = None) -> None:
        delay = delay or self.fault_seconds()
        self.undoings = [timer for timer in self.undoings if timer.is_alive()]
        self.undoings.append(threading.Timer(delay, undo))
        self.undoings[-1].start()

    def strike(self, pid: int, kills: bool) -> None:
        def send(handle: int, number: int) -> None:
            with contextlib.suppress(ProcessLookupError):
                signal.pidfd_send_signal(handle, number)

        def thaw() -> None:
            send(handle, signal.SIGCONT)
            os.close(handle)

        with contextlib.suppress(ProcessLookupError):
            handle = os.pidfd_open(pid)
            send(handle, signal.SIGKILL if kills else signal.SIGSTOP)
            self.undo_later(thaw)

    def cut(self, n: int, seconds: float | None = None) -> None:
        self.links[n].change(whole=False)
        self.undo_later(lambda: self.links[n].change(whole=True), seconds)

    def replace_head(self, name: str) -> None:
        """For a head that is ending. If workers outlive it, they do without one for a while."""
        self.head.wait()
        if self.outlives:
            for link in self.links:
                link.change(has_head=False)
            time.sleep(self.fault_seconds())
            for link in self.links:
                link.change(has_head=True)
        self.head = self.rig.start("run", f"{name}.json", *self.flags)

    def inject(self, name: str, spares: bool) -> None:
        """One fault. If it `spares`, the head and worker 0 live on, so that leaks show."""
        target = self.targets.choice(
            ["trial", "trial", "trial", "worker", "worker", "head", "link", "link"]
            + (["head", "cut-off head"] if self.outlives and not spares else [])
        )
        kills = self.random.random() < 0.5
        n = self.random.randrange(3)
        if target == "trial":
            # To thaw a trial could undo its worker's freezing.
            kills = kills or self.outlives
            self.strike(self.random.choice(wait_until(self.trial_processes)), kills)
        elif target == "link" and kills:
            self.links[n].reset()
        elif target == "link":
            self.cut(n)
        elif target == "cut-off head":
            self.cut(n, self.random.uniform(0.5, 2.5) * TIMEOUT_S)
            self.head.send_signal(signal.SIGKILL if kills else signal.SIGTERM)
            self.replace_head(name)
            kills = True
        else:
            victim = self.head if target == "head" else self.workers[n]
            kills = kills and not (spares and (target == "head" or n == 0))
            require(victim.poll() is None, f"the {target} ended by itself: {victim.returncode}")
            self.strike(victim.pid, kills)
            if kills and target == "head":
                self.replace_head(name)
            elif kills:
                victim.wait()
                self.workers[n] = self.start_worker(n)
        self.faults[f"{'killed' if kills else 'frozen'} {target}s"] += 1

    def newest_result(self, name: str) -> list[Any]:
        """Committed, and so acknowledged or about to be."""
        try:
            return self.rig.sql(
                name, "SELECT id, trial, sequence, metrics FROM results ORDER BY id DESC LIMIT 1"
            )
        except sqlite3.OperationalError:
            return []

    def run(self, name: str, faults: int, pause: float, soaks: bool) -> Iterator[Figure]:
        trace = {"trace": str(self.rig.folder / f"trace-{name}-")} if self.outlives else {}
        self.rig.write(
            name, "Chain", **EXPERIMENTS[name], searcher="random", metric="score", mode="max",
            config={"rate": RATES, "step_us": 100000 if soaks else 10000, **trace},
            checkpoint={"every": 3, "keep": 2, "disk_budget": 1000},
            failure={"max_failures": -1, "grace_s": 2},
        )  # fmt: skip
        self.head = self.rig.start("run", f"{name}.json", *self.flags)
        seen: set[Any] = set()
        samples = []
        for fault in range(faults):
            time.sleep(self.random.uniform(0, 2 * pause))
            # Every few faults, the run must show that it still gets on.
            if fault % 5 == 0:
                wait_until(lambda: set(self.newest_result(name)) - seen)
            seen.update(self.newest_result(name))
            if soaks and fault in (faults // 5, faults * 9 // 10 - 1):
                pids = (self.head.pid, self.workers[0].pid)
                samples.append(
                    [
                        *(memory_mb(pid, "VmRSS") for pid in pids),
                        *map(open_files, pids),
                        disk_mb(self.rig.folder / "nodes"),
                    ]
                )
            self.inject(name, spares=soaks and faults // 10 < fault < faults * 9 // 10)
        for timer in self.undoings:
            timer.join()
        self.head.kill()
        self.head.wait()
        last = self.rig.start("run", f"{name}.json", *self.flags, "--set", "time_budget_s=0.001")
        # Status 1 may stand for a failed trial, which check_record looks into.
        require(last.wait() in (0, 1), f"the last run ended with status {last.returncode}")
        ended = self.rig.sql(name, "SELECT value ->> 'outcome' FROM notes WHERE key = 'ended'")
        require(ended == [("finished",)], f"the last run did not finish: {ended}")
        wait_until(lambda: not self.trial_processes())
        yield f"chaos, {name}", check_record(self.rig, name, seen)
        if self.outlives:
            yield f"chaos, {name}, outliving", check_outliving(self.rig, name)
        labels = ("head MB", "worker MB", "head files", "worker files", "nodes' disk MB")
        for label, early, late in zip(labels, *samples) if samples else ():
            yield (
                f"soak, {name}: {label}",
                f"{early:.0f} at a fifth of the run, {late:.0f} at nine tenths",
            )


def check_outliving(rig: Rig, name: str) -> str:
    traces = list(rig.folder.glob(f"trace-{name}-*"))
    for trace in traces:
        turns = [token for token, _ in itertools.groupby(trace.read_text().split())]
        require(len(turns) == len(set(turns)), f"{trace.name} ran twice at once")
    adoptions = rig.sql(name, "SELECT 1 FROM facts WHERE body ->> 'text' LIKE '%is adopted'")
    return f"none of {len(traces)} trials ran twice at once; {len(adoptions)} adoptions"


def check_record(rig: Rig, name: str, seen: set[Any]) -> str:
    rows = rig.sql(
        name, "SELECT id, trial, sequence, metrics, iteration, attempt, abandoned_by FROM results"
    )
    require(seen <= {row[:4] for row in rows}, "a committed result is lost or changed")
    require(len({(row[1], row[5], row[2]) for row in rows}) == len(rows), "a result is doubled")
    require(
        not rig.sql(name, "SELECT 1 FROM facts WHERE body ->> 'exit' = 'damaged'"),
        "a checkpoint was damaged",
    )
    # By chance, faults may take a trial's node down often enough to fail the trial.
    crashed = rig.sql(
        name,
        "SELECT body ->> 'trial' FROM facts WHERE body ->> 'exit' = 'lost' "
        "AND body ->> 'node' IS NOT NULL GROUP BY 1 HAVING count(*) >= 3",
    )
    unended = "SELECT id FROM trials WHERE status IN ('PENDING', 'RUNNING', 'PAUSED')"
    failed = rig.sql(name, "SELECT id FROM trials WHERE status = 'ERROR'")
    require(
        not rig.sql(name, unended) and set(failed) <= set(crashed),
        "a trial did not end well",
    )
    attempts = rig.sql(name, "SELECT trial, attempt, config ->> 'rate' FROM attempts")
    rates = {(trial, attempt): rate for trial, attempt, rate in attempts}
    ever = {(row[1], row[4], json.loads(row[3])["weight"]) for row in rows}
    donors: dict[int, set[int]] = {}
    clones = rig.sql(
        name,
        "SELECT body ->> '$.action.trial', body ->> '$.source.trial' "
        "FROM facts WHERE body ->> 'source' IS NOT NULL",
    )
    for trial, donor in clones:
        donors.setdefault(trial, set()).add(donor)

    history: dict[int, list[tuple[int, int]]] = {}
    for _, trial, sequence, text, iteration, attempt, _ in sorted(
        (r for r in rows if r[6] is None), key=lambda r: (r[1], r[2])
    ):
        steps = history.setdefault(trial, [(0, 1)])
        metrics = json.loads(text)
        start = (iteration - 1, metrics["before"])
        require(sequence == len(steps), f"trial {trial} has a gap at {sequence}")
        require(
            start == steps[-1] or any((donor, *start) in ever for donor in donors.get(trial, ())),
            f"the weights of trial {trial} disagree with its history at {sequence}",
        )
        require(
            metrics["weight"] == (start[1] * 31 + rates[trial, attempt]) % 1000000007,
            f"trial {trial} did not run with its recorded config at {sequence}",
        )
        steps.append((iteration, metrics["weight"]))

    trials = rig.record(name).parent / "trials"
    kept = {
        trials / f"{trial:05}" / f"checkpoint_{number:06}": history[trial][sequence][1]
        for trial, number, sequence in rig.sql(
            name, "SELECT trial, number, sequence FROM checkpoints"
        )
    }
    found = {
        folder: int((folder / "weight").read_text()) for folder in trials.glob("*/checkpoint_*")
    }
    require(found == kept, "the checkpoints on disk are not those of the record")
    for trial, steps in history.items():
        lines = (trials / f"{trial:05}" / "result.json").read_text().splitlines()
        require(
            [json.loads(line)["weight"] for line in lines] == [weight for _, weight in steps[1:]],
            f"result.json of trial {trial} is not its history",
        )
    return f"sound: {len(rows)} results, {len(attempts)} attempts, {len(clones)} exploits"


def chaos(
    rig: Rig, faults: int = 1000, seed: int = 1, soak_s: float = 0, outlives: bool = False
) -> Iterator[Figure]:
    run = Chaos(rig, seed, outlives)
    for name in EXPERIMENTS:
        yield from run.run(name, faults // 2, soak_s / faults if soak_s else 0.1, soak_s > 0)
    yield (
        "chaos, faults",
        ", ".join(f"{count} {kind}" for kind, count in sorted(run.faults.items())),
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path)
    parser.add_argument("--faults", type=int, default=1000)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument(
        "--soak", type=float, default=0, help="spread the faults over so many seconds"
    )
    parser.add_argument("--outlive", action="store_true", help="workers outlive their head")
    options = parser.parse_args()
    folder = Path(tempfile.mkdtemp(prefix="tunectl-chaos."))
    print(f"working in {folder}, which is kept if a check fails", flush=True)
    with contextlib.closing(Rig(options.build.resolve(), folder)) as rig:
        for name, value in chaos(rig, options.faults, options.seed, options.soak, options.outlive):
            print(f"{name}: {value}", flush=True)
    shutil.rmtree(folder)


if __name__ == "__main__":
    main()
