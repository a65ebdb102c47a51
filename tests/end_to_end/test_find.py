"""Finding experiments, trials, the winner's command and a trial's output."""

import json
import subprocess

import pytest
from harness import TUNECTL, counter


@pytest.fixture
def grid(lab):
    script = lab.script("""
        config = tunectl.config()
        if config["rate"] == 3 and config["act"] == "tanh":
            sys.exit(1)
        score = float("nan") if config["rate"] == 2 else config["rate"] + len(config["act"]) / 10
        tunectl.report({"a": tunectl.seed(), "score": score})
        tunectl.report({"a": tunectl.seed()})
    """)
    config = {
        "rate": {"grid_search": [1, 2, 3]},
        "fixed": 5,
        "act": {"grid_search": ["elu", "tanh"]},
        "seed": 1,
    }
    lab.run(trainable=script, config=config, metric="score", mode="max", expect=1)
    return lab


def listed(lab, *flags):
    return [(t["config"]["rate"], t["config"]["act"]) for t in lab.read("trials", *flags)]


def test_trials_are_sorted_filtered_and_cut(grid):
    best_first = [(3, "elu"), (1, "tanh"), (1, "elu")]
    assert listed(grid, "--top", 3) == listed(grid, "--sort", "score")[:3] == best_first
    assert listed(grid, "--sort", "score:asc", "--top", 3) == best_first[::-1]
    assert listed(grid, "--sort", "rate:desc", "--where", '{act} == "elu"', "--top", 2) == [
        (3, "elu"),
        (2, "elu"),
    ]
    assert listed(grid, "--where", '{status} == "ERROR"') == [(3, "tanh")]
    assert listed(grid, "--where", "{score} > 1.35 && {config/rate} < 3") == [(1, "tanh")]
    chosen = ["--top", 1, "--columns", "score,rate,status"]
    assert grid.read("trials", *chosen) == [{"score": 3.3, "rate": 3, "status": "TERMINATED"}]
    csv = grid.tunectl("trials", grid.dir, *chosen, "--format", "csv").stdout
    assert csv.split() == ["score,rate,status", "3.3,3,TERMINATED"]

    for flags, words in [
        (["--sort", "rte"], 'did you mean "rate"'),
        (["--columns", "id,scor"], 'did you mean "score"'),
        (["--where", "{nothing} > 0"], '"nothing"'),
        (["--where", "{rate} >"], "where"),
        (["--sort", "seed"], "config/seed or trial/seed"),
    ]:
        assert words in grid.tunectl("trials", grid.dir, *flags, expect=2).stderr


def test_the_table_shows_what_varies_and_each_trial_has_its_seed(grid):
    header = grid.tunectl("trials", grid.dir).stdout.splitlines()[0].split()
    assert header[4:8] == ["rate", "act", "score", "a"]
    assert header[8:] == ["ended_by", "seed", "cpu_s", "peak_memory", "error"]
    for trial in grid.read("trials", "--where", "{iterations} > 0"):
        assert trial["seed"] == trial["last_result"]["a"]
    best = grid.read("best")
    assert best["seed"] == best["result"]["a"]
    assert json.loads(grid.tunectl("best", grid.dir, "--config").stdout) == best["config"]


@pytest.mark.parametrize("source", ["exp.json", "exp.yaml", "Python"])
def test_the_table_has_the_parameters_in_the_order_that_they_were_written(lab, tunectl, source):
    real = {"uniform": [0, 1]}
    config = {"z": real, "net": {"y": real, "b": real}, "a": real}
    if source == "Python":
        tunectl.tune(["true"], name="exp", config=config, quiet=True)
    else:
        settings = {"trainable": {"command": ["true"]}, "config": config}
        (lab.path / source).write_text(json.dumps(settings))
        lab.tunectl("run", source)
    header = lab.tunectl("trials", lab.dir).stdout.splitlines()[0].split()
    assert header[4:8] == ["z", "net/y", "net/b", "a"]


@pytest.mark.parametrize("arguments", [["{text}", "{tune.seed}"], []])
def test_the_best_command_can_be_pasted_in_any_folder(lab, arguments):
    (lab.path / "train.sh").write_text(
        'if [ $# = 0 ]; then cat "$TUNE_CONFIG"; echo "$TUNE_SEED"; else echo "$1" "$2"; fi\n'
        "echo loss=1\n"
    )
    trainable = {"command": ["sh", "train.sh", *arguments], "stdout_metrics": {"loss": "loss=(.)"}}
    lab.run(trainable=trainable, config={"text": "it's $HOME; ok"}, metric="loss", mode="min")
    line = subprocess.check_output([TUNECTL, "best", lab.dir, "--command"], cwd="/", text=True)
    printed = subprocess.check_output(line, shell=True, cwd="/", text=True)
    assert printed == lab.read("logs", 0)["stdout"]


