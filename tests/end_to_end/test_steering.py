"""add, set, pause, resume, run --detach and watch."""

import json
import shlex
import signal
import subprocess
import tempfile

import pytest
from harness import TUNECTL, counter, wait_for

# Trial N takes its one step once the mark goN or go exists.
GATED = """
    mark(f"started{tunectl.trial_id()}")
    while not ((LAB / "go").exists() or (LAB / f"go{tunectl.trial_id()}").exists()):
        time.sleep(0.005)
    tunectl.report({"loss": tunectl.config()["x"]})
"""
SPACE = {"x": {"uniform": [0, 1]}, "y": {"randint": [10, 20]}}
ENDLESS = {**counter(step_us=5000), "metric": "sum", "mode": "max"}


def gated(lab, **settings):
    return {
        "trainable": lab.script(GATED),
        "config": SPACE,
        "metric": "loss",
        "mode": "min",
        "seed": 1,
        **settings,
    }


def start_gated(lab, *flags, **settings):
    run = lab.start(*(flags or ["--cpus", 1]), **gated(lab, **settings))
    run.until(lambda: lab.has("started0"))
    return run


def steer(lab, command, *arguments, expect=0):
    return lab.tunectl(command, lab.dir, *arguments, expect=expect).stderr


def configs(lab):
    return [trial["config"] for trial in lab.trials()]


def messages(lab, kind):
    return [event["message"] for event in lab.read("events") if event["kind"] == kind]


@pytest.fixture(autouse=True)
def no_detached_run_is_left(lab):
    yield
    lab.mark("go")
    for dir in lab.path.glob("results/*"):
        lab.tunectl("stop", dir, expect=None)


def test_added_trials_run_next_in_order_and_displace_no_sample(lab):
    run = start_gated(lab, num_samples=3, points_to_evaluate=[{"x": 0.1}, {"x": 0.2}])
    assert "warning" not in steer(lab, "add", "x=.5")
    assert "x = 7" in steer(lab, "add", "x=7", "y=11")
    lab.mark("go")
    assert "trial 2 runs as it was added, though x = 7" in run.wait()
    first, half, outside, second, drawn = configs(lab)
    assert (first["x"], second["x"]) == (0.1, 0.2) and 0 <= drawn["x"] <= 1
    assert half["x"] == 0.5 and half["y"] in range(10, 20)
    assert outside == {"x": 7, "y": 11}
    starts = [event for event in lab.read("events") if event["kind"] == "attempt_started"]
    assert [event["trial_id"] for event in starts] == [0, 1, 2, 3, 4]


def test_an_added_trial_is_made_once_whenever_the_head_is_killed(lab):
    grid = {"x": {"grid_search": [1, 2, 3]}}
    run = start_gated(lab, config=grid)
    steer(lab, "add", "x=10")
    run.until(lambda: len(lab.trials()) == 2)
    run.kill()
    # As if the kill had come between the record and the file's deletion.
    ((data,),) = lab.sql(
        "SELECT body FROM facts WHERE kind = 'trial_created' AND body LIKE '%added%'"
    )
    (lab.dir / "added" / f"{json.loads(data)['added']['id']}.json").write_text('{"x": 10}')
    assert "next run" in steer(lab, "add", "x=20")
    lab.mark("go")
    lab.run("--cpus", 1)
    assert [config["x"] for config in configs(lab)] == [1, 10, 20, 2, 3]

    steer(lab, "add", "x=30")
    lab.run("--set", "num_samples=2")
    lab.run("--set", "num_samples=2")
    assert [config["x"] for config in configs(lab)][5:] == [30, 1, 2, 3]
    assert not list((lab.dir / "added").iterdir())


def test_a_head_finds_a_trial_that_another_host_has_left_in_the_folder(lab):
    run = start_gated(lab)
    (lab.dir / "added").mkdir()
    (lab.path / "draft").write_text('{"x": 0.25}')
    (lab.path / "draft").rename(lab.dir / "added" / "1.json")
    run.until(lambda: len(lab.trials()) == 2)
    assert configs(lab)[1]["x"] == 0.25


RATE = {"rate": {"uniform": [1, 2]}}
PBT = {"type": "pbt", "perturbation_interval": 2, "hyperparam_mutations": RATE}


@pytest.mark.parametrize(
    "settings",
    [
        {"scheduler": {"type": "asha", "max_t": 9}, "searcher": "tpe"},
        {"scheduler": {"type": "hyperband", "max_t": 9}, "searcher": "sobol"},
        {"scheduler": "median", "searcher": "gp"},
        {"scheduler": "resource_changing"},
        {"scheduler": PBT, "config": {}},
        {"scheduler": {**PBT, "synch": True}},
        {
            "scheduler": {
                "type": "pb2",
                "perturbation_interval": 2,
                "hyperparam_bounds": {"rate": [1, 2]},
            }
        },
    ],
    ids=["asha", "hyperband", "median", "resource_changing", "pbt", "synch", "pb2"],
)
def test_every_scheduler_takes_an_added_trial(lab, settings):
    fixed = {"metric": "sum", "mode": "max", "num_samples": 3, "stop": {"training_iteration": 9}}
    lab.run(**{**counter(**RATE), **fixed, **settings})
    steer(lab, "add", "rate=50")
    lab.run()
    assert lab.statuses() == ["TERMINATED"] * 4
    assert lab.results(3)[0]["sum"] == 50


