"""The `auto` scheduler, with real processes. Its logic is tested in tests/search/policy_test.cc."""

import json
import re

import pytest
from harness import examples_in

# The best x is 0.3. The weights count the steps, so a wrong restore shows.
TRAINS = """
    x = tunectl.config()["x"]
    start = tunectl.checkpoint()
    steps = int((start / "steps").read_text()) if start else 0
    while True:
        steps += 1
        if tunectl.trial_id() == 6 and (LAB / "hangs").exists():
            mark("stuck")
            hang()
        tunectl.report({"loss": abs(x - 0.3) + 1 / steps, "steps": steps, "size": x},
                       save=lambda folder: (folder / "steps").write_text(str(steps)))
"""
EXAMPLE = json.loads(examples_in("auto.md", "json")[0])
BASE = {key: EXAMPLE[key] for key in EXAMPLE.keys() - {"name", "trainable"}} | {"seed": 1}


def winner(lab):
    return lab.trials()[lab.read("best")["id"]]


def outcome(trials):
    return [(trial["config"], trial["iterations"]) for trial in trials]


def test_it_trains_the_winner_to_its_end_and_says_why(lab):
    lab.run(trainable=lab.script(TRAINS), **BASE, constraints=["{x} < 0.9"])
    trials = lab.trials()
    assert lab.statuses() == ["TERMINATED"] * 12
    assert winner(lab)["iterations"] == 10
    assert sum(trial["iterations"] for trial in trials) < 70
    assert all(trial["config"]["x"] < 0.9 for trial in trials)
    assert all(row["steps"] == row["training_iteration"] for row in lab.results())
    for trial in trials:
        assert bool(lab.checkpoints(trial["id"])) == (trial["iterations"] == 10)
    events = lab.tunectl("events", lab.dir).stdout
    decisions = re.findall(r"the scheduler (pauses|resumes|stops) (.*)", events)
    assert {verb for verb, _ in decisions} == {"pauses", "resumes", "stops"}
    assert all(", as " in rest for _, rest in decisions)


def test_a_killed_run_on_a_cluster_ends_as_an_unbroken_one(lab):
    trainable = lab.script(TRAINS)
    lab.run("--cpus", 1, trainable=trainable, **BASE, storage="unbroken")
    unbroken = outcome(lab.read("trials", dir=lab.path / "unbroken" / "exp"))
    lab.mark("hangs")
    flags = lab.cluster()
    head = lab.start(*flags, trainable=trainable, **BASE)
    lab.worker("one")
    head.until(lambda: lab.has("stuck"))
    head.kill()
    (lab.path / "hangs").unlink()
    lab.run(*flags)
    assert outcome(lab.trials()) == unbroken


def test_it_only_stops_trials_that_cannot_save(lab):
    script = """
        for step in range(1, 11):
            tunectl.report({"loss": abs(tunectl.config()["x"] - 0.3) + 1 / step})
    """
    lab.run(trainable=lab.script(script), **BASE)
    trials = lab.trials()
    assert [trial["attempts"] for trial in trials] == [1] * 12
    assert winner(lab)["iterations"] == 10
    assert min(trial["iterations"] for trial in trials) == 1


def test_the_winner_meets_the_outcome_constraints(lab):
    lab.run(trainable=lab.script(TRAINS), **BASE, outcome_constraints=["{size} >= 0.5"])
    best = winner(lab)
    assert best["iterations"] == 10
    assert 0.5 <= best["config"]["x"] < 0.7


def test_raising_the_limits_goes_on_from_there(lab):
    lab.run(trainable=lab.script(TRAINS), **BASE)
    lab.run("--set", "num_samples=16", "--set", "scheduler/max_t=40")
    assert lab.statuses() == ["TERMINATED"] * 16
    assert winner(lab)["iterations"] == 40


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"repeats": 3}, "Use asha with repeats"),
        ({"metric": ["loss", "size"], "mode": ["min", "min"]}, "auto takes one objective"),
        ({"scheduler": {"type": "resource_changing", "base": "auto"}}, "use asha here"),
        ({"scheduler": {"type": "auto", "grace_period": 2}}, "grace_period"),
        ({"trainable": {"command": ["echo", "{tune.budget}"]}}, "only by asha and hyperband"),
    ],
)
def test_what_it_cannot_work_with_is_refused(lab, settings, message):
    done = lab.run(**{**BASE, "trainable": lab.script(TRAINS), **settings}, expect=2)
    assert message in done.stderr
