"""`tunectl.Advisor`, in memory and stored."""

import math
import os
import signal
from concurrent.futures import ThreadPoolExecutor

import pytest
from harness import wait_for

SEARCH = {"config": {"x": {"uniform": [0, 1]}}, "metric": "loss", "mode": "min", "searcher": "tpe"}


def test_threads_share_an_advisor_until_the_samples_run_out(lab, tunectl):
    def work(_):
        losses = []
        while (suggestion := advisor.ask()) is not None:
            losses.append(abs(suggestion.config["x"] - 0.3))
            advisor.tell(suggestion.trial, losses[-1])
        return losses

    with tunectl.Advisor(**SEARCH, num_samples=60) as advisor, ThreadPoolExecutor(3) as pool:
        losses = sum(pool.map(work, range(3)), [])
    assert len(losses) == 60 and min(losses) < 0.02
    assert advisor.dir is None and not lab.has("results")
    with pytest.raises(ValueError, match="closed"):
        advisor.ask()


def test_mistakes_raise_and_lose_nothing(tunectl):
    with pytest.raises(ValueError, match="^scheduler: unknown key"):
        tunectl.Advisor(**SEARCH, scheduler="asha")
    with pytest.raises(ValueError, match="^storage: .*`name`"):
        tunectl.Advisor(**SEARCH, storage="here")
    advisor = tunectl.Advisor(**SEARCH)
    with pytest.raises(LookupError, match="never suggested"):
        advisor.tell_failure(0)
    trial, _ = advisor.ask()
    with pytest.raises(ValueError, match='no number for "loss"'):
        advisor.tell(trial, {"los": 1})
    advisor.tell(trial, {"loss": math.nan})


def test_a_stored_advisor_is_an_experiment_that_every_command_reads(lab, tunectl):
    advisor = tunectl.Advisor(name="exp", **SEARCH, num_samples=5)
    asked = [advisor.ask() for _ in range(4)]
    advisor.tell(0, {"loss": 0.5, "note": "text"})
    advisor.tell_failure(1)
    assert lab.statuses() == ["TERMINATED", "ERROR", "RUNNING", "RUNNING"]
    assert "Advisor" in lab.tunectl("stop", lab.dir, expect=1).stderr
    with pytest.raises(ValueError, match="already being run"):
        tunectl.Advisor(name="exp", **SEARCH)
    del advisor
    assert lab.status()["state"] == "interrupted"
    with pytest.raises(ValueError, match="mode"):
        tunectl.Advisor(name="exp", **{**SEARCH, "mode": "max"})

    with tunectl.Advisor(name="exp", **SEARCH, num_samples=5) as advisor:
        advisor.tell(2, 0.25)
        assert advisor.ask() == asked[3] and advisor.ask().trial == 4 and advisor.ask() is None
        advisor.tell(3, 1)
        advisor.tell(4, 1)
    best = tunectl.open(advisor.dir).best()
    assert (best.id, best.config, lab.status()["state"]) == (2, asked[2].config, "finished")
    for command in (["trials"], ["results"], ["events"], ["lineage"], ["dashboard"], ["logs", 0]):
        lab.tunectl(command[0], lab.dir, *command[1:])
    assert '"note":"text"' in (lab.trial_dir(0) / "result.json").read_text()

    analysis = tunectl.tune(lambda config: 0, name="exp", **SEARCH, num_samples=6, cpus=1)
    assert analysis.best().id == 5


def test_what_was_told_outlives_a_kill_of_either_process(lab, tunectl):
    lab.python(f"""
        advisor = tunectl.Advisor(name="exp", **{SEARCH})
        advisor.tell(advisor.ask().trial, 0.5)
        advisor.ask()
        os.kill(os.getpid(), signal.SIGKILL)
    """).wait(-signal.SIGKILL)
    wait_for(lambda: not lab.has("results/exp/experiment.lock"))
    with tunectl.Advisor(name="exp", **SEARCH) as advisor:
        advisor.tell(advisor.ask().trial, 0.25)
        os.kill(lab.status()["head"]["pid"], signal.SIGKILL)
        with pytest.raises(RuntimeError, match="status -9"):
            advisor.ask()
    with tunectl.Advisor(name="exp", **SEARCH) as advisor:
        assert advisor.ask().trial == 2
    assert [result["loss"] for result in lab.results()] == [0.5, 0.25]


def test_repeats_and_outcome_constraints_hold_across_a_resume(lab, tunectl):
    def work(advisor, most):
        for _ in range(most):
            if suggestion := advisor.ask():
                x, repeat = suggestion.config["x"], advisor.repeat(suggestion.trial)
                advisor.tell(suggestion.trial, {"loss": repeat - 10 * x, "size": x})

    settings = {"name": "exp", "metric": "loss", "mode": "min", "num_samples": 1, "repeats": 3}
    settings["config"] = {"x": {"grid_search": [0, 1, 2]}}
    with tunectl.Advisor(**settings, outcome_constraints=["{size} < 1"]) as advisor:
        work(advisor, 4)
        with pytest.raises(ValueError, match='no value for "size"'):
            advisor.tell(advisor.ask().trial, 0.5)
    with tunectl.Advisor(**settings, outcome_constraints=["{size} < 2"]) as advisor:
        work(advisor, 20)
    found = tunectl.open(advisor.dir)
    assert [(trial.config["x"], trial.repeat) for trial in found.trials()] == [
        (x, repeat) for x in range(3) for repeat in range(3)
    ]
    best = found.best()
    assert (best.config, best.mean, best.repeats, best.meets_constraints) == ({"x": 1}, -9, 3, True)
    assert (lab.status()["state"], lab.status()["planned"]) == ("finished", 9)
    with pytest.raises(ValueError, match="^scope: .*one result"):
        tunectl.Advisor(**SEARCH, scope="all")
    with pytest.raises(ValueError, match="^patience/steps: .*no steps"):
        tunectl.Advisor(**SEARCH, patience={"steps": 2})
