"""Settings that would do nothing are named, and one failure stays one failure."""

import json
import sys

import pytest

STEPS = """
    for step in range(1, 5):
        tunectl.report({"loss": 1 / step, "val": {"acc": step}},
                       save=lambda d: (d / "w").write_text("w"))
"""
RANKED = {"metric": "loss", "mode": "min"}
ASHA = {"type": "asha", "time_attr": "epoch"}
MUTATIONS = {"perturbation_interval": 2, "hyperparam_mutations": {"lr": {"uniform": [0, 1]}}}


@pytest.mark.parametrize(
    ("settings", "named"),
    [
        ({"scheduler": ASHA}, 'scheduler/time_attr names "epoch"'),
        ({"scheduler": {**ASHA, "type": "hyperband", "max_t": 9}}, "time_attr"),
        ({"scheduler": {**ASHA, "type": "median"}}, "time_attr"),
        ({"scheduler": {**ASHA, "type": "pbt", **MUTATIONS}}, "time_attr"),
        ({"scheduler": {"type": "resource_changing", "base": ASHA}}, "scheduler/base/time_attr"),
        ({"checkpoint": {"score": "val_acc", "order": "max"}}, 'did you mean "val/acc"'),
        ({"progress": {"metrics": ["loss", "speed"]}}, 'progress/metrics names "speed"'),
        ({"progress": {"metrics": {"speed": "label"}}}, 'progress/metrics names "speed"'),
        ({"stop": {"loss": 0.1}}, '{"below": 0.1}'),
    ],
)
def test_a_setting_that_the_reports_defeat_is_named_even_when_quiet(lab, settings, named):
    done = lab.run("--quiet", trainable=lab.script(STEPS), num_samples=2, **RANKED, **settings)
    assert done.stderr.count(named) == 1
    assert any(named in event["message"] for event in lab.read("events"))


def test_a_metric_named_like_a_field_is_kept_under_another_name(lab):
    trainable = lab.script("tunectl.report({'date': 'mine', 'config': 1, 'sequence': 7})")
    assert "reported_sequence" in lab.run("--quiet", trainable=trainable).stderr
    [result] = lab.results()
    assert (result["sequence"], result["config"]) == (1, {})
    assert [result[f"reported_{key}"] for key in ("date", "config", "sequence")] == ["mine", 1, 7]
    assert json.loads((lab.trial_dir(0) / "result.json").read_text()) == result


def test_check_refuses_a_resize_that_could_never_be_made(lab):
    resources = {"bundles": [{"cpu": 1}, {"cpu": 1}]}
    lab.write(trainable=lab.script(STEPS), resources=resources, scheduler="resource_changing")
    assert "add_bundles" in lab.tunectl("check", "exp.json", expect=2).stderr


@pytest.mark.parametrize("first_line", ["", "import tunectl; tunectl.config()"])
def test_an_import_error_spends_few_trials_and_is_shown(lab, first_line):
    script = lab.path / "broken.py"
    script.write_text(f"{first_line}\nimport absent_module")
    trainable = {"command": [sys.executable, script.name]}
    done = lab.run("--quiet", trainable=trainable, num_samples=30, expect=1)
    assert "max_failed_trials" in done.stderr
    assert 12 <= len(lab.trials()) <= 14 and set(lab.statuses()) == {"ERROR"}
    assert lab.status()["state"] == "failed"
    assert "No module named 'absent_module'" in lab.status()["reason"]
    assert "No module named 'absent_module'" in lab.tunectl("trials", lab.dir).stdout
    script.write_text("")
    lab.run("--retry-failed")
    assert lab.statuses() == ["TERMINATED"] * 30


def test_max_failed_trials_is_the_way_to_go_on(lab):
    failure = {"max_failed_trials": 100}
    lab.run(trainable={"command": ["false"]}, num_samples=30, failure=failure, expect=1)
    assert lab.statuses() == ["ERROR"] * 30


def test_failures_of_different_kinds_do_not_end_the_run(lab):
    trainable = {"command": ["sh", "-c", "exit $0", "{status}"]}
    config = {"status": {"grid_search": [1, 2]}}
    lab.run(trainable=trainable, config=config, num_samples=10, expect=1)
    assert lab.statuses() == ["ERROR"] * 20


def test_a_grid_whose_first_cells_all_fail_runs_each_cell_once(lab):
    trainable = {"command": ["test", "{a}", "-ge", "30"]}
    lab.run(trainable=trainable, config={"a": {"grid_search": list(range(40))}}, expect=1)
    assert sorted(trial["config"]["a"] for trial in lab.trials()) == list(range(40))


def test_a_grid_that_stopped_early_goes_on_with_the_cells_that_are_left(lab):
    trainable = {"command": ["test", "-e", "mended"]}
    lab.run(trainable=trainable, config={"a": {"grid_search": list(range(40))}}, expect=1)
    assert 39 in [trial["config"]["a"] for trial in lab.trials()] and len(lab.trials()) < 20
    lab.mark("mended")
    lab.run("--retry-failed")
    assert sorted(trial["config"]["a"] for trial in lab.trials()) == list(range(40))


def test_a_trial_that_still_runs_may_yet_show_that_the_program_works(lab):
    """The last cell is the first of the distant ones."""
    trainable = {"command": ["sh", "-c", "[ $0 = 29 ] && until [ -e go ]; do sleep 0.01; done"]}
    trainable["command"].append("{x}")
    head = lab.start(trainable=trainable, config={"x": {"grid_search": list(range(30))}})
    head.until(lambda: lab.status().get("trials", {}).get("ERROR", 0) >= 11)
    lab.mark("go")
    head.wait(1)
    assert len(lab.trials()) == 30


def test_a_metric_named_like_a_field_or_missing_at_the_end_is_shown_by_its_own_value(lab):
    trainable = lab.script("tunectl.report({'pid': 0.125}); tunectl.report({'other': 1})")
    assert "0.125 at iteration 1" in lab.run(trainable=trainable, metric="pid", mode="min").stdout
    assert "0.125" in lab.tunectl("trials", lab.dir).stdout


def test_a_budget_that_cannot_be_met_is_named_once(lab):
    checkpoint = {"every": 1, "disk_budget": 0}
    done = lab.run("--quiet", trainable=lab.script(STEPS), checkpoint=checkpoint, num_samples=2)
    assert done.stderr.count("over the disk_budget") == 1


def test_a_mutation_that_is_probably_misspelt_is_named(lab):
    scheduler = {"type": "pbt", **MUTATIONS}
    lab.write(trainable=lab.script(STEPS), config={"lrr": 1}, scheduler=scheduler, **RANKED)
    assert 'did you mean "lrr"' in lab.tunectl("check", "exp.json").stderr


@pytest.mark.parametrize(
    ("constraint", "status"),
    [
        ("0.2 < {a} < 0.4", 2),
        ("1 > 0 && (0.2 <= {a} * 2 <= 0.4)", 2),
        ("{a} == {a} == 1", 2),
        ("0.2 <= {a} && {a} <= 0.4", 0),
        ("({a} < 0.5) != ({a} > 0.7) ? {a} < 0.9 : max({a} > 1, {a} < 0)", 0),
    ],
)
def test_a_chained_comparison_is_refused(lab, constraint, status):
    config = {"a": {"uniform": [0, 1]}}
    lab.write(trainable={"command": ["true"]}, config=config, constraints=[constraint])
    assert ("chains" in lab.tunectl("check", "exp.json", expect=status).stderr) == bool(status)