def test_an_added_config_is_repeated_and_judged_like_any_other(lab):
    settings = counter(rate={"grid_search": [1, 2]}, steps=1)
    lab.run(**settings, metric="sum", mode="max", repeats=2, outcome_constraints=["{sum} < 10"])
    for rate in (50, 5):
        steer(lab, "add", f"rate={rate}")
    lab.run("--set", "num_samples=2")
    lab.run("--set", "num_samples=2")
    assert sorted(config["rate"] for config in configs(lab)) == [1] * 4 + [2] * 4 + [5, 5, 50, 50]
    assert lab.read("best")["config"]["rate"] == 5


def test_a_bad_request_names_its_cause_and_changes_nothing(lab):
    run = start_gated(lab)
    for request, cause in [
        ("add xx=1", 'did you mean "x"'),
        ("add x=much", "expected a number"),
        ("add x=1e999", "x"),
        ("add x", "expected KEY=VALUE"),
        ("add x=1 x=2", "twice"),
        ("set num_sample=2", 'did you mean "num_samples"'),
        ("set num_samples=5 goal=low", "goal"),
        ("set num_samples=0", "num_samples"),
        ("set num_samples=null", "num_samples"),
        ("set max_concurrent_trials=0", "max_concurrent_trials"),
        ("pause 9", "no trial 9"),
        ("resume 0", "not paused"),
    ]:
        assert cause in steer(lab, *request.split(), expect=2), request
    lab.mark("go")
    run.wait()
    lab.run()
    assert len(lab.trials()) == 1 and not messages(lab, "settings_changed")
    assert "is not running" in steer(lab, "set", "num_samples=2", expect=1)
    assert lab.tunectl("add", "nowhere", "x=1", expect=2) and not lab.has("nowhere")


def test_set_changes_this_run_only(lab):
    run = start_gated(lab, "--cpus", 2, num_samples=2, max_concurrent_trials=1)
    steer(lab, "set", "max_concurrent_trials=null", "num_samples=9")
    run.until(lambda: lab.has("started1") and lab.status()["planned"] == 9)
    steer(lab, "set", "num_samples=3")
    lab.mark("go0")
    run.until(lambda: lab.has("started2"))
    steer(lab, "set", "num_samples=4")
    run.kill()
    lab.mark("go")
    assert "num_samples=4 to the last run only" in lab.run().stderr
    assert lab.statuses() == ["TERMINATED"] * 3
    assert len(messages(lab, "settings_changed")) == 3


@pytest.mark.parametrize("limit", ["goal=3", "time_budget_s=0.01"])
def test_a_new_limit_ends_the_run(lab, limit):
    run = lab.start(**ENDLESS)
    run.until(lambda: lab.status().get("results"))
    steer(lab, "set", limit)
    assert f"the user set {limit}" in run.wait()
    assert lab.trials()[0]["ended_by"] == "bound"


def test_a_pause_on_a_cluster_frees_the_slot_and_outlasts_a_kill(lab):
    flags = lab.cluster()
    lab.worker("one")
    run = lab.start(*flags, **ENDLESS, num_samples=2)
    run.until(lambda: lab.status().get("results"))
    steer(lab, "pause", 0)
    run.until(lambda: lab.statuses() == ["PAUSED", "RUNNING"])
    steer(lab, "stop", 1)
    steps = lab.trials()[0]["iterations"]
    run.kill()

    run = lab.start(*flags)
    run.until(lambda: "tunectl resume" in str(lab.status()["waiting"]))
    steer(lab, "resume", 0)
    run.until(lambda: lab.trials()[0]["iterations"] > steps)
    steer(lab, "stop", 0)
    run.wait()
    sums = [result["sum"] for result in lab.results(0)]
    assert sums == list(range(1, len(sums) + 1))
    assert messages(lab, "trial_paused") and messages(lab, "trial_resumed")


def test_detach_returns_at_the_start_and_watch_at_the_end(lab):
    started = lab.run("--detach", **gated(lab, num_samples=2))
    assert started.stdout == f"{lab.dir}\n"
    assert started.stderr.count("starting in") == 1 and "tunectl watch" in started.stderr
    assert lab.status()["state"] == "running"
    assert "already being run" in lab.run("--detach", expect=2).stderr

    impatient, patient = (lab.spawn(TUNECTL, "watch", lab.dir) for _ in range(2))
    for watch in (impatient, patient):
        wait_for(lambda watch=watch: "running as process" in watch.output())
    impatient.signal(signal.SIGINT)
    impatient.wait()
    lab.mark("go")
    shown = patient.wait()
    assert "trial 1 finished" in shown and "2/2 trials" in shown
    assert shown.endswith("exp: finished\n")
    assert shown.count("TERMINATED") == steer(lab, "watch").count("TERMINATED") == 2


