"""The examples, as their files have them."""

import json
import subprocess
import sys

import pytest
from harness import BUILD, ROOT

EXAMPLES = ROOT / "examples"
FASHION = ["--storage", "results", "--set", f"trainable/plugin={BUILD}/examples/libmlp.so"]


@pytest.mark.parametrize("kind", ["python", "shell", "unchanged"])
def test_each_kind_of_trial_finds_the_minimum(lab, kind):
    lab.env["PATH"] = f"/usr/bin:{lab.env['PATH']}"
    lab.tunectl(
        "run",
        EXAMPLES / kind / "experiment.json",
        "--storage",
        "results",
        "--set",
        "name=exp",
        "--set",
        "seed=1",
    )
    assert lab.read("best")["result"]["loss"] < 0.01


def test_the_python_example_runs_alone():
    env = {"PYTHONPATH": str(ROOT / "tools" / "python"), "PYTHONDONTWRITEBYTECODE": "1"}
    printed = subprocess.check_output(
        [sys.executable, EXAMPLES / "python" / "train.py"], env=env, text=True
    )
    assert [json.loads(line)["done"] for line in printed.splitlines()] == 9 * [False] + [True]


def test_the_linked_example_finds_the_minimum(lab):
    assert "gives a loss of" in lab.spawn(BUILD / "bin" / "linked_example", "results").wait()
    assert lab.read("best", dir="results/linked")["result"]["loss"] < 1


def test_the_demo_reaches_its_accuracy(lab):
    lab.tunectl(
        "run", EXAMPLES / "fashion" / "asha.json", *FASHION, "--cpus", 1, "--set", "goal=0.86"
    )
    assert (
        lab.read("best", "--scope", "all", dir="results/fashion")["result"]["val_accuracy"] >= 0.86
    )


def test_pbt_on_fashion_mnist_gets_through_its_injected_failures(lab):
    smaller = ["num_samples=4", "config/hidden=32", "stop/training_iteration=8"]
    lab.tunectl(
        "run", EXAMPLES / "fashion" / "pbt.json", *FASHION, *(f"--set={text}" for text in smaller)
    )
    trials = lab.read("trials", dir="results/fashion_pbt")
    assert [(trial["status"], trial["iterations"]) for trial in trials] == 4 * [("TERMINATED", 8)]
    assert lab.read("best", dir="results/fashion_pbt")["result"]["val_accuracy"] > 0.8
