"""`run --amend`, and the hint that a range is too narrow."""

import shutil
import signal

import pytest
from harness import ROOT

BOWL = """
    config = tunectl.config()
    if tunectl.trial_id() == int(os.environ.get("HANG_AT", -1)) and first_time("hung"):
        hang()
    tunectl.report({"loss": (config["x"] - 1.5) ** 2 + config.get("y", 0)})
"""
CLIMB = """
    restored = tunectl.checkpoint()
    while True:
        if tunectl.trial_id() == 2 and first_time("hung"):
            hang()
        tunectl.report({"loss": tunectl.config()["x"]}, save=lambda dir: (dir / "state").touch())
"""
NARROW = {"x": {"uniform": [0, 1]}, "y": 0}
WIDE = {"x": {"uniform": [0, 2]}, "y": {"choice": [0, 1]}}


@pytest.fixture
def bowl(lab):
    return {
        "trainable": lab.script(BOWL),
        "metric": "loss",
        "mode": "min",
        "seed": 1,
        "max_concurrent_trials": 1,
        "loggers": [],
    }


def configs(lab, **place):
    return [trial["config"] for trial in lab.read("trials", **place)]


def test_a_hint_leads_to_a_wider_range_and_the_old_trials_guide_it(lab, bowl):
    hint = "x is at the edge of its range"
    assert hint in lab.run(**bowl, config=NARROW, num_samples=12).stderr.splitlines()[-1]
    best = lab.tunectl("best", lab.dir, "--format", "json")
    assert "such as 0 to 2" in best.stderr and hint not in best.stdout
    old = lab.trials()

    assert "add --amend" in lab.run(**bowl, config=WIDE, num_samples=20, expect=2).stderr
    lab.tunectl("check", "exp.json", "--amend")
    assert "`mode`" in lab.run("--amend", "--set", "mode=max", expect=2).stderr
    said = lab.run("--amend").stderr
    assert "amended config. It keeps its 12 trials in the lists and the ranking. 8 new" in said
    assert hint not in said
    assert lab.trials()[:12] == old
    assert len({str(config) for config in configs(lab)}) == 20
    assert lab.read("best")["result"]["loss"] < 1e-3
    assert "amended" not in lab.run().stderr + lab.run("--amend").stderr
    assert "config/y: 0 ->" in lab.tunectl("events", lab.dir).stdout

    said = lab.run("--amend", **bowl, config={"x": {"uniform": [0, 0.1]}}, num_samples=20).stderr
    assert "of them outside the new space" in said and "so raise it" in said
    assert lab.read("best")["config"]["x"] > 1
    lab.tunectl("dashboard", lab.dir)


def test_a_grid_runs_only_its_new_cells(lab, bowl):
    def new_cells(**settings):
        before = len(lab.trials()) if lab.dir.exists() else 0
        lab.run("--amend", **bowl, **settings)
        return {(config["x"], config["y"]) for config in configs(lab)[before:]}

    assert new_cells(config={"x": {"grid_search": [1, 2]}, "y": 0}) == {(1, 0), (2, 0)}
    grid = {"x": {"grid_search": [3, 2]}, "y": {"grid_search": [0, 1]}}
    assert new_cells(config=grid, constraints=["{x} + {y} < 4"]) == {(3, 0), (2, 1)}
    assert new_cells(config=grid) == {(3, 1)}
    assert new_cells(config={"x": {"grid_search": [1, 2, 3]}, "y": 1}) == {(1, 1)}
    assert len(lab.trials()) == 6


@pytest.mark.parametrize("searcher", ["gp", "random"])
def test_a_resume_after_an_amendment_is_exact(lab, bowl, searcher):
    def space(high):
        return {"x": {"quniform": [0, high, 0.125]}}

    lab.run(**bowl, config=space(1), num_samples=8, searcher="sobol")
    shutil.copytree(lab.dir, lab.path / "whole" / "exp")
    lab.write(**bowl, config=space(2), num_samples=12, searcher=searcher)
    lab.run("--amend", "--storage", "whole")
    lab.env["HANG_AT"] = "9"
    run = lab.start("--amend")
    run.until(lambda: lab.has("hung"))
    run.kill()
    lab.run()
    assert configs(lab) == configs(lab, dir=lab.path / "whole" / "exp")
    assert not any(config in configs(lab)[:8] for config in configs(lab)[8:])


