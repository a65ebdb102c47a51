"""What the library's additions do for a file, for Python and on a cluster."""

import json
import re
import subprocess

import pytest
from harness import BUILD, PATIENCE, ROOT

# Adds 1 to a number at each step, and dies once before its third.
ADDS = """
    value = int((tunectl.checkpoint() / "value").read_text())
    for step in range(tunectl.iteration(), 3):
        if step == 2 and not (LAB / "died").exists():
            mark("died")
            sys.exit(1)
        value += 1
        tunectl.report({"value": value}, save=lambda to: (to / "value").write_text(str(value)))
"""


@pytest.fixture(params=["here", "on a node"])
def flags(request, lab):
    if request.param == "here":
        return ["--cpus", 4]
    flags = lab.cluster()
    lab.worker("a", "--cpus", 4)
    return flags


@pytest.fixture
def pretrained(lab):
    (lab.path / "pretrained").mkdir()
    (lab.path / "pretrained" / "value").write_text("100")
    return "pretrained/"


def test_each_trial_starts_from_the_given_checkpoint_until_it_has_its_own(lab, flags, pretrained):
    lab.run(
        *flags,
        trainable=lab.script(ADDS),
        num_samples=2,
        checkpoint={"start_from": pretrained, "every": 1},
        failure={"max_failures": 1},
    )
    for trial in (0, 1):
        steps = [(row["training_iteration"], row["value"]) for row in lab.results(trial)]
        assert steps == [(1, 101), (2, 102), (3, 103)]


@pytest.mark.parametrize("code", ["tunectl.report({'loss': 1})", "tunectl.run(lambda config: 1)"])
def test_a_trial_that_ignores_the_given_checkpoint_is_warned_of(lab, pretrained, code):
    trainable = lab.script(code)
    done = lab.run(trainable=trainable, checkpoint={"start_from": pretrained})
    assert "trains from nothing" in done.stderr


@pytest.mark.parametrize(("path", "message"), [("gone", "does not exist"), ("train.py", "folder")])
def test_start_from_must_be_a_folder(lab, path, message):
    error = lab.run(trainable=lab.script("pass"), checkpoint={"start_from": path}, expect=2).stderr
    assert "checkpoint/start_from" in error and message in error


def test_a_trainers_lambda_and_checkpoint_travel_to_a_node(lab, pretrained):
    lab.cluster()
    lab.worker("a")
    program = BUILD / "tests" / "cluster_program"
    assert "read 100" in lab.spawn(program, "cluster.json", pretrained, "[]").wait()


def test_scaling_is_tuned_and_each_trial_sees_what_is_left(lab, flags):
    script = """
        tunectl.report({"bundles": tunectl.bundles(), "free": tunectl.available_resources()["cpu"]})
    """
    lab.run(
        *flags,
        trainable=lab.script(script),
        config={"n": {"grid_search": [1, 2]}, "each": {"grid_search": [{"cpu": 0.5}, {"cpu": 2}]}},
        scaling={"num_workers": "{n}", "resources_per_worker": "{each}"},
        max_concurrent_trials=1,
    )
    assert "{each}" in lab.tunectl("check", "exp.json").stdout
    assert len(lab.results()) == 4
    for row in lab.results():
        count, each = row["config"]["n"], row["config"]["each"]
        assert row["bundles"] == count * [each] and len(row["ranks"]) == count
        assert row["free"] == 4 - count * each["cpu"]


def test_a_bad_number_of_workers_fails_only_its_trial(lab):
    settings = {"trainable": lab.script("pass"), "config": {"n": {"grid_search": [0, 1]}}}
    assert '"m"' in lab.run(**settings, scaling={"num_workers": "{m}"}, expect=2).stderr
    lab.run(**settings, scaling={"num_workers": "{n}"}, expect=1)
    assert lab.statuses() == ["ERROR", "TERMINATED"]
    assert "scaling/num_workers" in lab.trials()[0]["error"]


def test_debug_answers_with_what_the_machine_has_left(lab):
    lab.write(trainable=lab.script("print('free:', sorted(tunectl.available_resources()))"))
    assert "free: ['cpu'" in lab.tunectl("debug", "exp.json").stdout


def test_status_shows_a_placement_groups_name(lab):
    resources = {"bundles": [{"cpu": 1}], "name": "learner"}
    head = lab.start(trainable=lab.script("await_mark('go')"), resources=resources)
    head.until(lambda: lab.status().get("placement_groups") == {"learner": [0]})
    assert "learner, held by 1 trial" in lab.tunectl("status", lab.dir).stdout
    lab.mark("go")
    head.wait()
    assert lab.status()["placement_groups"] == {"learner": []}


def test_the_whole_program_of_the_docs_finds_the_minimum(lab):
    output = lab.spawn(BUILD / "bin" / "embedded_example").wait()
    assert json.loads(re.search(r"(?m)^best: (.*)", output)[1])["x"] == pytest.approx(3, abs=1)


def test_a_capture_is_refused_at_compile_time():
    source = "#include <tune/function.h>\ntune::Function F(int x) { return [x] { return x; }; }"
    cache = (BUILD / "CMakeCache.txt").read_text()
    compiler = re.search(r"(?m)^CMAKE_CXX_COMPILER:\w+=(.*)", cache)[1]
    command = [compiler, "-std=c++20", "-fsyntax-only", "-I", ROOT / "include", "-x", "c++", "-"]
    done = subprocess.run(command, input=source, capture_output=True, text=True, timeout=PATIENCE)
    assert done.returncode != 0
    assert "pass values in `config` and data in Experiment::blobs" in done.stderr


def test_the_version_macros_are_the_programs_version(lab):
    header = (ROOT / "include" / "tune" / "version.h").read_text()
    version = ".".join(re.findall(r"(?m)^#define TUNE_VERSION_[A-Z]+ (\d+)$", header))
    assert version in lab.tunectl("--version").stdout.split()
