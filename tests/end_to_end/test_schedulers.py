"""The schedulers, with real processes."""

import csv
import io
import shutil

import pytest
from harness import PLUGIN, ROOT, counter

RANKED = {"metric": "sum", "mode": "max", "seed": 3}
PBT = {
    "type": "pbt",
    "perturbation_interval": 1,
    "hyperparam_mutations": {"rate": {"uniform": [0, 1]}},
}


def iterations(lab):
    return [trial["iterations"] for trial in lab.trials()]


def run_rates(lab, rates, steps, scheduler, cpus=1, **settings):
    """One Counter for each rate, in order."""
    lab.run(
        "--cpus",
        cpus,
        **counter(rate={"grid_search": rates}),
        **RANKED,
        scheduler=scheduler,
        stop={"training_iteration": steps},
        **settings,
    )


@pytest.mark.parametrize("synch", [False, True])
def test_each_exploit_takes_the_donors_weights_and_step(lab, synch):
    # Ranked by the time of a step, which is noise, no trial stays ahead.
    lab.run(
        **counter(),
        metric="time_this_iter_s",
        mode="min",
        num_samples=8,
        scheduler={**PBT, "quantile_fraction": 0.5, "synch": synch},
        stop={"training_iteration": 20},
        checkpoint={"keep": 1},
    )
    assert len(lab.read("lineage")) > 20
    for trial in lab.trials():
        ancestry = lab.read("lineage", "--trial", trial["id"])
        rate_from = {exploit["donor_iteration"]: exploit["config"]["rate"] for exploit in ancestry}
        rate = (ancestry[0]["donor_config"] if ancestry else trial["config"])["rate"]
        rates = [rate := rate_from.get(step, rate) for step in range(20)]
        assert trial["last_result"]["sum"] == pytest.approx(sum(rates), rel=1e-12)
        assert trial["last_result"]["step"] == 20
        assert len(lab.checkpoints(trial["id"])) == 1


def test_formulas_follow_mutations(lab):
    lab.run(
        **counter(twice={"expr": "2 * {rate}"}),
        **RANKED,
        num_samples=4,
        scheduler={**PBT, "synch": True, "resample_probability": 1},
        stop={"training_iteration": 12},
    )
    configs = [exploit["config"] for exploit in lab.read("lineage")]
    assert len(configs) == 11
    assert all(config["twice"] == pytest.approx(2 * config["rate"]) for config in configs)


def test_the_toy_problem_needs_a_population_and_its_winner_replays(lab):
    shutil.copytree(
        ROOT / "examples" / "pbt_toy",
        lab.path,
        dirs_exist_ok=True,
        ignore=shutil.ignore_patterns("results"),
    )

    def best_score(name, file, *flags):
        lab.tunectl("run", file, "--cpus", 2, *flags)
        return lab.read("best", dir=lab.path / "results" / name)["result"]["score"]

    alone = ["name=alone", "scheduler=fifo", 'config={"a": 0, "b": 0}']
    assert best_score(
        "alone", "pbt.json", *(f"--set={change}" for change in alone)
    ) == pytest.approx(0.39)
    together = best_score("pbt", "pbt.json")
    assert together > 1.19
    (lab.path / "policy.txt").write_text(lab.tunectl("lineage", "results/pbt", "--policy").stdout)
    assert best_score("replay", "replay.json") == together


def test_lineage_is_shown_in_each_format(lab):
    scheduler = {**PBT, "synch": True, "resample_probability": 0, "perturbation_factors": [1.5]}
    run_rates(lab, [0.25, 0.5], 2, scheduler)
    assert lab.tunectl("lineage", lab.dir).stdout.splitlines()[1].split() == [
        "0",
        "1",
        "1",
        "1",
        "rate",
        "0.5",
        "->",
        "0.75",
    ]
    (row,) = csv.DictReader(io.StringIO(lab.tunectl("lineage", lab.dir, "--format", "csv").stdout))
    assert (row["donor_id"], row["donor_config/rate"], row["config/rate"]) == ("1", "0.5", "0.75")
    assert lab.read("lineage", "--trial", 1) == []
    assert "no trial 9" in lab.tunectl("lineage", lab.dir, "--trial", 9, expect=2).stderr


def test_a_missing_policy_file_is_refused(lab):
    done = lab.run(
        **counter(), scheduler={"type": "pbt_replay", "policy_file": "gone.txt"}, expect=2
    )
    assert "policy_file" in done.stderr and "gone.txt" in done.stderr


def test_pb2_moves_the_population_to_better_values(lab):
    scheduler = {
        "type": "pb2",
        "perturbation_interval": 1,
        "synch": True,
        "hyperparam_bounds": {"rate": [0, 1]},
    }
    run_rates(lab, [0.1, 0.2, 0.3, 0.4], 12, scheduler, cpus=2)
    assert 0.9 < lab.read("best")["config"]["rate"] < 1


