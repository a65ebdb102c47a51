"""The commands that read an experiment, and the files and progress that a run writes."""

import csv
import io
import json
import os
import pty
import re
import subprocess

import pytest
from harness import TUNECTL, counter

TRICKY = 'a, "b"\nc'


@pytest.fixture
def ranked(lab):
    trainable = lab.script("""
        print("to stdout")
        print("to stderr", file=sys.stderr)
        for loss in tunectl.config()["curve"]:
            tunectl.report({"loss": loss, "val": {"acc": loss / 10}},
                           save=lambda d: (d / "w").touch())
    """)
    config = {"curve": {"grid_search": [[5, 1, 4], [6, 5, 3]]}}
    lab.run(trainable=trainable, config=config, metric="loss", mode="min", checkpoint={"every": 3})
    return lab


def test_best_ranks_last_results_or_all_and_by_any_metric(ranked):
    last = ranked.read("best")
    assert set(last) == {"id", "dir", "config", "seed", "result", "checkpoint"}
    assert (last["id"], last["checkpoint"]) == (1, str(ranked.trial_dir(1) / "checkpoint_000000"))
    ever = ranked.read("best", "--scope", "all")
    assert (ever["id"], ever["result"]["loss"], ever["checkpoint"]) == (0, 1, None)
    assert ranked.read("best", "--metric", "val/acc", "--mode", "MAX")["id"] == 0
    assert "mode" in ranked.tunectl("best", ranked.dir, "--metric", "val/acc", expect=2).stderr


def test_trials_results_status_and_logs_agree(ranked):
    keys = {
        "id",
        "seed",
        "status",
        "ended_by",
        "config",
        "iterations",
        "attempts",
        "cpu_s",
        "peak_memory",
        "peak_gpu_memory",
        "last_result",
        "checkpoint",
        "error",
    }
    assert [set(trial) for trial in ranked.trials()] == [keys, keys]
    assert [(r["trial_id"], r["sequence"]) for r in ranked.results()] == [
        (t, s) for t in (0, 1) for s in (1, 2, 3)
    ]
    status = ranked.status()
    assert (status["state"], status["trials"]["TERMINATED"], status["results"]) == (
        "finished",
        2,
        6,
    )
    assert ranked.tunectl("logs", ranked.dir, 1).stdout == "to stdout\nto stderr\n"
    lines = (ranked.trial_dir(1) / "result.json").read_text().splitlines()
    assert [json.loads(line) for line in lines] == ranked.results(1)
    assert all(path.stat().st_size > 0 for path in ranked.trial_dir(0).iterdir())


@pytest.mark.parametrize(
    ("command", "rows"), [("status", 1), ("trials", 2), ("best", 1), ("results", 6)]
)
def test_every_format_works(ranked, command, rows):
    table = list(
        csv.reader(io.StringIO(ranked.tunectl(command, ranked.dir, "--format", "csv").stdout))
    )
    assert [len(row) for row in table] == (rows + 1) * [len(table[0])]
    assert len(ranked.tunectl(command, ranked.dir).stdout.splitlines()) > rows


def test_a_wrong_folder_or_trial_is_bad_input(ranked):
    assert "did you mean results/exp" in ranked.tunectl("status", "results", expect=2).stderr
    assert "trials 0 to 1" in ranked.tunectl("logs", ranked.dir, 2, expect=2).stderr
    assert "not running" in ranked.tunectl("stop", ranked.dir, expect=1).stderr


def test_progress_csv_has_one_header_every_column_and_exact_numbers(lab):
    trainable = lab.script(f"""
        for step in range(1, 13):
            late = {{"late": step}} if step >= 11 else {{}}
            tunectl.report({{"text": {TRICKY!r}, "small": -3.1e-07, "big": 1e308,
                            "int": 2**63 - 1, **late}})
            if step == 10:
                await_mark("go")
    """)
    head = lab.start(trainable=trainable)
    path = lab.trial_dir(0) / "progress.csv"
    head.until(path.exists)
    lab.mark("go")
    head.wait()
    rows = list(csv.DictReader(io.StringIO(path.read_text())))
    assert [row["late"] for row in rows] == 10 * [""] + ["11", "12"]
    for row in rows + lab.results():
        assert (row["text"], float(row["small"]), float(row["big"]), int(row["int"])) == (
            TRICKY,
            -3.1e-07,
            1e308,
            2**63 - 1,
        )


