"""Scores schedulers by what they find for a budget of training, on tables of real learning curves.

A task is a folder with `task.json` and a table of configs and their curves. A config gets the
table's nearest row that no other has had. A step costs 1, and each start or restart of a trial 1%
of the mean curve's length. A trial reports the best loss of its curve so far, and ends where the
curve does. Budgets count mean-length trainings, and the tuner is not told them. A run's score is
the rank, among the rows' best losses, of the best loss that it saw within the budget. Scores are
combined by the geometric mean: over seeds, then over a family's tasks, then over families.
"""

from __future__ import annotations

import bisect
import csv
import gzip
import itertools
import json
import math
import subprocess
import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean, geometric_mean
from typing import Any

from rig import Figure, Rig

BUDGETS = (2.5, 5.0, 10.0, 20.0)
START_COST = 0.01
SEEDS = 30


@dataclass(frozen=True)
class Entrant:
    """One way of running the race."""

    scheduler: str = "auto"
    searcher: str = "auto"
    slots: int = 1
    saves: bool = True
    budgets: Sequence[float] = BUDGETS


ENTRANTS = {
    "auto": Entrant(),
    "auto, 8 slots, 1.5 times the budgets": Entrant(slots=8, budgets=[1.5 * b for b in BUDGETS]),
    "auto, trials that cannot save": Entrant(saves=False),
    **{
        f"{scheduler}, searcher {searcher}": Entrant(scheduler, searcher)
        for scheduler in ("asha", "hyperband")
        for searcher in ("auto", "tpe", "random")
    },
}


def distribution(parameter: dict[str, Any]) -> dict[str, Any]:
    """A parameter with `values` is searched by its index."""
    if "values" in parameter:
        count = len(parameter["values"])
        return {"randint": [0, count]} if parameter["ordered"] else {"choice": list(range(count))}
    prefix = "log" if parameter["log"] else ""
    if parameter["integer"]:
        return {f"{prefix}randint": [parameter["low"], parameter["high"] + 1]}
    return {f"{prefix}uniform": [parameter["low"], parameter["high"]]}


def scale(name: str, parameter: dict[str, Any]) -> dict[str, Any]:
    """How a config's value becomes a place between 0 and 1."""
    if "values" in parameter:
        parameter = {
            **parameter,
            "low": 0,
            "high": max(len(parameter["values"]) - 1, 1),
            "log": False,
        }
    kept = {key: parameter[key] for key in ("low", "high", "log")}
    return {"name": name, "ordered": parameter.get("ordered", True), **kept}


def place(axis: dict[str, Any], value: float) -> float:
    low, high, at = (math.log(x) if axis["log"] else x for x in (axis["low"], axis["high"], value))
    return float((at - low) / (high - low))


class Task:
    def __init__(self, folder: Path) -> None:
        about = json.loads((folder / "task.json").read_text())
        self.name, self.steps, parameters = folder.name, about["steps"], about["params"]
        self.family = "nmt_llm" if self.name.startswith("nmt_llm") else self.name.split("_")[0]
        with gzip.open(folder / about["table"], "rt") as file:
            rows = list(csv.DictReader(file))

        def value(name: str, text: str) -> float:
            values = parameters[name].get("values")
            if values is None:
                return float(text)
            return float(values.index(text if isinstance(values[0], str) else float(text)))

        scales = [scale(name, parameter) for name, parameter in parameters.items()]
        cells = ([row[f"curve_{t + 1}"] for t in range(self.steps)] for row in rows)
        curves = [list(itertools.accumulate((float(c) for c in row if c), min)) for row in cells]
        self.bests = sorted(curve[-1] for curve in curves if curve)
        self.table = {
            "config": {name: distribution(parameter) for name, parameter in parameters.items()},
            "scales": scales,
            "points": [
                [place(s, value(s["name"], row[s["name"]])) for s in scales] for row in rows
            ],
            "curves": curves,
            "length": fmean(max(len(curve), 1) for curve in curves),
            "lowest": self.bests[0],
        }

    def ranks(self, losses: Iterable[float]) -> list[int]:
        return [1 + bisect.bisect_left(self.bests, loss) for loss in losses]

    def race(self, entrant: Entrant) -> dict[str, Any]:
        scheduler = {"type": entrant.scheduler, "max_t": self.steps}
        if entrant.scheduler == "asha":
            scheduler["reduction_factor"] = 3
        return {**self.table, **vars(entrant), "scheduler": scheduler}


def simulate(
    program: Path, folder: Path, task: Task, entrant: Entrant, seeds: Iterable[int]
) -> list[list[int]]:
    """The ranks within each budget, for each seed."""
    path = folder / "race.json"
    path.write_text(json.dumps({**task.race(entrant), "seeds": list(seeds)}))
    output = subprocess.run([program, path], check=True, stdout=subprocess.PIPE, text=True).stdout
    return [task.ranks(map(float, line.split())) for line in output.splitlines()]


def run_for_real(program: Path, folder: Path, task: Task, entrant: Entrant, seed: int) -> list[int]:
    """The same on one slot, with `tunectl run` and a process for each attempt."""
    race = task.race(entrant)
    (folder / "race.json").write_text(json.dumps(race))
    account = folder / f"account_{task.name}_{seed}.json"
    account.write_text(
        json.dumps({"cost": 0, "best": [math.inf] * len(entrant.budgets), "rows": {}})
    )
    trial = Path(__file__).with_name("curve_trial.py")
    settings = {
        **{key: race[key] for key in ("config", "searcher", "scheduler")},
        "name": account.stem,
        "storage": str(folder),
        "trainable": {
            "command": [sys.executable, str(trial), str(folder / "race.json"), str(account)]
        },
        "metric": "loss",
        "mode": "min",
        "seed": seed,
        "num_samples": -1,
        "max_concurrent_trials": 1,
        "goal": race["lowest"],
    }
    (folder / "real.json").write_text(json.dumps(settings))
    subprocess.run([program, "run", folder / "real.json"], check=True, capture_output=True)
    return task.ranks(json.loads(account.read_text())["best"])


def combine(rows: Iterable[Sequence[float]]) -> list[float]:
    return [geometric_mean(column) for column in zip(*rows)]


def show(scores: Iterable[float]) -> str:
    return ", ".join(f"{score:.1f}" for score in scores)


def measure(rig: Rig, curves: Path | None) -> Iterator[Figure]:
    simulator = rig.build / "bench" / "curve_bench"
    longest = subprocess.check_output([simulator], text=True).strip()
    yield "the longest decision from 900 to 1,200 trials", longest
    if curves is None:
        yield "curves", "skipped, as it needs --curves"
        return
    tasks = [Task(path.parent) for path in sorted(curves.glob("*/task.json"))]
    for name, entrant in ENTRANTS.items():
        families = defaultdict(list)
        for task in tasks:
            runs = simulate(simulator, rig.folder, task, entrant, range(SEEDS))
            families[task.family].append(combine(runs))
        for family, scores in families.items():
            yield f"{name}: {family}", show(combine(scores))
        yield f"{name}: all", show(combine(map(combine, families.values())))
    simulated = simulate(simulator, rig.folder, tasks[0], Entrant(), [0])[0]
    real = run_for_real(rig.build / "bin" / "tunectl", rig.folder, tasks[0], Entrant(), 0)
    yield f"{tasks[0].name}, seed 0", f"simulated {simulated}, real {real}"