def test_hyperband_runs_a_whole_cycle_and_repeats_no_step(lab):
    run_rates(lab, list(range(1, 18)), 9, "hyperband", cpus=2)
    assert iterations(lab) == [9] * 3 + [3] * 4 + [9] + [1] * 6 + [3, 3, 9]
    assert lab.read("best")["result"]["sum"] == 17 * 9


def test_the_median_rule_stops_trials_below_their_peers(lab):
    run_rates(lab, [4, 5, 6, 1, 7], 6, {"type": "median", "grace_period": 2})
    assert iterations(lab) == [6, 6, 6, 2, 6]


def test_asha_promotes_paused_trials(lab):
    run_rates(
        lab, list(range(9, 0, -1)), 9, {"type": "asha", "reduction_factor": 3, "promote": True}
    )
    assert iterations(lab) == [9, 3, 3] + [1] * 6
    assert lab.read("best")["result"]["sum"] == 81


def test_the_survivor_of_asha_restarts_with_more_cpus(lab):
    # The first trial sets the bar, and goes on only once the others have fallen at it.
    trainable = lab.script(
        """
        first = tunectl.trial_id() == 0
        if not first:
            await_mark("bar")
        for step in range(tunectl.iteration() + 1, 4):
            if step == 2:
                mark("bar")
                await_mark("alone")
            seen = {"cpus": tunectl.resources()["cpu"], "threads": os.environ["OMP_NUM_THREADS"]}
            tunectl.report({"sum": int(first), **seen}, save=lambda folder: (folder / "x").touch())
        """
    )
    lab.env.pop("OMP_NUM_THREADS", None)
    head = lab.start(
        "--cpus",
        4,
        trainable=trainable,
        **RANKED,
        num_samples=4,
        scheduler={"type": "resource_changing", "base": "asha"},
    )
    head.until(lambda: lab.has("bar") and lab.statuses().count("TERMINATED") == 3)
    lab.mark("alone")
    head.wait()
    assert [(row["cpus"], row["threads"]) for row in lab.results(0)] == [
        (1, "1"),
        (1, "1"),
        (4, "4"),
    ]


@pytest.mark.parametrize("scheduler", [{"type": "asha", "promote": True}, "resource_changing"])
def test_a_trial_that_cannot_save_gets_an_error_and_no_silent_restart(lab, scheduler):
    settings = {**RANKED, "scheduler": scheduler, "stop": {"training_iteration": 4}}
    done = lab.run(trainable={"plugin": PLUGIN, "name": "Forgetful"}, **settings, expect=2)
    assert "cannot save" in done.stderr

    lab.run(
        trainable=lab.script('for _ in range(4): tunectl.report({"sum": 1})'), **settings, expect=1
    )
    (trial,) = lab.trials()
    assert "saved no checkpoint" in trial["error"] and trial["attempts"] == 1


def test_resource_changing_may_restart_a_trial_that_cannot_save(lab):
    lab.run(
        trainable={"plugin": PLUGIN, "name": "Forgetful"},
        scheduler={"type": "resource_changing", "allow_restart": True},
        stop={"training_iteration": 3},
    )
    assert lab.trials()[0]["attempts"] == 2
    assert [row["training_iteration"] for row in lab.results()] == [1, 2, 3]


@pytest.mark.parametrize("kind", ["pbt", "pb2"])
def test_mutations_follow_paths_and_keep_to_a_conditional_space(lab, kind):
    adam = {"kind": "adam", "lr": {"uniform": [0, 1]}}
    sgd = {"kind": "sgd", "lr": {"uniform": [2, 3]}, "momentum": {"uniform": [0, 1]}}
    ranges = {"opt/lr": {"uniform": [0, 3]}, "opt/absent": {"uniform": [0, 1]}}
    scheduler = {"type": kind, "perturbation_interval": 1, "synch": True}
    if kind == "pbt":
        scheduler["hyperparam_mutations"] = {**ranges, "opt/kind": ["adam", "sgd"]}
    else:
        scheduler["hyperparam_bounds"] = ranges
    done = lab.run(
        **counter(rate={"uniform": [0, 1]}, opt={"choice": [adam, sgd]}),
        metric="sum",
        mode="max",
        seed=1,
        num_samples=4,
        stop={"training_iteration": 10},
        scheduler=scheduler,
    )
    assert '"opt/absent", but no config' in done.stderr
    copies = lab.read("lineage")
    for copy in copies:
        assert copy["config"].keys() == {"rate", "opt"}
        opt = copy["config"]["opt"]
        option = adam if opt["kind"] == "adam" else sgd
        low, high = option["lr"]["uniform"]
        assert opt.keys() == option.keys() and low <= opt["lr"] < high
    changed = "kind" if kind == "pbt" else "lr"
    assert any(c["config"]["opt"][changed] != c["donor_config"]["opt"][changed] for c in copies)
