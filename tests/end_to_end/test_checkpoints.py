"""Saving, retrying and keeping."""

import csv
import io
import json
import os
import subprocess

import pytest
from harness import PLUGIN, TUNECTL, counter

# Counts to 10, and calls trouble(step) before each step.
COUNTING = """
    step = int((tunectl.checkpoint() / "step").read_text()) if tunectl.checkpoint() else 0
    assert step == tunectl.iteration()
    start = step
    while True:
        step += 1
        trouble(step)
        tunectl.report({"step": step, "start": start, "done": step == 10},
                       save=lambda folder: (folder / "step").write_text(str(step)))
"""


def counting(lab, trouble):
    return lab.script(f"    def trouble(step):\n        {trouble}\n{COUNTING}")


def test_steps_repeated_after_a_crash_appear_once_in_every_view(lab):
    trouble = "step == 9 and first_time('crash') and (await_mark('go'), os.abort())"
    head = lab.start(
        trainable=counting(lab, trouble), checkpoint={"every": 5}, failure={"max_failures": 1}
    )
    view = lab.trial_dir(0) / "result.json"
    head.until(lambda: view.exists() and view.read_text().count("\n") == 8)
    lab.mark("go")
    head.wait()
    expected = [(step, 0 if step <= 5 else 5) for step in range(1, 11)]
    table = csv.DictReader(io.StringIO((lab.trial_dir(0) / "progress.csv").read_text()))
    for rows in (lab.results(), map(json.loads, view.read_text().splitlines()), table):
        assert [(int(row["step"]), int(row["start"])) for row in rows] == expected
    abandoned = lab.sql("SELECT sequence, attempt, abandoned_by FROM results WHERE abandoned_by")
    assert abandoned == [(6, 1, 2), (7, 1, 2), (8, 1, 2)]


def test_max_failures_counts_retries(lab):
    lab.run(
        **counter(fault="abort", fault_at=3),
        checkpoint={"every": 1},
        failure={"max_failures": 2},
        expect=1,
    )
    [trial] = lab.trials()
    assert (trial["status"], trial["attempts"], trial["iterations"]) == ("ERROR", 3, 2)
    assert (lab.trial_dir(0) / "error.txt").read_text().count("SIGABRT") == 3


def test_unlimited_retries_get_there_in_the_end(lab):
    trainable = counting(lab, "first_time(f'crash{step}') and os.abort()")
    lab.run(trainable=trainable, checkpoint={"every": 1}, failure={"max_failures": -1})
    assert [r["start"] for r in lab.results()] == list(range(10))


@pytest.mark.parametrize("damage", ["write_text('7')", "unlink()"])
def test_a_damaged_checkpoint_gives_way_to_the_one_before(lab, damage):
    spoil = f"(tunectl.trial_dir() / 'checkpoint_000001' / 'step').{damage}"
    trainable = counting(lab, f"step == 8 and first_time('crash') and ({spoil}, os.abort())")
    done = lab.run(trainable=trainable, checkpoint={"every": 3}, failure={"max_failures": 1})
    assert "checkpoint_000001 is damaged" in done.stderr
    assert [r["start"] for r in lab.results()] == 3 * [0] + 7 * [3]


def test_a_crash_in_the_middle_of_a_save_leaves_no_checkpoint(lab):
    trainable = lab.script("tunectl.report({}, save=lambda d: ((d / 'half').touch(), os._exit(0)))")
    lab.run(trainable=trainable, checkpoint={"every": 1}, expect=1)
    assert "middle of a save" in lab.trials()[0]["error"]
    assert lab.checkpoints(0) == []


def test_trials_save_at_their_end_unless_told_not_to(lab):
    lab.run(**counter(steps=3))
    assert lab.checkpoints(0) == [0]
    lab.run("--storage", "other", "--set", "checkpoint/at_end=false")
    assert lab.read("trials", dir="other/exp")[0]["checkpoint"] is None


def test_a_period_in_seconds_saves(lab):
    lab.run(**counter(steps=4, step_us=2000), checkpoint={"every_s": 0.001, "at_end": False})
    assert lab.checkpoints(0) == [0, 1, 2, 3]


def test_a_period_for_a_trainable_that_cannot_save_is_refused(lab):
    done = lab.run(
        trainable={"plugin": PLUGIN, "name": "Forgetful"}, checkpoint={"every": 1}, expect=2
    )
    assert "SaveCheckpoint" in done.stderr


