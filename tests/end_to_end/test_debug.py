"""`tunectl debug`, and the backtrace of a C++ trial."""

import json
import os
import pty
import shutil
import signal

import pytest
from harness import BUILD, TUNECTL, counter, is_alive, wait_for

SEES = """
    import json
    start = tunectl.checkpoint()
    print("sees", json.dumps([tunectl.config(), tunectl.seed(), tunectl.trial_id(),
        os.environ.get("TOKEN"), tunectl.iteration(), start and (start / "state").read_text()]))
    (tunectl.trial_dir() / "output").write_text(str(os.getpid()))
    if start and (LAB / "debugging").exists():
        (start / "state").write_text("spoilt")
    for step in range(tunectl.iteration(), 4):
        if step == 2 and tunectl.trial_id() == 1:
            sys.exit(7)
        tunectl.report({"loss": step}, save=lambda dir: (dir / "state").write_text(f"at {step}"))
"""


def seen(text):
    return json.loads(text.split("sees ")[1].splitlines()[0])


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


@pytest.fixture
def crashed(lab):
    settings = {"config": {"x": {"uniform": [0, 1]}}, "num_samples": 2, "checkpoint": {"every": 1}}
    lab.run(trainable=lab.script(SEES), env={"TOKEN": "secret-{x}"}, **settings, expect=1)
    lab.mark("debugging")
    return lab


def test_a_trial_runs_again_as_it_did_and_the_experiment_is_untouched(crashed):
    before = contents(crashed.dir)
    first = seen(crashed.read("logs", 1)["stdout"])
    again = crashed.tunectl("debug", crashed.dir, 1, expect=7)
    assert seen(again.stdout) == first and first[1] == crashed.trials()[1]["seed"]
    assert again.stdout.splitlines()[1:] == ['report 1: {"loss":0}', 'report 2: {"loss":1}']
    assert "trial 1 failed: its process exited with status 7" in again.stderr
    resumed = crashed.tunectl("debug", crashed.dir, 1, "--from-checkpoint", expect=7)
    assert seen(resumed.stdout) == [*first[:4], 2, "at 1"]
    assert "report 4" in crashed.tunectl("debug", "exp.json", 0).stdout
    assert contents(crashed.dir) == before


def test_a_file_that_has_moved_is_asked_for(crashed):
    (crashed.path / "moved").mkdir()
    for name in ("exp.json", "train.py"):
        shutil.move(crashed.path / name, crashed.path / "moved")
    assert "--file" in crashed.tunectl("debug", crashed.dir, 0, expect=2).stderr
    found = crashed.tunectl("debug", crashed.dir, 0, "--file", "moved/exp.json")
    assert seen(found.stdout)[3].startswith("secret-0.")


def test_what_cannot_be_debugged_is_named(crashed):
    for arguments, words in [
        ([crashed.dir], "say which trial"),
        ([crashed.dir, 5], "there is no trial 5"),
        (["exp.json", "--from-checkpoint"], "which trial's"),
        ([crashed.dir, 0, "--under", "gdb $(date)"], "--under"),
    ]:
        assert words in crashed.tunectl("debug", *arguments, expect=2).stderr


def test_a_sample_runs_before_any_run_and_ends_at_its_bound(lab):
    script = lab.script("""
        for step in range(100):
            print("loss:", step)
    """)
    script["stdout_metrics"] = {"loss": r"loss: (\d+)"}
    lab.write(trainable=script, stop={"training_iteration": 2}, metric="loss", mode="min")
    lines = lab.tunectl("debug", "exp.json").stdout.splitlines()
    assert "loss: 1" in lines
    assert [line[:8] for line in lines if line.startswith("report")] == ["report 1", "report 2"]
    assert not lab.has("results")
    lab.write(**counter(steps=1), metric="loss", mode="min")
    assert 'never reported the metric "loss"' in lab.tunectl("debug", "exp.json").stderr


def test_a_group_runs_with_all_its_ranks(lab):
    script = lab.script('tunectl.report({"rank": tunectl.rank()}, save=lambda dir: None)')
    lab.write(trainable=script, scaling={"num_workers": 3}, checkpoint={"every": 1})
    report = lab.tunectl("debug", "exp.json").stdout.removeprefix("report 1: ")
    assert json.loads(report)["ranks"] == [{"rank": rank} for rank in range(3)]


