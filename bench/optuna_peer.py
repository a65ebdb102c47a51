"""One overhead workload on Optuna with its journal. Usage: optuna_peer.py WORKLOAD TRIALS STEPS"""

import json
import sys
import tempfile
import time

import optuna
from optuna.storages.journal import JournalFileBackend, JournalStorage


def objective(trial: optuna.Trial) -> float:
    x: float = trial.suggest_float("x", 0, 1)
    for step in range(int(sys.argv[3])):
        trial.report(x / (step + 1), step)
    return x


optuna.logging.set_verbosity(optuna.logging.ERROR)
with tempfile.TemporaryDirectory() as folder:
    storage = JournalStorage(JournalFileBackend(f"{folder}/journal"))
    study = optuna.create_study(storage=storage, sampler=optuna.samplers.RandomSampler())
    began = time.perf_counter()
    study.optimize(objective, n_trials=int(sys.argv[2]))
    print(json.dumps({"fit_s": time.perf_counter() - began}))
