"""What the benchmarks share: a scratch folder, and the programs under test."""

from __future__ import annotations

import json
import socket
import sqlite3
import subprocess
import time
from collections.abc import Callable
from contextlib import closing
from pathlib import Path
from typing import Any, TypeVar

ROOT = Path(__file__).resolve().parents[1]
# A figure's name, and its value as text.
Figure = tuple[str, str]
T = TypeVar("T")


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


def wait_until(condition: Callable[[], T], pause: float = 0.05) -> T:
    """Returns the first true value of `condition`."""
    deadline = time.monotonic() + 600
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError("waited for ten minutes")
        time.sleep(pause)
    return value


def memory_mb(pid: int, field: str = "VmHWM") -> float:
    """The peak resident size, or with VmRSS the present one. 0 once the process has ended."""
    try:
        return int(Path(f"/proc/{pid}/status").read_text().split(f"{field}:")[1].split()[0]) / 1000
    except (OSError, IndexError):
        return 0


def open_files(pid: int) -> int:
    try:
        return len(list(Path(f"/proc/{pid}/fd").iterdir()))
    except OSError:
        return 0


def disk_mb(folder: Path) -> float:
    used = subprocess.run(["du", "-sk", folder], capture_output=True, text=True).stdout
    return int(used.split()[0]) / 1000 if used else 0


class Rig:
    def __init__(self, build: Path, folder: Path) -> None:
        self.build = build
        self.folder = folder
        self.started: list[subprocess.Popen[bytes]] = []
        self.log = (folder / "log").open("ab")

    def close(self) -> None:
        for process in self.started:
            process.kill()
            process.wait()
        self.log.close()

    def write(self, name: str, trainable: str = "Idle", **settings: Any) -> str:
        plugin = {"plugin": str(self.build / "bench" / "libbench_trainables.so"), "name": trainable}
        (self.folder / f"{name}.json").write_text(json.dumps({"trainable": plugin, **settings}))
        return f"{name}.json"

    def start(self, *arguments: object) -> subprocess.Popen[bytes]:
        command = [str(word) for word in (self.build / "bin" / "tunectl", *arguments)]
        self.started = [process for process in self.started if process.poll() is None]
        self.started.append(
            subprocess.Popen(command, cwd=self.folder, stdout=self.log, stderr=self.log)
        )
        return self.started[-1]

    def finish(self, process: subprocess.Popen[bytes]) -> None:
        if process.wait() != 0:
            raise RuntimeError(
                f"{process.args!r} failed:\n{(self.folder / 'log').read_text()[-3000:]}"
            )

    def seconds(self, *arguments: object) -> float:
        """How long the whole command takes."""
        began = time.perf_counter()
        self.finish(self.start(*arguments))
        return time.perf_counter() - began

    def cluster(self, timeout: float = 30, outlive: float = 0) -> list[str]:
        """Writes cluster.json, and returns the flags of a head that runs no trial itself."""
        address = f"127.0.0.1:{free_port()}"
        times = ["--timeout", timeout, "--outlive", outlive]
        self.seconds("cluster", "init", "--address", address, *times, "--out", "cluster.json")
        return ["--cluster", "cluster.json", "--cpus", "0"]

    def worker(
        self, name: str, cpus: int = 1, cluster: str = "cluster.json"
    ) -> subprocess.Popen[bytes]:
        return self.start(
            "worker",
            "--cluster",
            cluster,
            "--name",
            name,
            "--work-dir",
            f"nodes/{name}",
            "--cpus",
            cpus,
        )

    def record(self, name: str) -> Path:
        return self.folder / "results" / name / "experiment.db"

    def sql(self, name: str, query: str) -> list[Any]:
        with closing(
            sqlite3.connect(f"file:{self.record(name)}?mode=ro", uri=True, timeout=60)
        ) as db:
            return db.execute(query).fetchall()
