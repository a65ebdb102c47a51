"""Runs one of Optuna's samplers on a test function, as search_bench runs ours.

Usage: search_peer.py SAMPLER FUNCTION TRIALS SEEDS
Prints a line of JSON for each seed. Needs optuna, and torch for `gp`.
"""

import importlib
import json
import math
import sys
import time
import warnings
from collections.abc import Callable
from typing import Any

HARTMANN_WELLS = (  # Depth, steepness, centre.
    (1.0, (10, 3, 17, 3.5, 1.7, 8), (0.1312, 0.1696, 0.5569, 0.0124, 0.8283, 0.5886)),
    (1.2, (0.05, 10, 17, 0.1, 8, 14), (0.2329, 0.4135, 0.8307, 0.3736, 0.1004, 0.9991)),
    (3.0, (3, 3.5, 1.7, 10, 17, 8), (0.2348, 0.1451, 0.3522, 0.2883, 0.3047, 0.6650)),
    (3.2, (17, 8, 0.05, 10, 0.1, 14), (0.4047, 0.8828, 0.8732, 0.5743, 0.1091, 0.0381)),
)


def branin(u: list[float]) -> float:
    x, y = 15 * u[0] - 5, 15 * u[1]
    valley = y - 5.1 * (x / (2 * math.pi)) ** 2 + 5 * x / math.pi - 6
    return valley**2 + 10 * (1 - 1 / (8 * math.pi)) * (1 + math.cos(x))


def hartmann6(u: list[float]) -> float:
    return 3.322368011415515 - sum(
        depth * math.exp(-sum(a * (x - p) ** 2 for a, x, p in zip(steep, u, centre, strict=True)))
        for depth, steep, centre in HARTMANN_WELLS
    )


def bowl10(u: list[float]) -> float:
    return sum((x - 0.3) ** 2 for x in u)


# Each takes a point of the unit cube, and is 0 at its minimum.
FUNCTIONS: dict[str, tuple[int, Callable[[list[float]], float]]] = {
    "branin": (2, branin),
    "hartmann6": (6, hartmann6),
    "bowl10": (10, bowl10),
}


def main() -> None:
    sampler, name, trials, seeds = sys.argv[1:]
    optuna = importlib.import_module("optuna")
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    warnings.simplefilter("ignore")
    if sampler == "gp":  # Imported before the clock starts.
        importlib.import_module("torch").set_num_threads(1)
    make = optuna.samplers.GPSampler if sampler == "gp" else optuna.samplers.TPESampler
    axes, function = FUNCTIONS[name]

    def objective(trial: Any) -> float:
        return function([trial.suggest_float(f"x{i}", 0, 1) for i in range(axes)])

    for seed in range(int(seeds)):
        study = optuna.create_study(sampler=make(seed=seed))
        started = time.process_time()
        study.optimize(objective, n_trials=int(trials))
        cpu_s = time.process_time() - started
        print(json.dumps({"best": study.best_value, "cpu_s": cpu_s}), flush=True)


if __name__ == "__main__":
    main()
