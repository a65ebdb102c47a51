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
        data["rows"][0]["id"],
        int(re.search(r"^trial +status.*\n(\d+)", output, re.M)[1]),
    }


def test_the_best_epoch_wins_on_a_cluster_and_across_a_kill(lab):
    settings = json.loads('{"scope": "all", "patience": {"steps": 4, "trials": 20}}')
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
    assert re.search(r"^1 +TERMINATED +7 +2 +-1 ", lab.tunectl("trials", lab.dir).stdout, re.M)
    assert lab.read("best", "--scope", "last")["id"] == 0
    assert lab.read("best", "--mode", "max")["result"]["loss"] == 7
    assert "scope" in lab.run("--set", "scope=last", expect=2).stderr


SEVERAL = {"metric": ["loss", "size"], "mode": ["min", "min"]}
PBT = {"scheduler": {"type": "pbt", "hyperparam_mutations": {"y": [1, 2]}}}


@pytest.mark.parametrize(
    ("settings", "reason"),
    [
        ({"scope": "all", **SEVERAL}, "one objective"),
        ({"scope": "all", **PBT}, "present weights"),
        ({"patience": {"steps": 2}, **SEVERAL}, "one objective"),
        ({"patience": {"steps": 2}, **PBT}, "whole population"),
        ({"patience": {}}, "`steps`, `trials` or both"),
    ],
)
def test_what_cannot_be_sound_is_refused_with_the_reason(lab, settings, reason):
    lab.write(trainable={"command": ["true"]}, **{**BASE, **settings})
    assert reason in lab.tunectl("check", "exp.json", expect=2).stderr
