"""Measures the searchers' quality and speed, for docs/searchers.md.

Usage: search.py SEARCH_BENCH [--tasks DIR] [--optuna PYTHON] [--seeds N] [--only PART...]

SEARCH_BENCH is the program of that name, from an optimised build. The parts `tables`, `warm` and
`race` need the tasks' folder. Optuna is measured beside tunectl if PYTHON, the command for an
interpreter with optuna and torch, is given.
"""

import argparse
import json
import math
import shlex
import statistics
import subprocess
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import permutations, product
from pathlib import Path
from typing import Any

BUDGETS = (25, 50, 100)
SEARCHERS = ("random", "sobol", "tpe", "gp", "cmaes", "nsga2", "auto")
SYNTHETIC_TABLES = 30
PEER_SCRIPT = Path(__file__).with_name("search_peer.py")
# A figure's name, and its value as text.
Figure = tuple[str, str]


@dataclass
class Setup:
    program: Path
    tasks: Path | None = None
    optuna: Sequence[str] = ()  # The command that starts its interpreter.
    seeds: int = 50

    def ours(self, *arguments: object) -> list[Any]:
        return json_lines([self.program, *arguments])

    def peer(self, *arguments: object) -> list[Any]:
        return json_lines([*self.optuna, PEER_SCRIPT, *arguments])

    def task_folders(self, with_curves: bool) -> list[Path]:
        if self.tasks is None:
            return []
        found = sorted(self.tasks.glob("*/task.json"))
        if not found:
            raise SystemExit(f"{self.tasks} has no folder with a task.json")
        return [
            p.parent for p in found if ("curve_unit" in json.loads(p.read_text())) == with_curves
        ]


def json_lines(command: Sequence[object]) -> list[Any]:
    done = subprocess.run(list(map(str, command)), check=True, stdout=subprocess.PIPE, text=True)
    return [json.loads(line) for line in done.stdout.splitlines()]


def mean_rank(runs_by_task: Sequence[list[Any]], budget: int) -> tuple[float, float]:
    """The geometric mean over seeds and tasks, with its standard error."""
    logs = [[math.log(run["ranks"][budget - 1]) for run in runs] for runs in runs_by_task]
    rank = math.exp(statistics.fmean(map(statistics.fmean, logs)))
    variance = sum(statistics.variance(task) / len(task) for task in logs)
    return rank, rank * math.sqrt(variance) / len(logs)


def overall_rank(runs_by_task: Sequence[list[Any]], budget: int) -> str:
    rank, error = mean_rank(runs_by_task, budget)
    return f"{rank:.2f} ± {error:.2f}"


def ranks(runs_by_task: Sequence[list[Any]]) -> str:
    return ", ".join(overall_rank(runs_by_task, budget) for budget in BUDGETS)


def tables(setup: Setup) -> Iterator[Figure]:
    tasks = setup.task_folders(with_curves=False)
    # Over these budgets, gp is what auto runs.
    for searcher in (name for name in SEARCHERS if name != "gp" and tasks):
        runs = [setup.ours("run", searcher, task, max(BUDGETS), 0, setup.seeds) for task in tasks]
        yield f"{searcher}: overall rank after {BUDGETS} trials", ranks(runs)
        if searcher == "auto":
            for task, own in zip(tasks, runs, strict=True):
                yield f"auto: rank on {task.name}", ranks([own])


def warm(setup: Setup) -> Iterator[Figure]:
    """Starts each table from its sibling, which is one with the same parameters."""
    tasks = setup.task_folders(with_curves=False)
    params = {task: json.loads((task / "task.json").read_text())["params"] for task in tasks}
    pairs = [pair for pair in permutations(tasks, 2) if params[pair[0]] == params[pair[1]]]
    runs = [setup.ours("warm", source, task, 0, setup.seeds) for source, task in pairs]
    groups = {task.name: [own] for (_, task), own in zip(pairs, runs, strict=True)}
    for name, group in {"all tables": runs, **groups}.items() if pairs else ():
        for source, budget in (("sibling", 25), ("displaced", 25), ("reversed", 100)):
            cold, started = (
                [[run[kind] for run in own] for own in group] for kind in ("cold", source)
            )
            ratio = mean_rank(started, budget)[0] / mean_rank(cold, budget)[0]
            yield (
                f"warm start, {source} source: rank on {name} after {budget} trials",
                f"{overall_rank(started, budget)}; cold {overall_rank(cold, budget)}; "
                f"ratio {ratio:.3f}",
            )


