"""The frameworks' callbacks, against the real frameworks. The trials are in frameworks/."""

import json
import os
import re
import shutil
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Callable, Optional

import pytest
from harness import BUILD, ROOT, Lab
from services import OFFLINE, tool

STEPS = 6
USUAL = {"lr": 0.05, "momentum": 0.5}
# With one slot it pauses every trial at every step, and with no quantile it replaces none.
PAUSING = {
    "type": "pbt",
    "synch": True,
    "perturbation_interval": 1,
    "quantile_fraction": 0,
    "hyperparam_mutations": {"lr": [0.05]},
}


@dataclass
class Framework:
    name: str
    metric: str
    file: str  # In each checkpoint.
    # The metrics that show the optimiser's settings, and the schedule's factor in each step.
    lr: Optional[str] = None
    momentum: Optional[str] = None
    schedule: Optional[Callable[[int], float]] = None
    output: Optional[str] = None  # A pattern for its own files, in a trial's folder.


def decay(step):
    return 0.9 ** (step - 1)


def warm_up(step):
    return min((step - 1) / 2, (STEPS + 1 - step) / (STEPS - 2))


FRAMEWORKS = [
    Framework("lightning", "val_loss", "model.ckpt", "lr", "momentum", decay, "*/shared/*.ckpt"),
    Framework("keras", "val_loss", "model.weights.h5", "lr", "momentum", decay, "*/best.keras"),
    Framework(
        "transformers", "eval_loss", "model.safetensors", "learning_rate", "eval_momentum", warm_up,
        "*/checkpoint-*",
    ),
    Framework("xgboost", "validation_0-rmse", "model.ubj"),
    Framework("lightgbm", "valid_0-rmse", "model.txt"),
]  # fmt: skip
each_framework = pytest.mark.parametrize("framework", FRAMEWORKS, ids=lambda one: one.name)


class FrameworkLab(Lab):
    """Its trials and their heads have no network."""

    def python(self, *arguments):
        return self.spawn(OFFLINE, tool("callbacks", "python"), *arguments).wait()

    def command(self, name, how, expect=0, **settings):
        command = [tool("callbacks", "python"), f"with_{name}.py", how]
        self.write(trainable={"command": command}, reuse_processes=True, **settings)
        return self.spawn(OFFLINE, "tunectl", "run", "exp.json", "--cpus", 1).wait(expect)

    def function(self, name, **settings):
        return self.python(f"with_{name}.py", "tune", json.dumps(settings))


@pytest.fixture
def lab(tmp_path):
    shutil.copytree(Path(__file__).parent / "frameworks", tmp_path, dirs_exist_ok=True)
    lab = FrameworkLab(tmp_path)
    lab.env.update(
        PATH=f"{BUILD / 'bin'}:{os.environ['PATH']}",
        PYTHONPATH=str(ROOT / "python"),
        KERAS_BACKEND="torch",
        KERAS_HOME=str(tmp_path / "cache"),
        OMP_NUM_THREADS="1",
    )
    yield lab
    lab.close()


def last_line(output, start):
    return [line for line in output.splitlines() if line.startswith(start)][-1:]


@each_framework
def test_a_trial_that_pauses_at_every_step_trains_as_it_would_alone(lab, framework):
    extras = [{}, {"plateau": True}, {"patience": 2}]
    if framework.name in ("lightning", "transformers"):
        extras.append({"batches": 2})
    configs = [{**USUAL, **extra} for extra in extras]
    alone = lab.python(f"with_{framework.name}.py", "alone", json.dumps(configs))
    for path in ("shared", "lightning_logs"):
        shutil.rmtree(lab.path / path, ignore_errors=True)
    output = lab.command(
        framework.name,
        "reused",
        config={"whole": {"grid_search": configs}},
        metric=framework.metric,
        mode="min",
        scheduler=PAUSING,
    )
    assert "warning" not in output
    for trial, printed in enumerate(alone.split("next trial")[1:]):
        reports = re.findall(r'(?m)\{"[\w-]+": [\d.].*\}$', printed)
        expected = [json.loads(report)[framework.metric] for report in reports]
        assert len(expected) == (3 if "patience" in configs[trial] else STEPS)
        results = lab.results(trial)
        assert [result[framework.metric] for result in results] == pytest.approx(expected), trial
        assert {result["iterations_since_restore"] for result in results} == {1}
        if ending := last_line(printed, "ended"):
            assert last_line((lab.trial_dir(trial) / "stdout.log").read_text(), "ended") == ending
    if framework.output:
        assert list(lab.trial_dir(1).glob(framework.output))
        assert not [path for path in lab.path.glob("shared/**/*") if path.is_file()]


