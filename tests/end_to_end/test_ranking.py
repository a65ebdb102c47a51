"""The keys that say what counts as good, as docs/winner.md describes them."""

import json
import re
from pathlib import Path

import pytest

# x=1 has the best epoch of all, and the worst last one.
OVERFITS = """
    x = tunectl.config()["x"]
    for step in range(tunectl.iteration() + 1, 10):
        if (x, step) == (1, 5) and first_time("stuck"):
            hang()
        tunectl.report({"loss": (1 + x) * abs(step - 3) - x},
                       save=lambda folder: (folder / "step").write_text(str(step)))
"""
BASE = {"metric": "loss", "mode": "min", "config": {"x": {"grid_search": [0, 1]}}}


def page_data(lab):
    page = lab.path / "page.html"
    lab.tunectl("dashboard", lab.dir, "--out", page)
    return json.loads(re.search(r'id="data"[^>]*>(.*?)</script>', page.read_text(), re.S)[1])


def winners(lab, output):
    """The best trial, as each view names it. `output` is that of the run."""
    data = page_data(lab)
    return {
        lab.read("best")["id"],
        lab.status()["best"]["id"],
        data["best"]["id"],
        lab.read("trials", "--top", 1)[0]["id"],
        data["rows"][0]["id"],
        int(re.search(r"^trial +status.*\n(\d+)", output, re.M)[1]),
    }


def test_the_best_epoch_wins_on_a_cluster_and_across_a_kill(lab):
    settings = {"scope": "all", "patience": {"steps": 4, "trials": 20}}
    flags = lab.cluster()
    head = lab.start(*flags, trainable=lab.script(OVERFITS), **BASE, **settings)
    lab.worker("one")
    head.until(lambda: lab.has("stuck"))
    head.kill()
    lab.started[-1].kill()
    lab.worker("two")
    assert winners(lab, lab.run(*flags).stderr) == {1}
    best = lab.read("best")
    assert (best["result"]["loss"], best["result"]["training_iteration"]) == (-1, 3)
    assert (Path(best["checkpoint"]) / "step").read_text() == "3"
    assert [(t["iterations"], t["ended_by"]) for t in lab.trials()] == [(7, "bound")] * 2
    assert len(lab.checkpoints(1)) == 2
    assert lab.status()["best"] == {"id": 1, "value": -1, "iteration": 3}
    assert re.search(r"^1 +TERMINATED +7 +2 +1 +-1 ", lab.tunectl("trials", lab.dir).stdout, re.M)
    assert lab.read("best", "--scope", "last")["id"] == 0
    assert lab.read("best", "--mode", "max")["result"]["loss"] == 7
    assert "scope" in lab.run("--set", "scope=last", expect=2).stderr


def test_a_trial_that_breaks_a_constraint_is_not_the_best_and_a_rerun_may_move_the_limit(lab):
    trainable = lab.script("""
        x = tunectl.config()["x"]
        tunectl.report({"loss": -x, "size": x})
        x == 3 or tunectl.report({"latency_ms": 10 + 10 * x})
    """)
    settings = {**BASE, "trainable": trainable, "config": {"x": {"grid_search": [0, 1, 2, 3]}}}
    settings.update({"outcome_constraints": ["{latency_ms} <= 20"]})
    assert winners(lab, lab.run(**settings).stderr) == {1}
    best = lab.read("best")
    assert (best["meets_constraints"], best["outcomes"]) == (True, {"latency_ms": 20})
    assert [t["meets_constraints"] for t in lab.trials()] == [True, True, False, False]
    assert lab.read("best", "--metric", "size", "--mode", "max")["id"] == 1

    done = lab.run(**{**settings, "outcome_constraints": ["{latency_ms} < 5", "{size} < 9"]})
    assert "no trial meets" in done.stderr and winners(lab, done.stderr) == {0}
    assert lab.read("best")["broken_constraints"] == ["{latency_ms} < 5"]
    assert "no trial meets" in lab.tunectl("status", lab.dir).stdout
    assert winners(lab, lab.run(**{**settings, "outcome_constraints": []}).stderr) == {3}
    assert "meets_constraints" not in lab.read("best")

    lab.dir.rename(lab.path / "earlier")
    lab.run(**{**settings, **SEVERAL})
    assert [best["id"] for best in lab.read("best")] == [1, 0]