def test_users_text_stays_text(lab):
    trainable = lab.script("""
        tunectl.report({"cell": "=SUM(A1)", "\\x1b[2J": 1})
        sys.exit("\\x1b[2J")
    """)
    done = lab.run(trainable=trainable, config={"c": {"grid_search": ["\x1b[2J", "b"]}}, expect=1)
    assert "'=SUM(A1)" in (lab.trial_dir(0) / "progress.csv").read_text()
    assert "'=SUM(A1)" in lab.tunectl("results", lab.dir, "--format", "csv").stdout
    for text in (
        done.stderr,
        lab.tunectl("trials", lab.dir).stdout,
        lab.tunectl("results", lab.dir).stdout,
    ):
        assert "[2J" in text
        assert "\x1b" not in text


def test_stop_ends_one_trial_and_the_run_goes_on(lab):
    head = lab.start(
        "--cpus",
        1,
        trainable=lab.script("tunectl.trial_id() or (mark('up'), hang())"),
        num_samples=2,
    )
    head.until(lambda: lab.has("up"))
    assert lab.statuses()[0] == "RUNNING"
    assert "no trial 7" in lab.tunectl("stop", lab.dir, 7, expect=2).stderr
    lab.tunectl("stop", lab.dir, 0)
    head.wait()
    assert lab.statuses() == 2 * ["TERMINATED"]


def test_without_a_terminal_progress_is_plain_lines_and_quiet_has_none(lab):
    done = lab.run(**counter(steps=2), metric="sum", mode="max")
    assert "trial 0 finished after 2 iterations: sum=2" in done.stderr
    assert "\x1b" not in done.stderr
    assert "best trial" in done.stdout
    assert lab.run("--quiet", "--storage", "other").stderr == ""


def test_a_terminal_gets_a_live_table_with_the_chosen_columns(lab):
    trainable = lab.script("""
        tunectl.report({"loss": 0.25 + tunectl.trial_id(), "other": 1})
        tunectl.trial_id() == 0 or await_mark("go")
    """)
    config = {"lr": {"grid_search": [1, 2]}, "hidden": {"choice": [3, 4]}}
    progress = {"metrics": {"loss": "my label"}, "params": ["lr"]}
    lab.write(trainable=trainable, config=config, metric="loss", mode="min", progress=progress)
    ours, theirs = pty.openpty()
    env = {**lab.env, "TERM": "xterm"}
    command = [TUNECTL, "run", "exp.json", "--cpus", "1"]
    with subprocess.Popen(command, cwd=lab.path, env=env, stdout=theirs, stderr=theirs) as head:
        os.close(theirs)
        shown = ""
        try:
            while not re.search(
                r"\[#+-+\] 1/2 trials.* left\s+best so far is trial 0.*\n.*\n1 +RUNNING", shown
            ):
                shown += os.read(ours, 65536).decode(errors="replace")
        finally:
            lab.mark("go")
    os.close(ours)
    assert head.returncode == 0
    assert re.search(r"trial +status +iter +time +my label +lr\r", shown)


def test_every_command_has_help(lab):
    commands = re.findall(r"^  ([a-z]+) ", lab.tunectl("--help").stdout, re.MULTILINE)
    assert {"run", "check", "status", "trials", "best", "results", "logs", "stop"} <= set(commands)
    for command in commands:
        assert f"tunectl {command}" in lab.tunectl(command, "--help").stdout
    assert re.fullmatch(r"tunectl \d+\.\d+\.\d+\n", lab.tunectl("--version").stdout)