@each_framework
@pytest.mark.parametrize("start", ["command", "function"])
def test_a_clone_trains_the_donors_model_with_the_mutated_settings(lab, framework, start):
    mutations = {"lr": {"uniform": [0.01, 0.1]}, "momentum": {"uniform": [0.1, 0.5]}}
    scheduler = {**PAUSING, "perturbation_interval": 2, "quantile_fraction": 0.5}
    settings = dict(
        metric=framework.metric,
        mode="min",
        num_samples=2,
        seed=1,
        scheduler={**scheduler, "hyperparam_mutations": mutations},
    )
    if start == "command":
        lab.command(framework.name, "reused", **settings)
    else:
        lab.function(framework.name, **settings)
    results = lab.results()
    assert [result["training_iteration"] for result in results] == [*range(1, STEPS + 1)] * 2
    assert len({result["config"]["lr"] for result in results}) > 2
    for result in results:
        step, config = result["training_iteration"], result["config"]
        if framework.schedule:
            assert result[framework.lr] == pytest.approx(config["lr"] * framework.schedule(step))
            assert result[framework.momentum] == pytest.approx(config["momentum"])
        elif step % 2 and step > 1:
            donor = min(one[framework.metric] for one in results[step - 2 :: STEPS])
            assert result[framework.metric] == pytest.approx(donor * (1 - config["lr"]), rel=1e-4)


@each_framework
def test_asha_stops_the_worse_trials_of_a_function(lab, framework):
    lab.function(
        framework.name,
        config={"lr": {"grid_search": [0.1, 0.01, 0.001]}, "momentum": 0.5},
        metric=framework.metric,
        mode="min",
        scheduler={"type": "asha", "grace_period": 3, "reduction_factor": 3},
    )
    assert Counter(result["trial_id"] for result in lab.results()) == {0: STEPS, 1: 3, 2: 3}
    assert Path(lab.path, lab.read("best")["checkpoint"], framework.file).exists()


@each_framework
def test_a_script_that_stops_early_and_reports_once_more_has_a_checkpoint(lab, framework):
    output = lab.command(framework.name, "once", config={**USUAL, "patience": 2})
    assert "warning" not in output
    assert [framework.metric in result for result in lab.results()] == [True] * 3 + [False]
    assert Path(lab.path, lab.trials()[0]["checkpoint"], framework.file).exists()


def test_mutated_settings_survive_each_of_pytorchs_schedulers(lab):
    lab.python("torch_schedules.py")


def test_lightning_repeats_no_old_value_and_may_keep_its_folders(lab):
    lab.command("lightning", "reused", config={**USUAL, "every": 2, "stay": True})
    assert ["val_loss" in result for result in lab.results()] == [False, True] * 3
    assert list(lab.path.glob("shared/*.ckpt"))


def test_transformers_reports_logs_without_evaluation_and_refuses_a_late_callback(lab):
    configs = [{**USUAL, "unevaluated": True}, {**USUAL, "late": True}]
    lab.command("transformers", "reused", expect=1, config={"whole": {"grid_search": configs}})
    assert [(result["epoch"], "loss" in result) for result in lab.results()] == [
        (epoch, True) for epoch in (2, 4, 6)
    ]
    assert "add_callback" in lab.trials()[1]["error"]


def test_lightgbm_without_init_model_fails_at_its_first_restore(lab):
    config = {**USUAL, "plateau": True, "forget": True}
    settings = dict(config=config, metric="valid_0-rmse", mode="min", scheduler=PAUSING)
    lab.command("lightgbm", "reused", expect=1, num_samples=2, **settings)
    assert "init_model=tunectl.lightgbm.checkpoint()" in lab.trials()[0]["error"]


def test_a_second_training_in_one_trial_is_refused(lab):
    lab.command("xgboost", "reused", expect=1, config={**USUAL, "twice": True})
    assert "only one training" in lab.trials()[0]["error"]


@pytest.mark.parametrize("name, metric", [("xgboost", "test-rmse"), ("lightgbm", "valid-rmse")])
def test_cross_validation_reports_the_mean_of_the_folds(lab, name, metric):
    lab.command(name, "reused", config={**USUAL, "folds": True})
    assert [type(result[metric]) for result in lab.results()] == [float] * STEPS


@pytest.mark.parametrize("name", ["accelerate", "lightning"])
def test_ranks_on_cpus_train_together_inside_a_slurm_job(lab, name):
    lab.env.update(SLURM_NTASKS="1", SLURM_PROCID="0", SLURM_LOCALID="0", SLURM_NODEID="0")
    lab.write(
        trainable={"command": [tool("callbacks", "python"), "in_a_group.py", name]},
        scaling={"num_workers": 2},
        group={"backend": "torch"},
    )
    lab.spawn(OFFLINE, "tunectl", "run", "exp.json", "--cpus", 3).wait()
    assert [(one["rank"], one["total"]) for one in lab.results()[0]["ranks"]] == [(0, 3), (1, 3)]