def test_detach_refuses_bad_input_in_the_foreground(lab):
    refused = lab.run("--detach", expect=2, **gated(lab, num_sample=2))
    assert "num_samples" in refused.stderr and not lab.has("results")


def test_watch_ends_with_a_head_that_is_killed(lab):
    run = start_gated(lab)
    watch = lab.spawn(TUNECTL, "watch", lab.dir)
    watch.until(watch.output)
    run.kill()
    assert "its head was killed" in watch.wait() and "RUNNING" not in watch.output()


@pytest.fixture
def tmux(lab):
    """Gives commands to a server of the test's own, whose one window holds a shell."""
    # A socket's path must be short.
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:

        def command(*words):
            return subprocess.check_output(
                ["tmux", "-S", f"{folder}/socket", "-f", "/dev/null", *words],
                cwd=lab.path,
                env=lab.env,
                text=True,
            )

        command("new-session", "-d", "-x", "100", "-y", "8", "sh")
        yield command
        command("kill-server")


def type_in(tmux, *words):
    tmux("send-keys", shlex.join([TUNECTL, *words]), "Enter")


@pytest.mark.parametrize("command", ["run", "watch"])
def test_the_live_table_leaves_no_copy_in_the_scrollback(lab, tmux, command):
    lab.write(**ENDLESS, num_samples=12)
    if command == "watch":
        lab.run("--detach")
        type_in(tmux, "watch", "results/exp")
    else:
        type_in(tmux, "run", "exp.json", "--cpus", "2")

    def shown():
        return tmux("capture-pane", "-p", "-S", "-")

    # The table grows until it fills the window, and is redrawn at each step.
    for trial in range(6):
        wait_for(lambda trial=trial: f"{trial}/12 trials, 2 running" in shown())
        steer(lab, "stop", trial)
    steer(lab, "set", "goal=1")
    wait_for(lambda: "ended_by" in shown() and "best so far" not in shown())
    wait_for(lambda: "RUNNING" not in shown() and "trials in" in shown())
    assert shown().count("status") == 1
    assert shown().count("the user set goal=1") == 1


def test_a_detached_run_outlives_its_terminal(lab, tmux):
    lab.write(**gated(lab))
    tmux("new-window", "sh")
    type_in(tmux, "run", "exp.json", "--detach")
    wait_for(lambda: "tunectl watch" in tmux("capture-pane", "-p"))
    tmux("kill-window")
    lab.mark("go")
    assert steer(lab, "watch").endswith("exp: finished\n")


def test_python_detaches_and_steers(lab, tunectl):
    lab.python("""
        def train(config):
            await_mark("go")
            return config["x"]

        space = {"x": tunectl.uniform(0, 1), "kind": tunectl.choice(["1", "b"])}
        tunectl.tune(train, config=space, metric="loss", mode="min", name="exp", detach=True)
    """).wait()
    analysis = tunectl.open("results/exp")
    analysis.add(x=0.5, kind="1")
    analysis.set(num_samples=3, max_concurrent_trials=1)
    with pytest.raises(ValueError, match="no trial 9"):
        analysis.pause(9)
    wait_for(lambda: len(analysis.trials()) >= 2)
    lab.mark("go")
    analysis.watch()
    assert len(analysis.trials()) == 4
    assert {"x": 0.5, "kind": "1"} in [trial.config for trial in analysis.trials()]
    with pytest.raises(RuntimeError, match="is not running"):
        analysis.stop()


def test_python_pauses_resumes_and_stops(lab, tunectl):
    lab.write(**ENDLESS)
    analysis = tunectl.tune("exp.json", detach=True)
    wait_for(analysis.results)
    analysis.pause(0)
    wait_for(lambda: lab.statuses() == ["PAUSED"])
    analysis.resume(0)
    wait_for(lambda: lab.statuses() == ["RUNNING"])
    analysis.stop()
    assert analysis.status()["state"] == "interrupted"
    with pytest.raises(ValueError, match="num_samples"):
        tunectl.tune("exp.json", detach=True, num_samples="many")


def test_the_steering_page_works_as_written(lab):
    lab.use_package()
    config = {"lr": {"loguniform": [1e-4, 1]}, "step_us": 5000}
    lab.write("mlp", **{**ENDLESS, "config": config})
    lab.spawn(
        "sh",
        "-ec",
        """
        tunectl run mlp.json --detach
        tunectl add results/mlp lr=0.003
        tunectl set results/mlp num_samples=50 time_budget_s=3
        tunectl watch results/mlp
        """,
    ).wait()
    assert 0.003 in [trial["config"]["lr"] for trial in lab.read("trials", dir="results/mlp")]
