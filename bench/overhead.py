"""The tuner's own cost, beside Ray Tune's and Optuna's in the same run."""

from __future__ import annotations

import json
import statistics
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rig import ROOT, Figure, Rig

PBT = {
    "type": "pbt",
    "perturbation_interval": 2,
    "hyperparam_mutations": {"x": {"uniform": [0, 1]}},
}


@dataclass
class Workload:
    unit: str  # What a rate counts; empty where the whole time is compared.
    ours: tuple[int, int]  # Trials, and steps of each.
    ray: tuple[int, int]
    optuna: tuple[int, int] | None = None


# Our counts are raised until a run takes some seconds.
WORKLOADS = {
    "startup": Workload("", (1, 1), (1, 1)),
    "trials": Workload("trials", (10000, 1), (1000, 1), (1000, 1)),
    "fresh": Workload("trials", (2000, 1), (20, 1)),
    "results": Workload("results", (2, 100000), (2, 5000), (2, 2000)),
    "pbt": Workload("", (8, 20), (8, 20)),
}


def settings_for(name: str, trials: int, steps: int) -> dict[str, Any]:
    return {
        "metric": "loss",
        "mode": "min",
        "searcher": "random",
        "scheduler": PBT if name == "pbt" else "fifo",
        "num_samples": trials,
        "config": {"x": {"uniform": [0, 1]}, "bytes": 10**7 if name == "pbt" else 0},
        "stop": {"training_iteration": steps},
        "checkpoint": {"at_end": False},
        "reuse_processes": name != "fresh",
    }


def peer_seconds(python: Path, peer: str, name: str, size: tuple[int, int]) -> float:
    """Only `startup` counts a peer's own start."""
    script = Path(__file__).with_name(f"{peer}_peer.py")
    command = [ROOT / "tests" / "services" / "offline", python, script, name, *size]
    printed = subprocess.run(
        list(map(str, command)), check=True, capture_output=True, text=True
    ).stdout
    return float(json.loads(printed.splitlines()[-1])["total_s" if name == "startup" else "fit_s"])


def overhead(rig: Rig, name: str, peers: Path | None) -> Iterator[Figure]:
    workload = WORKLOADS[name]

    def cost(seconds: float, size: tuple[int, int]) -> float:
        return seconds / (size[0] * size[1]) if workload.unit else seconds

    def show(seconds: float) -> str:
        return (
            f"{1 / seconds:,.1f} {workload.unit} a second" if workload.unit else f"{seconds:.3f} s"
        )

    file = rig.write(name, **settings_for(name, *workload.ours))
    runs = [rig.seconds("run", file, "--cpus", 2, "--storage", f"results/{n}") for n in range(3)]
    ours = cost(statistics.median(runs), workload.ours)
    yield f"{name}, tunectl", show(ours)
    for peer, size in (("ray", workload.ray), ("optuna", workload.optuna)):
        if peers and size:
            theirs = cost(peer_seconds(peers, peer, name, size), size)
            yield f"{name}, {peer}", f"{show(theirs)}; tunectl is {theirs / ours:.1f} times as fast"