def synthetic(setup: Setup) -> Iterator[Figure]:
    seeds = max(2, setup.seeds // 10)
    for searcher in ("random", "tpe", "auto"):
        runs = [
            setup.ours("run", searcher, f"synthetic:{n}", max(BUDGETS), 0, seeds)
            for n in range(SYNTHETIC_TABLES)
        ]
        yield f"{searcher}: rank on synthetic tables after {BUDGETS} trials", ranks(runs)


def median(runs: Sequence[Any], key: str) -> float:
    return statistics.median(float(run[key]) for run in runs)


def versus(name: str, ours: Sequence[Any], peers: Sequence[Any]) -> Figure:
    seconds = median(ours, "cpu_s")
    if not peers:
        return name, f"{seconds:.3f} s"
    theirs = median(peers, "cpu_s")
    return name, f"{seconds:.3f} s; Optuna {theirs:.2f} s, {theirs / seconds:.0f} times as long"


def functions(setup: Setup) -> Iterator[Figure]:
    for function in ("branin", "hartmann6"):
        ours = setup.ours("run", "gp", function, 100, 0, setup.seeds)
        yield f"gp: median regret on {function} after 100 trials", f"{median(ours, 'best'):.1e}"
        # Optuna takes seconds for each seed.
        peers = setup.peer("gp", function, 100, min(setup.seeds, 15)) if setup.optuna else []
        if peers:
            yield f"Optuna's GPSampler: median regret on {function}", f"{median(peers, 'best'):.1e}"
        yield versus(f"gp: 100 trials on {function}", ours, peers)


def speed(setup: Setup) -> Iterator[Figure]:
    peers = setup.peer("tpe", "bowl10", 1000, 1) if setup.optuna else []
    yield versus(
        "tpe: 1,000 trials in 10 dimensions", setup.ours("run", "tpe", "bowl10", 1000, 0, 3), peers
    )
    for searcher in SEARCHERS:
        few, many = (
            setup.ours("scale", searcher, "bowl10", count)[0]["cpu_s"] for count in (1000, 10000)
        )
        yield (
            f"{searcher}: a suggestion after 1,000 and 10,000 trials",
            f"{few * 1e3:.3f} ms, {many * 1e3:.3f} ms",
        )


def race(setup: Setup) -> Iterator[Figure]:
    schedulers = {"fifo": json.dumps("fifo")} | {
        f"asha from step {n}": json.dumps(
            {"type": "asha", "reduction_factor": 3, "grace_period": n}
        )
        for n in (1, 9)
    }
    for task in setup.task_folders(with_curves=True):
        for searcher, (name, options) in product(("random", "auto"), schedulers.items()):
            runs = setup.ours("race", searcher, task, options, 0, setup.seeds)
            steps = [run["steps"] or math.inf for run in runs]
            yield (
                f"{searcher} with {name}: steps to a top-3 config of {task.name}",
                f"median {statistics.median(steps):.0f}; never in {steps.count(math.inf)} runs",
            )


PARTS: dict[str, Callable[[Setup], Iterator[Figure]]] = {
    part.__name__: part for part in (tables, warm, synthetic, functions, speed, race)
}


def measure(setup: Setup, parts: Sequence[str] = tuple(PARTS)) -> Iterator[Figure]:
    for part in parts:
        yield from PARTS[part](setup)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path)
    parser.add_argument("--tasks", type=Path)
    parser.add_argument("--optuna", type=shlex.split, default=[])
    parser.add_argument("--seeds", type=int, default=50)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=list(PARTS))
    args = parser.parse_args()
    if args.seeds < 2:
        parser.error("a standard error needs at least 2 seeds")
    for name, value in measure(Setup(args.program, args.tasks, args.optuna, args.seeds), args.only):
        print(f"{name}: {value}", flush=True)


if __name__ == "__main__":
    main()
