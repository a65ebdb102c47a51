"""No work is lost to a default, and what is lost is told."""

import fcntl
import os
import pty
import select
import signal
import subprocess
import termios
from contextlib import suppress
from pathlib import Path

import pytest
from harness import PATIENCE, PLUGIN, TUNECTL, counter, wait_for

LOSS = {"metric": "loss", "mode": "min"}
PAIR = {"scaling": {"num_workers": 2, "resources_per_worker": {"cpu": 0.5}}}

# Stays in step 4 until the mark "go".
SLOW = """
    for step in range(tunectl.iteration() + 1, 7):
        if step == 4:
            mark("slow")
            await_mark("go")
        tunectl.report({"loss": 1}, save=lambda to: (to / "step").write_text(str(step)))
"""
THREE_LOST = "trial 0 loses 3 steps, and goes back to its start"


def saved_step(row):
    return int(Path(row["checkpoint"], "step").read_text())


class Terminal:
    """A quiet run whose controlling terminal is the test's."""

    def __init__(self, lab, *flags):
        self.ours, theirs = pty.openpty()
        self.shown = ""
        self.head = subprocess.Popen(
            [TUNECTL, "run", "exp.json", "--quiet", *map(str, flags or ["--cpus", 1])],
            cwd=lab.path,
            env=lab.env,
            stdin=theirs,
            stdout=theirs,
            stderr=theirs,
            start_new_session=True,
            preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0),
        )
        os.close(theirs)

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self.head.kill()
        self.head.wait()
        os.close(self.ours)

    def ctrl_c(self):
        os.write(self.ours, b"\x03")

    def expect(self, text):
        while text not in self.shown:
            assert select.select([self.ours], [], [], PATIENCE)[0], self.shown
            more = b""
            with suppress(OSError):
                more = os.read(self.ours, 65536)
            assert more, self.shown
            self.shown += more.decode(errors="replace")


def await_slow_step(lab):
    wait_for(lambda: lab.has("slow") and len(lab.results()) == 3)


@pytest.mark.parametrize("where", ["alone", "group", "cluster"])
def test_ctrl_c_at_a_terminal_waits_past_the_grace_period(lab, where):
    group = PAIR if where == "group" else {}
    lab.write(trainable=lab.script(SLOW), failure={"grace_s": 0}, **group)
    flags = lab.cluster() if where == "cluster" else []
    with Terminal(lab, *flags) as terminal:
        if flags:
            lab.worker("node")
        await_slow_step(lab)
        terminal.ctrl_c()
        terminal.expect("waiting for trial 0 to end step 4 and save")
        lab.mark("go")
        terminal.expect("The same command resumes it")
    # A remote worker may hear of the halt a step late.
    assert saved_step(lab.trials()[0]) >= 4
    assert "loses" not in terminal.shown


@pytest.mark.parametrize("how", ["second Ctrl-C", "SIGTERM"])
def test_giving_up_at_a_terminal_tells_what_is_lost_once(lab, how):
    lab.write(trainable=lab.script(SLOW), failure={"grace_s": 0})
    with Terminal(lab) as terminal:
        await_slow_step(lab)
        if how == "SIGTERM":
            terminal.head.terminate()
        else:
            terminal.ctrl_c()
            terminal.expect("A second Ctrl-C gives up, and with it 3 unsaved steps")
            terminal.ctrl_c()
        terminal.expect(THREE_LOST)
        terminal.head.wait(PATIENCE)
    lab.mark("go")
    assert "loses" not in lab.run().stderr
    assert lab.tunectl("events", lab.dir).stdout.count(THREE_LOST) == 1


def test_sigint_without_a_terminal_keeps_the_grace_period(lab):
    head = lab.start("--quiet", trainable=lab.script(SLOW), failure={"grace_s": 0})
    await_slow_step(lab)
    head.signal(signal.SIGINT)
    head.process.wait(PATIENCE)
    assert THREE_LOST in head.output()


def test_the_run_after_a_killed_head_tells_what_is_lost(lab):
    head = lab.start(trainable=lab.script(SLOW))
    await_slow_step(lab)
    head.kill()
    lab.mark("go")
    assert THREE_LOST in lab.run("--quiet").stderr


def test_a_damaged_checkpoint_adds_to_what_a_crash_loses(lab):
    trainable = lab.script("""
        for step in range(tunectl.iteration() + 1, 9):
            if step == 8 and first_time("crash"):
                (tunectl.trial_dir() / "checkpoint_000001" / "w").write_text("damage")
                os.abort()
            tunectl.report({}, save=lambda to: (to / "w").touch())
    """)
    lab.run(trainable=trainable, checkpoint={"every": 3}, failure={"max_failures": 1})
    events = lab.tunectl("events", lab.dir).stdout
    assert "loses 1 step, and goes back to iteration 6" in events
    assert "loses 3 steps, and goes back to iteration 3" in events


TRAIN = """
    def train(config=None):
        def save(folder):
            with (LAB / "saves").open("a") as saves:
                saves.write(".")
            (folder / "step").write_text(str(step))
            (folder / f"rank{tunectl.rank()}").touch()

        for step in (1, 2, 3):
            tunectl.report({"loss": 1 / step}, save=save)
"""


