"""The same command again continues where the last run stood."""

import json
import os
import random
import shutil
import signal
import sqlite3
import sys
from contextlib import closing

import pytest
from harness import ROOT, counter, is_alive, wait_for

SCHEDULERS = {
    "asha": {"type": "asha", "reduction_factor": 2},
    "pbt": {
        "type": "pbt",
        "perturbation_interval": 3,
        "hyperparam_mutations": {"rate": {"uniform": [0, 1]}},
    },
}


def story(lab):
    """All that an unbroken run and a broken one must agree on."""
    decisions = [
        json.loads(body)["action"]
        for (body,) in lab.sql("SELECT body FROM facts WHERE kind = 'decided' ORDER BY id")
    ]
    history = [
        (r["trial_id"], r["training_iteration"], r["sum"], r["config"]) for r in lab.results()
    ]
    return decisions, history, lab.read("best")["id"]


def entries(lab):
    try:
        return lab.sql("SELECT max(id) FROM facts")[0][0]
    except sqlite3.OperationalError:
        return 0


@pytest.mark.parametrize("scheduler", SCHEDULERS)
def test_twenty_kills_change_no_config_decision_or_winner(lab, scheduler):
    lab.run(
        "--cpus",
        1,
        **counter(rate={"uniform": [0, 1]}, step_us=2000),
        metric="sum",
        mode="max",
        seed=5,
        num_samples=60 if scheduler == "asha" else 8,
        scheduler=SCHEDULERS[scheduler],
        stop={"training_iteration": 24},
        checkpoint={"every": 4, "keep": 1},
    )
    unbroken, length = story(lab), entries(lab)
    shutil.rmtree(lab.dir)
    for moment in sorted(random.Random(1).sample(range(length), 20)):
        head = lab.start("--cpus", 1)
        # Past what the last run left, so that each kill finds the head at work.
        moment = max(moment, entries(lab) + 4)
        wait_for(lambda: entries(lab) >= moment or head.process.poll() is not None)  # noqa: B023
        head.kill()
    lab.run("--cpus", 1)
    assert story(lab) == unbroken
    for trial in lab.trials():
        lines = (lab.trial_dir(trial["id"]) / "result.json").read_text().splitlines()
        assert [json.loads(line) for line in lines] == lab.results(trial["id"])
        assert len(lab.checkpoints(trial["id"])) <= 1


# Waits for the test before step 37, and then steps on until it is told to stop.
HELD_AT_37 = """
    start = tunectl.iteration()
    for step in range(start + 1, 10**9):
        if step == 37:
            mark("at 37", os.getpid())
            await_mark("go")
        tunectl.report({"start": start, "done": start > 0}, save=lambda d: (d / "w").touch())
"""


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_lets_trials_save_and_they_resume_from_there(lab, number):
    head = lab.start(
        trainable=lab.script(HELD_AT_37), checkpoint={"every": 10**9}, failure={"grace_s": 1000}
    )
    head.until(lambda: lab.has("at 37"))
    head.signal(number)
    head.until(lambda: "trials are saving" in head.output())
    lab.mark("go")
    head.wait(130)
    [trial] = lab.trials()
    assert (trial["status"], lab.status()["state"]) == ("PENDING", "interrupted")
    assert trial["iterations"] >= 37
    lab.run()
    assert lab.trials()[0]["last_result"]["start"] == trial["iterations"]


def test_a_second_signal_ends_the_run_at_once_and_it_resumes(lab):
    head = lab.start(
        trainable=lab.script(HELD_AT_37), checkpoint={"every": 10}, failure={"grace_s": 1000}
    )
    head.until(lambda: lab.has("at 37"))
    head.signal(signal.SIGINT)
    head.until(lambda: "trials are saving" in head.output())
    head.signal(signal.SIGINT)
    head.wait(130)
    assert not is_alive(lab.marked("at 37"))
    lab.run()
    assert [r["start"] for r in lab.results()] == 30 * [0] + [30]


def test_a_trial_that_misses_the_grace_period_is_not_counted_as_failed(lab):
    head = lab.start(trainable=lab.script(HELD_AT_37), failure={"grace_s": 0.1})
    head.until(lambda: lab.has("at 37"))
    lab.tunectl("stop", lab.dir)
    head.wait(130)
    assert lab.statuses() == ["PENDING"]


def test_a_second_head_is_refused_and_a_crash_needs_no_repair(lab):
    head = lab.start(trainable=lab.script("first_time('up') and hang()"))
    head.until(lambda: lab.has("up"))
    assert f"process {head.pid} on {os.uname().nodename}" in lab.run(expect=2).stderr
    head.kill()
    assert (lab.statuses(), lab.status()["state"]) == (["PENDING"], "interrupted")
    lab.run()
    assert sorted(path.name for path in lab.dir.iterdir()) == [
        "experiment.db",
        "experiment.json",
        "head.log",
        "trials",
    ]


def test_raising_a_budget_extends_a_finished_run(lab):
    lab.run(**counter(), num_samples=2, stop={"training_iteration": 3})
    before = lab.results()
    lab.run()
    assert lab.results() == before
    done = lab.run("--set", "num_samples=3", "--set", "stop/training_iteration=5")
    assert "num_samples: 2 -> 3" in done.stderr
    assert [r["sum"] for r in lab.results()] == 3 * [1, 2, 3, 4, 5]
    assert [trial["attempts"] for trial in lab.trials()] == [2, 2, 1]


def test_a_raised_max_t_continues_trials_and_a_lowered_one_is_refused(lab):
    lab.run(**counter(), metric="sum", mode="max", scheduler={"type": "asha", "max_t": 2})
    lab.run("--set", "scheduler/max_t=4")
    assert lab.trials()[0]["iterations"] == 4
    assert "scheduler/max_t: 4 -> 2" in lab.run(expect=2).stderr


