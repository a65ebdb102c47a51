"""YAML files, and other tuners' sweeps with the scripts that were written for them."""

import json
import shutil
import textwrap
from pathlib import Path

import pytest
from harness import ROOT, TUNECTL, examples_in
from services import tool


@pytest.fixture
def sweeps(lab):
    shutil.copytree(ROOT / "tests" / "data" / "import", lab.path, dirs_exist_ok=True)
    return lab


def import_and_run(lab, file, source, *flags):
    """Returns the imported text. `source` becomes train.py."""
    (lab.path / "train.py").write_text(textwrap.dedent(source))
    text = lab.tunectl("import", file, *flags).stdout
    (lab.path / "exp.yaml").write_text(text)
    lab.tunectl("run", "exp.yaml", "--cpus", 1)
    return text


def test_a_wandb_sweep_gives_its_arguments_and_ranks_by_the_best_epoch(sweeps):
    source = """
        import sys
        for loss in (3, 1, 2):
            import tunectl; tunectl.report({"val/loss": loss, "argv": sys.argv[1:]})
    """
    text = import_and_run(sweeps, "wandb.yaml", source)
    assert 'tunectl.report({"val/loss": ...})' in text
    assert "# Dropped:\n# - project\n" in text
    assert examples_in("import.md", "text")[0] in text
    trials = sweeps.trials()
    assert len(trials) == 3
    for trial in trials:
        lr, width = trial["config"]["optimizer.lr"], trial["config"]["width"]
        expected = [
            "--augment=True",
            "--layers=[10, 5]",
            f"--optimizer.lr={lr}",
            f"--width={width}",
        ]
        assert trial["last_result"]["argv"] == expected
    assert sweeps.read("best")["result"]["val/loss"] == 1


def test_a_katib_experiment_runs_its_script_unchanged(sweeps):
    source = """
        import sys
        assert sys.argv[2:] == ["0.10", '{"a": 1}']
        lr = float(sys.argv[1].removeprefix("--lr="))
        for epoch, accuracy in enumerate((lr, 0.5 - lr)):
            print(f"epoch {epoch}: Validation-accuracy = {accuracy + epoch / 10:.2f}")
            print(f"Train-accuracy=9 accuracy={epoch}")
    """
    import_and_run(sweeps, "katib.yaml", source)
    results = [(row["Validation-accuracy"], row["accuracy"]) for row in sweeps.results()]
    assert results == [(0.1, 0), (0.5, 1), (0.4, 0), (0.2, 1)]
    assert sweeps.read("best")["config"] == {"decay": "0.10", "lr": 0.1}


def test_an_nni_config_brings_its_search_space(sweeps):
    source = """
        import tunectl
        batch = tunectl.config()["batch"]
        assert repr(batch) in ("2.0", "5.0", "10.0")
        tunectl.report({"default": batch})
    """
    import_and_run(sweeps, "nni.yml", source)
    assert sweeps.statuses() == ["TERMINATED"] * 3
    settings = json.loads(sweeps.tunectl("import", "nni.yml", "--format", "json").stdout)
    assert settings["searcher"] == {"type": "tpe", "startup_trials": 2}
    assert (settings["mode"], settings["time_budget_s"]) == ("max", "100h")


@pytest.mark.services
def test_a_hydra_app_needs_one_line(sweeps):
    source = """
        import hydra

        @hydra.main(version_base=None, config_path=".", config_name="app")
        def main(config):
            import tunectl; tunectl.report({"value": config.model.lr, "kind": config.model.kind})
            return config.model.lr

        main()
    """
    # The sweeper's plugin need not be installed, as no trial sweeps.
    (sweeps.path / "app.yaml").write_text("model: {lr: 0, kind: a}\nhydra: {mode: MULTIRUN}")
    sweeps.env["PATH"] = f"{tool('hydra', '')}:{sweeps.env['PATH']}"
    import_and_run(sweeps, "hydra.yaml", source, "--program", "train.py")
    for trial in sweeps.trials():
        config, result = trial["config"], trial["last_result"]
        assert (result["value"], result["kind"]) == (config["model.lr"], config["model.kind"])
    assert len(list(sweeps.dir.glob("trials/*/hydra/.hydra"))) == 3


@pytest.mark.parametrize("file", ["wandb.yaml", "katib.yaml", "nni_space.json", "hydra.yaml"])
def test_run_and_check_say_to_import(sweeps, file):
    for command in ("run", "check"):
        assert f"tunectl import {file}" in sweeps.tunectl(command, file, expect=2).stderr
    assert not (sweeps.path / "results").exists()