def ending(lab, last_line):
    return lab.script(f"{TRAIN}\n    {last_line}")


@pytest.mark.parametrize("ranks", [1, 2])
@pytest.mark.parametrize(
    "last_line",
    [
        "train()",
        "tunectl.run(train)",
        "tunectl.run(lambda config: train() or 0.1)",
        "tunectl.run(lambda config: train() or {'other': 1})",
    ],
)
def test_a_loop_that_simply_ends_is_saved(lab, last_line, ranks):
    settings = {**LOSS, **(PAIR if ranks == 2 else {}), "reuse_processes": True, "num_samples": 2}
    done = lab.run("--quiet", "--cpus", 1, trainable=ending(lab, last_line), **settings)
    assert done.stderr == ""
    best = lab.read("best")
    assert saved_step(best) == 3
    assert len(list(Path(best["checkpoint"]).glob("rank?"))) == ranks
    assert len(lab.results(1)) == (4 if "lambda" in last_line else 3)
    assert len(lab.marked("saves")) == 2 * ranks


def test_a_loop_on_another_node_is_saved_by_the_one_rank_that_reports(lab):
    group = {**PAIR, "group": {"reports": "rank0"}}
    head = lab.start(*lab.cluster(), trainable=ending(lab, "train()"), **LOSS, **group)
    lab.worker("node")
    head.wait()
    assert saved_step(lab.read("best")) == 3
    assert lab.marked("saves") == "."


@pytest.mark.parametrize(("checkpoint", "saves"), [({"every": 3}, 1), ({"at_end": False}, 0)])
def test_the_end_adds_no_save_that_is_done_or_unwanted(lab, checkpoint, saves):
    assert lab.run("--quiet", trainable=ending(lab, "train()"), checkpoint=checkpoint).stderr == ""
    assert len(lab.checkpoints(0)) == (len(lab.marked("saves")) if lab.has("saves") else 0) == saves


@pytest.mark.parametrize("failure", ["sys.exit(1)", "1 / 0"])
def test_a_script_that_fails_leaves_no_checkpoint_of_a_half_made_step(lab, failure):
    lab.run(trainable=ending(lab, f"train(); {failure}"), expect=1)
    assert lab.checkpoints(0) == []


def test_the_save_at_a_scripts_end_still_knows_the_scripts_file(lab):
    trainable = lab.script("tunectl.report({}, save=lambda to: (to / Path(__file__).name).touch())")
    assert lab.run("--quiet", trainable=trainable).stderr == ""
    assert (lab.trial_dir(0) / "checkpoint_000000" / "train.py").exists()


def test_a_save_that_fails_at_the_end_only_warns(lab):
    trainable = lab.script("tunectl.report({}, save=lambda to: 1 / 0)")
    [line] = lab.run("--quiet", trainable=trainable, num_samples=3).stderr.splitlines()
    assert "ZeroDivisionError" in line
    assert lab.statuses() == 3 * ["TERMINATED"]


def test_a_function_that_simply_ends_is_pointed_to_done_once(lab):
    done = lab.run("--quiet", trainable={"plugin": PLUGIN, "name": "Careless"}, num_samples=3)
    [line] = done.stderr.splitlines()
    assert "`done`" in line


def warnings_when_restored(lab, **settings):
    """Restores two trials, by raising their bound."""
    lab.run(**settings, num_samples=2, stop={"training_iteration": 1})
    done = lab.run("--quiet", "--set", "stop/training_iteration=3")
    assert [trial["attempts"] for trial in lab.trials()] == [2, 2]
    return done.stderr.count("trains from nothing")


@pytest.mark.parametrize(
    ("start", "arguments", "warnings"),
    [
        ("pass", [], 1),
        ("tunectl.checkpoint()", [], 0),
        ("tunectl.iteration()", [], 0),
        ("os.environ['TUNE_ITERATION']", [], 0),
        ("import reader", [], 0),
        ("pass", ["--resume={tune.checkpoint}"], 0),
        ("tunectl.checkpoint(); os.fork() and (os.wait(), os._exit(0))", [], 0),
    ],
)
def test_a_restored_script_that_cannot_know_it_is_warned_of(lab, start, arguments, warnings):
    (lab.path / "reader.py").write_text("import os; os.getenv('TUNE_CHECKPOINT')")
    trainable = lab.script(f"""
        {start}
        while True:
            tunectl.report({{}}, save=lambda to: None)
    """)
    trainable["command"] += arguments
    assert warnings_when_restored(lab, trainable=trainable) == warnings


@pytest.mark.parametrize("group", [{}, PAIR], ids=["alone", "group"])
def test_a_restored_function_that_never_asks_is_warned_of(lab, group):
    trainable = {"plugin": PLUGIN, "name": "Careless"}
    assert warnings_when_restored(lab, trainable=trainable, **group) == 1


def test_a_restored_class_is_not_warned_of(lab):
    assert warnings_when_restored(lab, **counter()) == 0
