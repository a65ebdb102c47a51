"""Which trial is the best, and how each ended."""

import json
import re

CURVES = """
    x = tunectl.config()["x"]
    for step in range(tunectl.iteration() + 1, 4):
        if x == 0 and step == 3 and first_time("crashed"):
            raise RuntimeError("out of memory")
        tunectl.report({"loss": x + step, "size": -x, "done": step == 3},
                       save=lambda d: (d / "w").write_bytes(bytes(1000)))
"""


def run_curves(lab, xs, expect=0, **settings):
    settings = {"metric": "loss", "mode": "min", "config": {"x": {"grid_search": xs}}, **settings}
    return lab.run("--cpus", 1, expect=expect, trainable=lab.script(CURVES), **settings)


def winners(lab):
    """The best trial, as each view names it."""
    page = lab.path / "page.html"
    lab.tunectl("dashboard", lab.dir, "--out", page)
    data = json.loads(re.search(r'id="data"[^>]*>(.*?)</script>', page.read_text(), re.S)[1])
    return {
        lab.read("best")["id"],
        lab.read("best", "--scope", "all")["id"],
        lab.status()["best"]["id"],
        data["best"]["id"],
        data["rows"][0]["id"],
    }


def test_a_crashed_trial_does_not_win_and_the_budget_spares_the_winner_and_the_retry(lab):
    done = run_curves(lab, [2, 0, 1, 3], expect=1, checkpoint={"every": 1, "disk_budget": 1})
    assert re.search(r"^trial +status.*ended_by\n2 +TERMINATED", done.stderr, re.M)
    assert winners(lab) == {2}
    assert lab.read("best", "--any-trial")["id"] == 1
    assert [t["ended_by"] for t in lab.trials()] == ["finished", "error", "finished", "finished"]
    assert [bool(t["checkpoint"]) for t in lab.trials()] == [False, True, True, False]
    lab.run("--retry-failed")
    assert lab.results(1)[-1]["iterations_since_restore"] == 1
    assert winners(lab) == {1}


def test_a_trial_that_the_scheduler_cut_does_not_win(lab):
    run_curves(lab, [1, 2, 2.5], scheduler={"type": "asha", "max_t": 2})
    assert [t["ended_by"] for t in lab.trials()] == ["bound", "scheduler", "scheduler"]
    assert "scheduler" in lab.tunectl("trials", lab.dir).stdout
    assert winners(lab) == {0}
    assert lab.read("best", "--metric", "size", "--mode", "min")["id"] == 0


def test_with_nothing_else_a_failed_trial_is_shown_and_that_is_said(lab):
    assert "failed or was cut early" in run_curves(lab, [0], expect=1).stderr
    assert lab.read("best")["fallback"] and lab.status()["best"]["fallback"]
    assert "failed or was cut early" in lab.tunectl("status", lab.dir).stdout


def test_the_front_leaves_out_failed_trials_and_keeps_its_checkpoints(lab):
    objectives = {"metric": ["loss", "size"], "mode": ["min", "min"]}
    run_curves(lab, [0, 1, 2, 3], expect=1, checkpoint={"disk_budget": 1}, **objectives)
    front = lab.read("best")
    assert [best["id"] for best in front] == [1, 2, 3]
    assert all(best["checkpoint"] for best in front)


def test_unfinished_trials_and_those_that_the_user_stopped_may_win(lab):
    trainable = lab.script("""
        tunectl.report({"loss": -tunectl.trial_id()})
        tunectl.trial_id() == 0 or hang()
    """)
    head = lab.start("--cpus", 1, trainable=trainable, num_samples=2, metric="loss", mode="min")
    head.until(lambda: lab.status().get("results") == 2)
    assert (lab.read("best")["id"], lab.trials()[1]["ended_by"]) == (1, None)
    lab.tunectl("stop", lab.dir, 1)
    head.wait()
    assert (lab.read("best")["id"], lab.trials()[1]["ended_by"]) == (1, "user")


def test_a_metric_that_is_only_ever_null_is_named_as_such(lab):
    trainable = lab.script("tunectl.report({'loss': None})")
    lab.run(trainable=trainable, metric="loss", mode="min", expect=1)
    assert '"loss" only as null' in lab.trials()[0]["error"]
