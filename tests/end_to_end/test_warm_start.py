"""`warm_start`, from experiments and from CSV files."""

import shutil

import pytest
from harness import ROOT

BOWL = """
    if tunectl.trial_id() == int(os.environ.get("HANG_AT", -1)) and first_time("hung"):
        hang()
    tunectl.report({"loss": (tunectl.config()["x"] - 0.7) ** 2})
"""
OPTUNA = """\
,number,value,params_x,state
0,0,0.5,0.25,COMPLETE
1,1,0.1,0.75,COMPLETE
2,2,,0.5,FAIL
3,3,,0.1,RUNNING
"""


@pytest.fixture
def bowl(lab):
    return {
        "trainable": lab.script(BOWL),
        "config": {"x": {"uniform": [0, 1]}},
        "metric": "loss",
        "mode": "min",
        "seed": 1,
        "max_concurrent_trials": 1,
        "loggers": [],
    }


def xs(lab, **place):
    return [trial["config"]["x"] for trial in lab.read("trials", **place)]


def test_an_experiment_and_its_csv_guide_alike_and_may_then_go(lab, bowl):
    lab.write(**bowl, num_samples=8, searcher="random")
    lab.run("--set", "name=old")
    old = lab.path / "results" / "old"
    best = lab.read("best", dir=old)["config"]["x"]
    (lab.path / "old.csv").write_text(lab.tunectl("trials", old, "--format", "csv").stdout)
    bowl |= {"seed": 2, "num_samples": 10}
    said = lab.run("--set", "name=whole", **bowl, warm_start=["old.csv"]).stderr
    assert "warm start: took 8 trials from old.csv" in said

    lab.env["HANG_AT"] = "2"
    run = lab.start(**bowl, warm_start=["results/old"])
    run.until(lambda: lab.has("hung"))
    run.kill()
    shutil.rmtree(old)
    assert "warm start" not in lab.run().stderr
    assert len(xs(lab)) == 10 and xs(lab)[0] == pytest.approx(best)
    assert xs(lab) == xs(lab, dir=lab.path / "results" / "whole")


def test_it_may_join_later_and_outlasts_an_amendment(lab, bowl):
    lab.run(**bowl)
    (lab.path / "study.csv").write_text(OPTUNA)
    said = lab.run(**bowl, num_samples=2, warm_start=["study.csv"]).stderr
    assert "took 3 trials from study.csv, by its value; 1 of them failed; 1 unfinished" in said
    (lab.path / "study.csv").unlink()
    lab.run("--amend", "--set", "searcher=tpe", "--set", "num_samples=3")
    assert xs(lab)[1:] == [0.75, 0.25]


def test_a_source_may_have_another_metric_and_lack_a_parameter(lab, bowl):
    shutil.copytree(ROOT / "tests" / "data" / "format_1", lab.path / "old")
    bowl["config"]["rate"] = {"uniform": [0, 1]}
    lab.write(**bowl, warm_start=["old/stored/exp"])
    assert "no finished trial" in lab.run(expect=2).stderr
    lab.tunectl("run", "old/exp.json", "--storage", "old/stored", "--cpus", 2)
    said = lab.tunectl("check", "exp.json").stderr
    assert "took 4 trials from old/stored/exp, by its height" in said
    assert "says nothing about x" in said
    lab.run()
    best = lab.read("best", dir="old/stored/exp")["config"]["rate"]
    assert lab.trials()[0]["config"]["rate"] == pytest.approx(best)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (None, "no such file"),
        ("x,accuracy\n0.5,1\n", 'the metric "loss"'),
        ("y,loss\n0.5,1\n", "none of the parameters"),
        ("x,loss\n0.5,good\n", "line 2"),
        ("x,loss\n", "no finished trial"),
    ],
)
def test_a_useless_source_is_refused_before_anything_is_written(lab, bowl, text, cause):
    if text:
        (lab.path / "old.csv").write_text(text)
    assert cause in lab.run(**bowl, warm_start=["old.csv"], expect=2).stderr
    assert not lab.dir.exists()


def test_python_starts_a_run_and_an_advisor_warm(lab):
    (lab.path / "study.csv").write_text(OPTUNA)
    script = """
        settings = {"config": {"x": {"uniform": [0, 1]}}, "metric": "loss", "mode": "min"}
        settings["warm_start"] = [Path("study.csv")]
        assert tunectl.tune(lambda config: 0, **settings).best().config == {"x": 0.75}
        assert tunectl.Advisor(**settings).ask().config == {"x": 0.75}
        with tunectl.Advisor(name="stored", **settings) as advisor:
            advisor.tell(advisor.ask().trial, 0)
        Path("study.csv").unlink()
        assert tunectl.Advisor(name="stored", **settings).ask().config == {"x": 0.25}
    """
    lab.python(script).wait()


@pytest.mark.parametrize(
    ("text", "settings", "said"),
    [
        ("x,loss\n0.5,0\n0.5,9\n0.25,3\n0.25,4\n", {}, "took 4 trials"),
        ("x,loss,\n0.5,2,0\n0.25,1,1\n", {}, "took 2 trials"),
        ("x,last_result/loss,best_result/loss\n0.5,2,2\n0.25,3,1\n", {}, "took 2 trials"),
        (
            "trial_id,training_iteration,x,loss\n0,1,0.5,0\n0,2,0.5,3\n1,1,0.25,9\n1,2,0.25,2\n"
            "1,3,0.25,\n",
            {},
            "took 2 trials",
        ),
        (
            "x,loss,meets_constraints\n0.5,1,false\n0.25,2,true\n",
            {"outcome_constraints": ["{loss} < 9"]},
            "took 2 trials",
        ),
        ("x,loss,meets_constraints\n0.25,1,false\n0.5,2,true\n", {}, "took 2 trials"),
        ("x,loss\nabout 0.5,1\n0.25,2\n", {}, 'has x = "about 0.5", which `config` does not'),
    ],
    ids=["repeats", "unnamed", "scope", "steps", "constraints", "no_constraints", "text"],
)
def test_the_true_leader_of_a_source_is_tried_first_and_exactly(lab, bowl, text, settings, said):
    (lab.path / "old.csv").write_text(text)
    bowl["config"] = {"x": {"loguniform": [1e-4, 1]}}
    assert said in lab.run(**bowl, **settings, warm_start=["old.csv"]).stderr
    assert xs(lab) == [0.25]