def test_configs_rank_by_their_mean_across_a_kill_and_a_rerun_adds_repeats(lab):
    # x=2 has the best single run, x=0 the best mean, and x=1 is too near to tell.
    trainable = lab.script("""
        x, repeat = tunectl.config()["x"], tunectl.repeat()
        assert sys.argv[1] == os.environ["TUNE_REPEAT"] == str(repeat)
        if tunectl.trial_id() == 6 and first_time("stuck"):
            hang()
        noise = (repeat - 2) * (-1) ** x
        tunectl.report({"loss": [noise, 0.5 + noise, 50 if repeat else -9][x], "minus": -x})
    """)
    trainable["command"].append("{tune.repeat}")
    settings = {**BASE, "trainable": trainable, "config": {"x": {"grid_search": [0, 1, 2]}}}
    head = lab.start("--cpus", 1, **settings, **{"repeats": 5})
    head.until(lambda: lab.has("stuck"))
    head.kill()
    assert winners(lab, lab.run().stderr) == {0}
    trials = lab.trials()
    assert sorted((t["config"]["x"], t["repeat"]) for t in trials) == [
        (x, repeat) for x in range(3) for repeat in range(5)
    ]
    assert len({t["seed"] for t in trials}) == 15 == lab.status()["planned"]
    best = lab.read("best")
    assert (best["mean"], best["repeats"]) == (0, 5)
    assert best["standard_error"] == pytest.approx(0.5**0.5)
    assert [(r["config"], r["mean"]) for r in best["indistinguishable"]] == [({"x": 1}, 0.5)]
    assert "cannot be told from" in lab.tunectl("best", lab.dir).stdout
    assert lab.read("best", "--metric", "minus", "--mode", "min")["mean"] == -2

    output = lab.run("--set", "repeats=6").stderr
    assert winners(lab, output) == {5}
    assert re.findall(r"^(\d+) +TERMINATED", output, re.M)[:3] == ["5", "0", "10"]
    assert (len(lab.trials()), lab.status()["best"]) == (18, {"id": 5, "value": 0, "repeats": 6})
    top = lab.read("trials", "--top", 3)
    assert [(t["config"]["x"], round(t["mean"], 1)) for t in top] == [(1, 0), (0, 0.5), (2, 40.2)]
    assert "must stay" in lab.run(expect=2, **settings).stderr


def test_adaptive_repeats_check_a_finished_search_and_do_not_count_as_samples(lab):
    trainable = lab.script(
        "tunectl.report({'loss': tunectl.config()['x'] + tunectl.repeat() / 1e9})"
    )
    settings = {**BASE, "trainable": trainable, "config": {"x": {"uniform": [0, 1]}}, "seed": 1}
    lab.run(**settings, num_samples=3)
    lab.run("--cpus", 1, **settings, num_samples=5, **{"repeats": {"min": 1, "max": 8}})
    trials = lab.trials()
    assert [t["repeat"] for t in trials] == [0, 0, 0, 0, 0, 1, 2, 3]
    assert {t["repeat_of"] for t in trials[5:]} == {lab.read("best")["id"]}


def test_a_trial_that_is_run_again_by_hand_gets_its_repeat(lab):
    trainable = lab.script("""
        print("fold", sys.argv[1], tunectl.repeat())
        tunectl.repeat() or sys.exit(1)
        tunectl.report({"loss": 1})
    """)
    trainable["command"].append("{tune.repeat}")
    lab.run(trainable=trainable, metric="loss", mode="min", repeats=3, expect=1)
    assert "fold 2 2" in lab.tunectl("debug", lab.dir, 2).stdout
    lab.use_package()
    again = lab.spawn("sh", "-c", lab.tunectl("best", lab.dir, "--command").stdout)
    assert "fold 1 1" in again.wait()


def test_only_a_config_that_the_scheduler_lets_finish_is_repeated(lab):
    trainable = lab.script("""
        for step in range(4):
            tunectl.report({"loss": tunectl.config()["x"] + 5 * tunectl.repeat()})
    """)
    scheduler = {"type": "asha", "max_t": 4, "reduction_factor": 2}
    lab.run("--cpus", 1, **BASE, trainable=trainable, scheduler=scheduler, repeats=3)
    assert sorted((t["config"]["x"], t["repeat"], t["iterations"]) for t in lab.trials()) == [
        (0, 0, 4), (0, 1, 4), (0, 2, 4), (1, 0, 1),
    ]  # fmt: skip
    assert lab.read("best")["mean"] == 5


SEVERAL = {"metric": ["loss", "size"], "mode": ["min", "min"]}
PBT = {
    "scheduler": {"type": "pbt", "perturbation_interval": 1, "hyperparam_mutations": {"y": [1, 2]}}
}


@pytest.mark.parametrize(
    ("settings", "reason"),
    [
        ({"scope": "all", **SEVERAL}, "one objective"),
        ({"scope": "all", **PBT}, "present weights"),
        ({"patience": {"steps": 2}, **SEVERAL}, "one objective"),
        ({"patience": {"steps": 2}, **PBT}, "whole population"),
        ({"repeats": 3, **SEVERAL}, "one objective"),
        ({"repeats": 3, **PBT}, "changes a trial's config"),
        ({"repeats": {"min": 3, "max": 2}}, "no less than `min`"),
        ({"outcome_constraints": ["1 < 2"]}, "names no metric"),
        ({"outcome_constraints": ["{config/x} < 2"]}, "`constraints` is for parameters"),
        ({"patience": {}}, "`steps`, `trials` or both"),
    ],
)
def test_what_cannot_be_sound_is_refused_with_the_reason(lab, settings, reason):
    lab.write(trainable={"command": ["true"]}, **{**BASE, **settings})
    assert reason in lab.tunectl("check", "exp.json", expect=2).stderr