def test_a_missing_program_is_left_to_fill_in(sweeps):
    done = sweeps.tunectl("import", "nni_space.json")
    assert "still needed: The file names no program" in done.stderr
    (sweeps.path / "exp.yaml").write_text(done.stdout)
    assert 'cannot run "YOUR_PROGRAM"' in sweeps.tunectl("check", "exp.yaml", expect=2).stderr


@pytest.mark.parametrize(
    ("form", "message"),
    [
        ("{distribution: gamma}", "bad.yaml:3: parameters/lr/distribution"),
        ("{distribution: log_uniform_values, min: 0, max: 1}", "cannot be kept: config/lr"),
    ],
)
def test_a_form_that_cannot_be_kept_prints_nothing(lab, form, message):
    (lab.path / "bad.yaml").write_text(f"method: random\nparameters:\n  lr: {form}\n")
    done = lab.tunectl("import", "bad.yaml", expect=2)
    assert message in done.stderr
    assert done.stdout == ""


def test_the_page_on_importing_works_as_written(sweeps):
    shutil.copy(sweeps.path / "wandb.yaml", sweeps.path / "sweep.yaml")
    commands = """
        tunectl import sweep.yaml > exp.yaml
        tunectl check exp.yaml
    """
    sweeps.env["PATH"] = f"{TUNECTL.removesuffix('/tunectl')}:{sweeps.env['PATH']}"
    assert "exp: 3 trials" in sweeps.spawn("sh", "-ec", commands).wait()


YAML = """\
trainable:
  command: [echo, "loss={lr}", "{features}"]
  stdout_metrics: {loss: 'loss=(\\S+)'}
metric: loss
mode: min
time_budget_s: 2h
config:
  lr: {loguniform: [1e-4, 1e-1]}
  features: {grid_search: [1, 1.0, 1e3]}
"""


def test_a_yaml_file_runs_resumes_and_keeps_each_spelling(lab):
    assert examples_in("experiment.md", "text")[0] == YAML
    (lab.path / "exp.yml").write_text(YAML)
    lab.tunectl("run", "exp.yml", "--cpus", 1)
    lab.tunectl("run", "exp.yml", "--cpus", 1, "--set", "num_samples=2")
    given = [lab.tunectl("logs", lab.dir, trial).stdout.split()[1] for trial in range(6)]
    assert given == ["1", "1.0", "1000"] * 2
    assert len(lab.trials()) == 6
    (lab.path / "exp.yml").write_text(YAML.replace("min", "least"))
    assert "exp.yml:5: mode: got" in lab.tunectl("check", "exp.yml", expect=2).stderr


def test_python_takes_a_yaml_file_and_has_a_helper_for_each_form(lab):
    (lab.path / "exp.yaml").write_text(YAML)
    source = """
        config = {
            "lr": tunectl.beta(2, 5, round=0.125),
            "features": tunectl.grid_search(tunectl.qrandint(1, 7, 3, from_low=True)),
            "a": tunectl.lognormal(0, 0.01, round=1.0),
            "b": tunectl.randn(9, 0.01, round=5),
            "c": tunectl.uniform(1, 2, round=5, clip=True),
            "d": tunectl.choice(["x", "y"], weights=[1e-9, 1]),
        }
        tunectl.tune("exp.yaml", config=config, searcher="random", num_samples=4, cpus=1)
    """
    lab.python(source).wait()
    configs = [trial["config"] for trial in lab.trials()]
    assert [config["features"] for config in configs] == [1, 4, 7] * 4
    assert {repr([config[key] for key in "abcd"]) for config in configs} == {"[1.0, 10, 1, 'y']"}
    assert all(config["lr"] % 0.125 == 0 for config in configs)
    assert Path(lab.tunectl("dashboard", lab.dir).stdout.strip()).name == "dashboard.html"


def test_trials_that_the_release_stored_keep_their_whole_numbers(lab):
    """It stored 1e3, and values from whole steps, as reals, and passed them on as whole."""
    shutil.copytree(ROOT / "tests" / "data" / "format_1_reals", lab.path, dirs_exist_ok=True)
    (lab.path / "stored").rename(lab.path / "results")
    (lab.path / "mended").touch()
    lab.run("--retry-failed")
    given = [trial["last_result"]["argv"] for trial in lab.trials()]
    assert given == [["1000", "16", "1"], ["1000", "16", "1.0"], ["1000", "16", "2"]]
    assert not list(lab.dir.glob("trials/*/params*.*.*"))