def test_trials_that_did_not_save_at_the_bound_are_listed_and_stay_finished(lab):
    lab.run(**counter(), stop={"training_iteration": 3}, checkpoint={"at_end": False})
    assert "will stay finished: 0" in lab.run("--set", "stop/training_iteration=5").stderr
    assert lab.trials()[0]["iterations"] == 3


def test_a_rerun_with_another_trainable_warns(lab):
    def tune(value):
        return lab.python(f"tunectl.tune(lambda config: {value}, name='exp', seed=1)").wait()

    mixes = "mixes the trials of two trainables"
    assert "warning" not in tune(1)
    assert "warning: the Python function" in tune(2)
    said = lab.run("--quiet", trainable=lab.script("pass"), seed=1).stderr
    assert mixes in said and "before: a Python function" in said
    assert mixes not in lab.run(trainable=lab.script("pass"), seed=1, num_samples=2).stderr
    for other in (lab.script("pass", "other.py"), counter()["trainable"]):
        assert mixes in lab.run(trainable=other, seed=1, num_samples=2).stderr


def test_a_misspelled_metric_is_not_met_with_advice_to_retry(lab):
    said = lab.run(**counter(steps=1), metric="summ", mode="max", expect=1).stderr
    assert "another `name`" in said and "--retry-failed" not in said
    said = lab.run("--set", "name=b", trainable=lab.script("sys.exit(1)"), expect=1).stderr
    assert "--retry-failed" in said


def test_failed_trials_run_again_on_request_with_the_changed_script(lab):
    lab.run(trainable=lab.script("sys.exit(tunectl.trial_id())"), num_samples=2, expect=1)
    lab.script("pass")
    assert "train.py has changed" in lab.run(expect=1).stderr
    lab.run("--retry-failed")
    assert [(t["status"], t["attempts"]) for t in lab.trials()] == [
        ("TERMINATED", 1),
        ("TERMINATED", 2),
    ]


@pytest.mark.parametrize(
    ("change", "shown"),
    [
        ("metric=step", 'metric: "sum" -> "step"'),
        ("mode=min", 'mode: "max" -> "min"'),
        ("config/rate/uniform/1=2", "config/rate/uniform: [0,1] -> [0,2]"),
        ("scheduler=asha", '"fifo" -> "asha"'),
    ],
)
def test_a_changed_study_is_refused_with_the_difference(lab, change, shown):
    lab.run(**counter(rate={"uniform": [0, 1]}, steps=1), metric="sum", mode="max")
    before = (lab.dir / "experiment.db").read_bytes()
    error = lab.run("--set", change, expect=2).stderr
    assert shown in error
    assert "another `name`" in error
    assert (lab.dir / "experiment.db").read_bytes() == before


def test_lost_views_are_written_again(lab):
    lab.run(**counter(steps=3))
    before = (lab.trial_dir(0) / "progress.csv").read_text()
    (lab.trial_dir(0) / "progress.csv").unlink()
    lab.run()
    assert (lab.trial_dir(0) / "progress.csv").read_text() == before


def alter(path, statement):
    with closing(sqlite3.connect(path, isolation_level=None)) as db:
        db.execute(statement)


def scribble(path):
    content = path.read_bytes()
    path.write_bytes(content[:8192] + b"\xab" * 8192 + content[16384:])


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda path: path.write_text("some notes of mine" * 100), "no tunectl record"),
        (lambda path: path.write_text(""), "no tunectl record"),
        (lambda path: (path.unlink(), alter(path, "CREATE TABLE mine(a)")), "no tunectl record"),
        (lambda path: alter(path, "PRAGMA user_version = 999"), "format version 999"),
        (lambda path: alter(path, "DELETE FROM results WHERE sequence = 2"), "damaged"),
        (lambda path: os.truncate(path, 10000), "damaged"),
        (scribble, "damaged"),
    ],
)
def test_a_record_that_cannot_be_used_is_left_untouched(lab, spoil, message):
    lab.run(**counter(steps=3))
    spoil(lab.dir / "experiment.db")

    def contents():
        return {path: path.is_file() and path.read_bytes() for path in lab.dir.rglob("*")}

    before = contents()
    assert message in lab.run(expect=2).stderr
    assert contents() == before


@pytest.mark.parametrize(
    "fixture", sorted((ROOT / "tests" / "data").glob("format_?")), ids=lambda path: path.name
)
def test_an_experiment_of_each_released_format_opens_and_resumes(lab, fixture):
    shutil.copytree(fixture, lab.path, dirs_exist_ok=True)
    (lab.path / "stored").rename(lab.path / "results")
    lab.env["TZ"] = "UTC"  # As when results.json was written: `date` is local time.
    old = lab.results()
    assert old == json.loads((fixture / "results.json").read_text())
    assert {"PAUSED", "PENDING"} & set(lab.statuses())
    lab.run("--cpus", 1)
    assert set(lab.statuses()) == {"TERMINATED"}


def test_a_journal_left_by_a_kill_needs_no_repair(lab):
    lab.run(**counter(steps=2))
    die_in_a_transaction = """if True:
        import os, sqlite3, sys
        db = sqlite3.connect(sys.argv[1])
        db.execute("PRAGMA cache_size = 1")
        db.execute("DELETE FROM results")
        db.execute("INSERT INTO notes VALUES('large', zeroblob(1000000))")
        os._exit(0)
    """
    lab.spawn(sys.executable, "-c", die_in_a_transaction, lab.dir / "experiment.db").wait()
    assert (lab.dir / "experiment.db-journal").exists()
    assert len(lab.results()) == 2
