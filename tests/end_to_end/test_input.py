"""What an experiment file may look like, and how a bad one is refused."""

import json
import re

import pytest
from harness import PLUGIN

LENIENT = """// A comment
{"trainable": {"command": ["true", "http://a/*b*/",]}, /* é 😀 */\r
 "metric": "loss", "mode": "MIN", "scheduler": "ASHA", "num_samples": "3",\r
 "config": {"lr": {"loguniform": ["1e-3", 1]}, "note": "😀",},
}"""


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16-le", "utf-16-be"])
def test_files_are_accepted_as_people_type_them(lab, encoding):
    mark = "\ufeff" if "16" in encoding else ""
    (lab.path / "exp.json").write_bytes((mark + LENIENT).encode(encoding))
    shown = lab.tunectl("check", "exp.json").stdout
    for text in ("3 trials", "0.001", "😀", "'http://a/*b*/'", "asha"):
        assert text in shown
    assert not lab.has("results")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ('"num_sample": 3', 'num_sample: unknown key (did you mean "num_samples"?)'),
        ('"seed": 1, "seed": 2', "seed: the key is repeated"),
        ('"num_samples": 0', "got 0, expected"),
        ('"metric": "loss"', "`mode`"),
        ('"config": {"lr": {"loguniform": [0, 1]}}', "config/lr/loguniform"),
        ('"config": {"lr": {"uniform": [2, 1]}}', "config/lr/uniform"),
        ('"config": {"lr": {"unifrom": [0, 1]}}', '{"uniform":[0,1]}'),
        ('"config": {"lr": {"min": 0, "max": 1.0}}', '{"uniform":[0,1.0]}'),
        ('"env": {"A": "{rl}"}, "config": {"lr": 1}', '`config` has no "rl"'),
        ('"scheduler": "ahsa"', 'did you mean "asha"'),
        ('"scheduler": "asha"', "needs a `metric`"),
        ('"metric": "time_since_restore", "mode": "min"', "does not set back"),
        (
            '"metric": "a", "mode": "min", '
            '"scheduler": {"type": "asha", "time_attr": "iterations_since_restore"}',
            "does not set back",
        ),
        ('"stop": {"loss": "low"}', 'stop/loss: got "low"'),
        ('"resources": {"cpu": -1}', "resources/cpu"),
        ('"files": {"data": "none.csv"}', "does not exist"),
        ('"checkpoint": {"score": "acc"}', "`order`"),
        ('"name": "../out"', "no slash"),
        ('"loggers": ["jsno"]', 'did you mean "json"'),
        ('"goal": 1e999', "not valid JSON"),
        ("'seed': 1", "not valid JSON"),
        ('"config": ' + 70 * "[" + 70 * "]", "deeper than 64"),
    ],
)
def test_a_refusal_names_the_place_and_writes_nothing(lab, line, message):
    (lab.path / "exp.json").write_text(f'{{\n"trainable": {{"command": ["true"]}},\n{line}\n}}')
    error = lab.run(expect=2).stderr
    assert "exp.json:3: " in error
    assert message in error
    assert not lab.has("results")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "empty"),
        (b"[]", "expected an object"),
        (b"{}", '"trainable" is required'),
        (b" " * (17 << 20), "16 MiB"),
    ],
    ids=["empty", "list", "no trainable", "huge"],
)
def test_a_file_that_is_no_experiment_is_refused(lab, content, message):
    (lab.path / "exp.json").write_bytes(content)
    assert message in lab.run(expect=2).stderr


@pytest.mark.parametrize(
    "flags",
    [
        ["--cpus", "many"],
        ["--cpus", "-1"],
        ["--gpus", "0.5"],
        ["--resource", "a"],
        ["--set", "seed"],
        ["--set", "sede=1"],
        ["--cluster", "exp.json"],
        ["--colour"],
        ["missing.json"],
        ["exp.json"],
    ],
)
def test_bad_flags_are_refused(lab, flags):
    assert lab.run(*flags, trainable={"command": ["true"]}, expect=2).stderr
    assert not lab.has("results")


def test_set_reaches_nested_keys_and_lists(lab):
    config = {"opt": {"lr": {"uniform": [0, 1]}}, "sizes": [1, 2]}
    sets = ["config/opt/lr=0.5", "config/sizes/1=7", "config/tag=a=b", "stop/training_iteration=1"]
    lab.run(*(f"--set={text}" for text in sets), trainable={"command": ["true"]}, config=config)
    assert lab.trials()[0]["config"] == {"opt": {"lr": 0.5}, "sizes": [1, 7], "tag": "a=b"}


def test_paths_are_relative_to_the_file(lab):
    (lab.path / "sub").mkdir()
    (lab.path / "sub" / "data.txt").write_text("here\n")
    lab.write(
        "sub/exp", trainable={"plugin": PLUGIN, "name": "ReadData"}, files={"data": "data.txt"}
    )
    lab.tunectl("run", "sub/exp.json")
    assert lab.read("results", dir="sub/results/exp")[0]["text"] == "here"


def test_a_folder_of_other_things_is_not_overwritten(lab):
    lab.dir.mkdir(parents=True)
    (lab.dir / "experiment.json").write_text("mine")
    assert "overwrite" in lab.run(trainable={"command": ["true"]}, expect=2).stderr
    assert [path.read_text() for path in lab.dir.iterdir()] == ["mine"]


def test_the_drawn_seed_is_recorded(lab):
    lab.run(trainable={"command": ["true"]})
    seed = json.loads((lab.dir / "experiment.json").read_text())["seed"]
    assert re.search(
        rf"seed: {seed} -> {seed + 1}", lab.run("--set", f"seed={seed + 1}", expect=2).stderr
    )