def test_trials_that_the_old_scheduler_paused_finish_as_they_are(lab, bowl):
    bowl |= {"trainable": lab.script(CLIMB), "stop": {"training_iteration": 4}, "num_samples": 4}
    scheduler = {"type": "pbt", "perturbation_interval": 1, "synch": True}
    scheduler["hyperparam_mutations"] = {"x": {"uniform": [0, 1]}}
    run = lab.start(**bowl, scheduler=scheduler, failure={"grace_s": 0.1})
    run.until(lambda: lab.has("hung"))
    run.signal(signal.SIGTERM)
    run.wait(130)
    assert lab.statuses()[:2] == ["PAUSED", "PAUSED"]
    old = configs(lab)[:3]
    said = lab.run("--amend", **bowl, config={"x": {"uniform": [5, 6]}}).stderr
    assert "3 unfinished trials will go on" in said
    assert [trial["iterations"] for trial in lab.trials()] == [4] * 4
    assert configs(lab)[:3] == old and configs(lab)[3]["x"] >= 5


def test_an_amended_search_gets_its_patience_again(lab, bowl):
    bowl |= {"num_samples": 30, "patience": {"trials": 2}, "searcher": "random"}
    lab.run(**bowl, config={"x": {"choice": [1, 2]}})
    lab.run()
    assert len(lab.trials()) == 3
    lab.run("--amend", **bowl, config={"x": {"uniform": [3, 4]}})
    assert len(lab.trials()) == 5


def test_repeats_and_added_trials_keep_their_count(lab, bowl):
    lab.run(**bowl, config=NARROW, num_samples=2, repeats=2)
    lab.tunectl("add", lab.dir, "x=0.5")
    said = lab.run("--amend", **bowl, config=WIDE, num_samples=3, repeats=2).stderr
    assert "1 new config to come" in said
    assert len(lab.trials()) == 8 and len({str(config) for config in configs(lab)}) == 4


def test_a_record_of_format_1_is_amended(lab):
    shutil.copytree(ROOT / "tests" / "data" / "format_1", lab.path, dirs_exist_ok=True)
    (lab.path / "stored").rename(lab.path / "results")
    old = configs(lab)
    changes = ["scheduler=fifo", 'config={"rate": {"uniform": [2, 3]}}', "num_samples=6"]
    lab.run("--amend", *(word for change in changes for word in ("--set", change)))
    assert configs(lab)[:4] == old
    assert [trial["iterations"] for trial in lab.trials()] == [8] * 6
    assert lab.read("best")["config"]["rate"] >= 2


def test_python_amends_a_run_and_an_advisor(lab):
    script = """
        def train(config):
            return config["x"]

        def settings(high):
            space = {"x": {"randint": [0, high]}}
            return {"config": space, "num_samples": high, "metric": "loss", "mode": "min"}

        def advise(high, **more):
            with tunectl.Advisor(name="advised", **settings(high), **more) as advisor:
                while suggestion := advisor.ask():
                    advisor.tell(suggestion.trial, train(suggestion.config))
                return tunectl.Analysis(advisor.dir)

        for run in (advise, lambda high, **more: tunectl.tune(train, **settings(high), **more)):
            run(2)
            try:
                run(4)
                sys.exit("it was not refused")
            except ValueError as error:
                assert "`amend` in Python" in str(error)
            trials = run(4, amend=True).trials()
            assert sorted(trial.config["x"] for trial in trials) == [0, 1, 2, 3]
    """
    lab.python(script).wait()


def test_an_argument_that_becomes_a_parameter_is_not_lost_in_silence(lab):
    def settings(argument, **config):
        return {
            "trainable": {
                "command": ["echo", "loss={x}", argument],
                "stdout_metrics": {"loss": r"loss=(\d)"},
            },
            "config": config,
            "metric": "loss",
            "mode": "min",
        }

    lab.run(**settings("--wd=0", x={"grid_search": [1]}))
    lab.write(**settings("--wd={wd}", x={"grid_search": [2]}, wd={"grid_search": [3]}))
    warning = "trial 0 ran with the arguments --wd=0, which `command` no longer gives it"
    assert warning in lab.tunectl("check", "exp.json", "--amend").stderr
    assert warning in lab.run("--amend", "--quiet").stderr
    assert warning not in lab.run().stderr
    best = lab.tunectl("best", lab.dir, "--command")
    assert best.stdout == "echo loss=1 --wd=0\n" and "has changed since" in best.stderr
    changed = "trial 0 ran echo loss=1 --wd=0, and now runs echo loss=1\n"
    assert changed in lab.tunectl("debug", lab.dir, 0).stderr
    assert "warning" not in lab.tunectl("debug", lab.dir, 1).stderr
    assert "--set mode: " in lab.run("--set", "mode=max", expect=2).stderr
    assert warning in lab.run("--set", "repeats=2").stderr


def test_a_grid_that_shrinks_to_one_new_cell_runs_it(lab, bowl):
    lab.run(**bowl, config={"x": {"grid_search": [1, 2]}})
    for x in (3, 3, 1):
        lab.run("--amend", **bowl, config={"x": {"grid_search": [x]}})
        assert configs(lab) == [{"x": 1}, {"x": 2}, {"x": 3}]