def test_a_folder_that_is_handed_over_is_copied_links_and_all(lab):
    trainable = lab.script("""
        own = LAB / "own"
        (own / "deep").mkdir(parents=True)
        (own / "deep" / "link").symlink_to(LAB / "target")
        for step in "12":
            (LAB / "target").write_text(step)
            tunectl.report({}, checkpoint="own")
    """)
    lab.run(trainable=trainable)
    copies = sorted(lab.trial_dir(0).glob("checkpoint_*/deep/link"))
    assert [path.read_text() for path in copies] == ["1", "2"]


def test_keep_holds_the_best_and_the_latest(lab):
    trainable = lab.script("""
        for score in [3, float("nan"), 1, None, 2, 9, 8]:
            tunectl.report({"val": {"loss": score}}, save=lambda d: (d / "w").touch())
    """)
    lab.run(
        trainable=trainable, checkpoint={"every": 1, "keep": 2, "score": "val/loss", "order": "min"}
    )
    assert lab.checkpoints(0) == [2, 4, 6]


def test_the_disk_budget_bounds_the_experiment_and_spares_the_best(lab):
    trainable = lab.script("""
        for step in range(3):
            tunectl.report({"loss": tunectl.trial_id()},
                           save=lambda d: (d / "w").write_bytes(bytes(1000)))
    """)
    checkpoint = {"every": 1, "disk_budget": 3500}
    lab.run(trainable=trainable, num_samples=6, metric="loss", mode="min", checkpoint=checkpoint)
    assert len(list(lab.dir.glob("trials/*/checkpoint_*"))) == 3
    assert lab.read("best")["checkpoint"] == str(lab.trial_dir(0) / "checkpoint_000002")


@pytest.mark.parametrize("target", ["trial", "worker"])
def test_injected_failures_do_no_harm(lab, target):
    trainable = counting(lab, "step in (4, 7) and first_time(f'wait{step}') and hang()")
    callbacks = [{"type": "inject_failures", "every_s": 2, "target": target}]
    # The loss of a worker spends no retries.
    failure = {"max_failures": -1 if target == "trial" else 0}
    lab.run(trainable=trainable, checkpoint={"every": 2}, failure=failure, callbacks=callbacks)
    assert [r["step"] for r in lab.results()] == list(range(1, 11))
    assert lab.trials()[0]["attempts"] >= 3


def test_the_heartbeat_file_follows_the_run(lab):
    callbacks = [{"type": "heartbeat", "file": "beat.json", "every_s": 0.01}]
    head = lab.start(trainable=lab.script("await_mark('go')"), callbacks=callbacks)
    head.until(lambda: lab.has("beat.json") and json.loads(lab.marked("beat.json"))["running"] == 1)
    lab.mark("go")
    head.wait()
    assert {"ended": True, "terminated": 1}.items() <= json.loads(lab.marked("beat.json")).items()


@pytest.mark.parametrize("filler", ["checkpoints", "results", "logs"])
def test_a_full_disk_is_a_clean_stop_and_the_run_resumes(lab, filler):
    isolate = ["unshare", "--mount", *(["--map-root-user"] if os.geteuid() else [])]
    if subprocess.run(
        [*isolate, "mount", "-t", "tmpfs", "none", lab.path], capture_output=True
    ).returncode:
        pytest.skip("this user may not mount a small file system")
    trainable = lab.script(f"""
        size = lambda kind: 200000 if kind == "{filler}" else 1
        for step in range(tunectl.iteration(), 30):
            print("x" * size("logs"))
            tunectl.report({{"step": step, "pad": "x" * size("results")}},
                           save=lambda d: (d / "w").write_bytes(bytes(size("checkpoints"))))
    """)
    lab.write(trainable=trainable, checkpoint={"every": 1}, storage="small")
    script = """
        mkdir small && mount -t tmpfs -o size=3m none small
        "$0" run exp.json 2>first; echo $? >status
        mount -o remount,size=200m small
        "$0" run exp.json && cp -r small results
    """
    lab.spawn(*isolate, "sh", "-c", script, TUNECTL).wait()
    assert lab.marked("status") == "1\n"
    assert "No space left" in lab.marked("first")
    assert [r["step"] for r in lab.results()] == list(range(30))
    assert (lab.trial_dir(0) / "result.json").read_text().count("\n") == 30


def test_handing_over_the_trials_own_folder_leaves_out_earlier_checkpoints(lab):
    trainable = lab.script("""
        (tunectl.trial_dir() / "weights").touch()
        for _ in range(2):
            tunectl.report({}, checkpoint=tunectl.trial_dir())
        tunectl.report({}, checkpoint=LAB)
    """)
    lab.run(trainable=trainable, expect=1)
    assert [path.name for path in (lab.trial_dir(0) / "checkpoint_000001").iterdir()] == ["weights"]
    assert "holds the trial's own folder" in lab.trials()[0]["error"]
