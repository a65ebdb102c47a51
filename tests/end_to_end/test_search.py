"""Searchers, formulas and several objectives, with real trials."""

import json

import pytest
from harness import PLUGIN, counter, examples_in

LEARNERS = ["auto", "tpe", "gp", "cmaes", "nsga2"]
SQUARE = {
    "trainable": {"plugin": PLUGIN, "name": "Square"},
    "config": {"x": {"uniform": [-1, 3]}},
    "metric": "y",
    "mode": "min",
    "seed": 1,
}
TRADE_OFF = """
    config = tunectl.config()
    width, waste = config["width"], config["waste"]
    tunectl.report({"error": 1 / width + waste, "size": width + waste})
"""


def configs(lab, **where):
    return [trial["config"] for trial in lab.read("trials", **where)]


@pytest.mark.parametrize("searcher", ["auto", "tpe"])
def test_twelve_configs_run_once_each_and_then_the_space_is_exhausted(lab, searcher):
    space = counter(rate={"randint": [0, 4]}, kind={"choice": ["a", "b", "c"]}, steps=1)
    done = lab.run(
        "--cpus", 8, **space, metric="sum", mode="max", searcher=searcher, num_samples=50
    )
    assert "space exhausted" in done.stderr
    assert sorted((c["rate"], c["kind"]) for c in configs(lab)) == [
        (r, k) for r in range(4) for k in "abc"
    ]


@pytest.mark.parametrize("searcher", ["sobol", *LEARNERS])
def test_thirty_short_trials_pass_beside_a_long_one(lab, searcher):
    trainable = {
        "command": [
            "sh",
            "-c",
            "while [ {tune.trial_id} = 0 ] && [ ! -e go ]; do sleep 0.05; done; echo y={x}",
        ]
    }
    trainable["stdout_metrics"] = {"y": "y=(.+)"}
    head = lab.start(
        "--cpus", 4, **{**SQUARE, "trainable": trainable}, searcher=searcher, num_samples=31
    )
    head.until(lambda: lab.status().get("trials", {}).get("TERMINATED") == 30)
    lab.mark("go")
    head.wait()
    assert len({c["x"] for c in configs(lab)}) == 31


@pytest.mark.parametrize("searcher", LEARNERS)
def test_an_extended_run_tries_what_an_unbroken_one_does(lab, searcher):
    lab.run("--cpus", 1, "--storage", "whole", **SQUARE, searcher=searcher, num_samples=24)
    lab.run("--cpus", 1, "--set", "num_samples=19")
    lab.run("--cpus", 1)
    assert configs(lab) == configs(lab, dir="whole/exp")


def test_the_default_searcher_closes_in_on_the_optimum(lab):
    lab.run("--cpus", 1, **SQUARE, num_samples=20)
    assert lab.read("best")["result"]["y"] < 1e-5


def test_failures_are_learned_and_a_constraint_prevents_them(lab):
    script = "[ {batch} -le 128 ] && echo y=$(({batch} * 10 - {other}))"
    settings = {
        "trainable": {"command": ["sh", "-c", script], "stdout_metrics": {"y": "y=(.+)"}},
        "config": {"batch": {"randint": [1, 257]}, "other": {"randint": [0, 100]}},
        **{"metric": "y", "mode": "max", "seed": 1, "num_samples": 60},
    }
    lab.run("--cpus", 1, **settings, expect=1)
    assert lab.statuses()[30:].count("ERROR") < 12  # Random search would have 15.
    lab.run("--storage", "declared", **settings, constraints=["{batch} <= 128"])
    assert max(c["batch"] for c in configs(lab, dir="declared/exp")) <= 128


def test_a_constrained_grid_runs_the_cells_that_are_left_and_keeps_its_constraints(lab):
    grid = {"batch": {"grid_search": [16, 64]}, "length": {"grid_search": [64, 256]}}
    space = counter(**grid, tokens={"expr": "{batch} * {length}"}, steps=1)
    lab.run(**space, constraints=["{batch} * {length} <= 4096"])
    assert [c["tokens"] for c in configs(lab)] == [1024, 4096, 4096]
    assert "constraints" in lab.run(**space, constraints=["{tokens} <= 1024"], expect=2).stderr