class Terminal:
    def __init__(self, lab, *arguments):
        self.pid, self.fd = pty.fork()
        if self.pid == 0:
            os.chdir(lab.path)
            os.execve(TUNECTL, [TUNECTL, *arguments], lab.env)
        self.text = ""

    def answer(self, prompt, typed):
        while prompt not in self.text:
            self.text += os.read(self.fd, 4096).decode()
        self.text = self.text.partition(prompt)[2]
        os.write(self.fd, typed.encode())

    def wait(self):
        return os.waitstatus_to_exitcode(os.waitpid(self.pid, 0)[1])


def test_breakpoints_and_ctrl_c_reach_the_trial_and_no_time_limit_does(lab):
    script = lab.script("""
        breakpoint()
        signal.signal(signal.SIGINT, lambda *_: os._exit(5))
        print("training")
        hang()
    """)
    lab.write(trainable=script, config={"x": 21}, failure={"trial_timeout_s": 0.001})
    terminal = Terminal(lab, "debug", "exp.json")
    terminal.answer("(Pdb)", "p [tunectl.config()['x'] * 2]\n")
    terminal.answer("[42]", "continue\n")
    terminal.answer("training", "\x03")
    assert terminal.wait() == 5


def test_a_plugin_runs_under_gdb(lab):
    lab.write(**counter(fault="abort", fault_at=2))
    terminal = Terminal(lab, "debug", "exp.json", "--under", "gdb -q -nx -ex 'set height 0' --args")
    terminal.answer("(gdb)", "run\n")
    terminal.answer("report 1", "")
    terminal.answer("SIGABRT", "backtrace\n")
    terminal.answer("Counter", "kill\ny\nquit\n")
    assert terminal.wait() == 1


def test_the_trial_ends_with_the_command(lab):
    lab.write(trainable=lab.script('mark("pid", os.getpid()); hang()'))
    debug = lab.spawn(TUNECTL, "debug", "exp.json")
    debug.until(lambda: lab.has("pid"))
    debug.signal(signal.SIGKILL)
    wait_for(lambda: not is_alive(lab.marked("pid")))


@pytest.mark.parametrize(("fault", "number"), [("abort", 6), ("null", 11), ("overflow", 11)])
def test_a_crash_of_cpp_code_has_a_backtrace_in_its_error(lab, fault, number):
    if "san" in BUILD.name and number == 11:
        pytest.skip("the sanitizer handles the signal")
    lab.run(**counter(fault=fault, fault_at=1), expect=1)
    summary, _, trace = lab.trials()[0]["error"].partition("Backtrace, most recent call first:")
    assert signal.Signals(number).name in summary and "last words" in summary
    assert "Counter::" in trace
    assert "Counter::" in lab.tunectl("debug", lab.dir, 0, expect=128 + number).stderr


def test_a_function_is_debugged_from_python(lab, tunectl, capfd):
    def train(config):
        print("sees", json.dumps([config, os.environ["TOKEN"]]))
        raise OSError("no data")

    env = {"TOKEN": "1.0"}
    analysis = tunectl.tune(train, name="exp", config={"x": 1}, env=env, quiet=True)
    assert tunectl.debug(analysis.dir, 0) == 2
    assert "--set env/TOKEN=VALUE" in capfd.readouterr().err
    assert tunectl.debug(analysis.dir, 0, env=env, under=["env", "-u", "LAB"]) == 1
    output = capfd.readouterr()
    assert seen(output.out) == [{"x": 1}, "1.0"] and "OSError: no data" in output.err


def test_a_checkpoint_of_the_last_step_is_not_taken_for_a_missing_metric(lab):
    script = """
        for step in range(tunectl.iteration(), 2):
            tunectl.report({"loss": 1}, save=lambda dir: (dir / "state").touch())
    """
    lab.run(trainable=lab.script(script), metric="loss", mode="min")
    said = lab.tunectl("debug", lab.dir, 0, "--from-checkpoint").stderr
    assert "no step left" in said and "warning" not in said
