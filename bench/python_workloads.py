"""One workload of the Python package or of Optuna, in the working directory.

Usage: python_workloads.py tunectl|optuna function|advisor|stored COUNT
Prints the seconds that it took, on the clock and on the CPUs of all its processes. Imports of the
two libraries are left out.
"""

from __future__ import annotations

import importlib
import json
import multiprocessing
import os
import sys
import time
from collections.abc import Iterable
from typing import Any

library, workload, count = sys.argv[1], sys.argv[2], int(sys.argv[3])
tuner: Any = importlib.import_module(library)
NAMES = [f"x{index}" for index in range(1 if workload == "function" else 10)]


def loss(values: Iterable[float]) -> float:
    return sum((value - 0.3) ** 2 for value in values)


def with_tunectl() -> None:
    config = {name: tuner.uniform(0, 1) for name in NAMES}
    search = {"config": config, "metric": "loss", "mode": "min", "num_samples": count}
    if workload == "function":
        tuner.tune(lambda c: loss(c.values()), **search, searcher="random", cpus=2, quiet=True)
        return
    name = "stored" if workload == "stored" else None
    with tuner.Advisor(**search, searcher="tpe", name=name) as advisor:
        while suggestion := advisor.ask():
            advisor.tell(suggestion.trial, loss(suggestion.config.values()))


def optimize(trials: int) -> None:
    tuner.logging.set_verbosity(tuner.logging.ERROR)
    journal = tuner.storages.JournalStorage(tuner.storages.journal.JournalFileBackend("journal"))
    sampler = tuner.samplers.RandomSampler if workload == "function" else tuner.samplers.TPESampler
    study = tuner.create_study(
        study_name="bench",
        storage=None if workload == "advisor" else journal,
        sampler=sampler(),
        load_if_exists=True,
    )
    study.optimize(lambda t: loss([t.suggest_float(name, 0, 1) for name in NAMES]), trials)


def with_optuna() -> None:
    if workload != "function":
        return optimize(count)
    with multiprocessing.get_context("fork").Pool(2) as pool:
        pool.map(optimize, 2 * [count // 2])


began, cpu_before = time.perf_counter(), sum(os.times()[:4])
(with_tunectl if library == "tunectl" else with_optuna)()
print(json.dumps([time.perf_counter() - began, sum(os.times()[:4]) - cpu_before]))