def test_mutations_keep_to_constraints_and_formulas_follow_them(lab):
    lab.run(
        **counter(twice={"expr": "2 * {rate}"}),
        **{"metric": "sum", "mode": "max", "seed": 1, "num_samples": 4},
        constraints=["{rate} <= 5"],
        stop={"training_iteration": 12},
        scheduler={
            "type": "pbt",
            "perturbation_interval": 1,
            "hyperparam_mutations": {"rate": {"uniform": [1, 10]}},
        },
    )
    seen = {(result["config"]["rate"], result["config"]["twice"]) for result in lab.results()}
    assert len(seen) > 4
    assert all(rate <= 5 and twice == pytest.approx(2 * rate) for rate, twice in seen)


def test_the_documented_option_sets_how_many_configs_are_evenly_spread(lab):
    example = json.loads(examples_in("searchers.md", "json")[0])
    lab.run("--cpus", 1, **SQUARE, num_samples=5, searcher="gp", storage="default")
    default = configs(lab, dir=lab.path / "default" / "exp")
    lab.run("--cpus", 1, **SQUARE, num_samples=5, **example)
    assert configs(lab)[:4] == default[:4] and configs(lab)[4] != default[4]


def test_best_gives_the_pareto_front_of_the_documented_example(lab):
    example = json.loads(examples_in("searchers.md", "json")[1])
    done = lab.run(**{**example, "trainable": lab.script(TRADE_OFF)})
    assert "Pareto front" in done.stdout
    front = lab.read("best")
    assert [(best["config"]["width"], best["config"]["waste"]) for best in front] == [
        (4, 0),
        (2, 0),
        (1, 0),
    ]
    assert lab.read("best", "--metric", "size")["id"] == front[-1]["id"]
    assert len(lab.tunectl("best", lab.dir, "--format", "csv").stdout.splitlines()) == 4
    assert "--metric" in lab.tunectl("best", lab.dir, "--mode", "max", expect=2).stderr


def test_an_objective_that_is_never_reported_is_named(lab):
    lab.run(**{**SQUARE, "metric": ["y", "sise"], "mode": ["min", "min"]})
    assert 'no valid result for "sise"' in lab.tunectl("best", lab.dir, expect=1).stderr


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"constraints": ["x < 1"]}, 'constraints/0: "x < 1" has the unknown word "x"'),
        ({"constraints": ["{x} > 3"]}, "no config meets them"),
        ({"constraints": "{x} > 0"}, "expected a list"),
        ({"config": {"a": {"expr": "{b}"}}}, "which `config` lacks"),
        ({"metric": ["y", "z"]}, "one mode for each metric"),
        (
            {"metric": ["y", "z"], "mode": ["min", "max"], "searcher": "cmaes"},
            "cmaes takes one objective",
        ),
        ({"metric": None, "mode": None, "searcher": "tpe"}, "needs a `metric`"),
    ],
)
def test_what_cannot_be_searched_is_refused_at_load(lab, change, message):
    assert message in lab.run(**{**SQUARE, **change}, expect=2).stderr
    assert not lab.dir.exists()


def pairs(lab):
    return " ".join(f"{config['a']}{config['b']}" for config in configs(lab))


def test_a_point_that_a_rerun_adds_runs_once_even_if_no_sample_is_left(lab):
    lab.run(**SQUARE, num_samples=3)
    for _ in range(2):
        lab.run(**SQUARE, num_samples=3, points_to_evaluate=[{"x": 0.125}])
        assert configs(lab)[3:] == [{"x": 0.125}]


def test_a_grid_runs_its_points_first_and_each_cell_once_across_kills(lab):
    trainable = lab.script("""
        trial = sys.argv[1]
        if trial in "13" and first_time("reached" + trial):
            hang()
        tunectl.report({"loss": 0})
    """)
    trainable["command"].append("{tune.trial_id}")
    grid = {"a": {"grid_search": [0, 1, 2]}, "b": {"grid_search": [0, 1]}}
    settings = {"trainable": trainable, "config": grid, "max_pending_trials": 1}
    points = [{"a": 1, "b": 0}]
    for trial in (1, 3):
        head = lab.start("--cpus", 1, **settings, points_to_evaluate=points)
        head.until(lambda name=f"reached{trial}": lab.has(name))
        head.kill()
        points = [{"a": 2, "b": 1}, {"a": 0, "b": 0}]
    lab.run("--cpus", 1)
    order = pairs(lab).split()
    assert order[:2] == ["10", "00"] and order.index("21") < order.index("11")
    assert sorted(order) == ["00", "01", "10", "11", "20", "21"]


def test_a_point_outside_its_range_runs_with_a_warning(lab):
    done = lab.run("--quiet", **SQUARE, points_to_evaluate=[{"x": 7}])
    assert "x = 7 is outside its range" in done.stderr
    assert configs(lab) == [{"x": 7}]