def test_a_script_that_asks_for_its_config_gets_the_winners(lab):
    script = lab.script('tunectl.report({"loss": tunectl.config()["x"]}); print(tunectl.seed())')
    lab.run(
        trainable=script, config={"x": {"grid_search": [0.75, 0.25]}}, metric="loss", mode="min"
    )
    lab.use_package()
    printed = lab.spawn("sh", "-c", lab.tunectl("best", lab.dir, "--command").stdout).wait()
    assert "0.25" in printed and str(lab.read("best")["seed"]) in printed


def test_experiments_are_listed_newest_first(lab):
    assert "no folder results" in lab.tunectl("list", expect=2).stderr
    lab.run(**counter(steps=2, rate={"grid_search": [1, 4]}), metric="sum", mode="max")
    assert "tunectl debug" in lab.tunectl("best", lab.dir, "--command", expect=2).stderr
    (lab.path / "results" / "other").mkdir()
    (lab.path / "results" / "broken").mkdir()
    (lab.path / "results" / "broken" / "experiment.db").write_text("no record")
    lab.write("live", trainable=lab.script('mark("up"); hang()'))
    lab.spawn(TUNECTL, "run", "live.json").until(lambda: lab.has("up"))
    rows = lab.read("list", dir="results")
    assert [(row["name"], row["state"], row["best"]) for row in rows] == [
        ("live", "running", None),
        ("exp", "finished", 8),
        ("broken", "unreadable", None),
    ]
    assert rows[1]["trials"] == 2 and 0 <= rows[0]["age_s"] <= rows[1]["age_s"]
    header = lab.tunectl("list").stdout.split()[:6]
    assert header == ["name", "state", "trials", "metric", "best", "age"]


def test_logs_are_followed_from_before_a_trial_to_its_last_word(lab):
    script = lab.script("""
        mark("up")
        await_mark(f"go{tunectl.trial_id()}")
        print("first")
        await_mark("end")
        try:
            tunectl.report({"done": True})
        finally:
            print("last", file=sys.stderr)
    """)
    head = lab.start("--cpus", 1, trainable=script, num_samples=3)
    head.until(lambda: lab.has("up"))
    follower = lab.spawn(TUNECTL, "logs", lab.dir, 1, "--follow")
    for name in ("go0", "go1", "end"):
        lab.mark(name)
    lines = [line for line in follower.wait().splitlines() if not line.startswith("==>")]
    assert lines == ["first", "last"] and lab.status()["state"] == "running"


def test_python_finds_the_same(lab, tunectl):
    command = ["sh", "-c", 'echo "x is $0"; tunectl report "loss=$0"', "{x}"]
    config = {"x": tunectl.grid_search([2, 1, 3]), "a": tunectl.grid_search([0])}
    analysis = tunectl.tune(command, name="exp", config=config, metric="loss", mode="min")
    assert [trial.id for trial in analysis.trials(where="{x} < 3", sort="loss")] == [1, 0]
    assert vars(analysis.trials(top=1, columns=["x", "id"])[0]) == {"x": 1, "id": 1}
    assert list(analysis.logs(2, follow=True)) == ["x is 3\n"]
    with pytest.raises(ValueError, match="no trial 7"):
        list(analysis.logs(7))
    assert analysis.command().endswith("' 1")
    assert [(found["name"], found["best"]) for found in tunectl.experiments()] == [("exp", 1)]
    assert lab.tunectl("trials", lab.dir).stdout.split()[4:6] == ["x", "loss"]


def test_a_script_with_arguments_still_gets_the_winners_seed(lab):
    script = lab.script('tunectl.report({"loss": 1}); print("seed", tunectl.seed())')
    script["command"].append("{x}")
    lab.run(trainable=script, config={"x": 1}, metric="loss", mode="min")
    lab.use_package()
    printed = lab.spawn("sh", "-c", lab.tunectl("best", lab.dir, "--command").stdout).wait()
    assert f"seed {lab.read('best')['seed']}" in printed


def test_with_scope_all_each_listing_has_the_best_epochs_metrics(lab):
    script = """
        def train(config):
            for loss, size in [(3, 10), (1, 20), (2, 30)]:
                tunectl.report({"loss": loss, "size": size})

        analysis = tunectl.tune(train, name="exp", metric="loss", mode="min", scope="all")
        assert analysis.dataframe()[["loss", "size", "iterations"]].values.tolist() == [[1, 20, 3]]
    """
    lab.python(script).wait()
    (trial,) = lab.trials()
    assert (trial["best_result"]["size"], trial["last_result"]["size"]) == (20, 30)
    row = {"size": 20, "last_result/size": 30, "training_iteration": 3}
    assert lab.read("trials", "--where", "{size} < 25", "--columns", ",".join(row)) == [row]
    assert lab.tunectl("trials", lab.dir).stdout.splitlines()[1].split()[4:6] == ["1", "20"]
    assert "Python function" in lab.tunectl("best", lab.dir, "--command", expect=2).stderr


def test_the_table_tells_apart_what_a_program_does(lab):
    lab.run(
        trainable={"command": ["tunectl", "report", "y=1"]},
        config={"x": {"grid_search": [1, 1.0, None]}},
    )
    rows = lab.tunectl("trials", lab.dir).stdout.splitlines()[1:]
    assert [row.split()[4] for row in rows] == ["1", "1.0", "null"]
