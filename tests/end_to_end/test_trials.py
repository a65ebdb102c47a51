"""The kinds of trial, and how they end."""

import json
import sys

import pytest
from harness import BUILD, PLUGIN, counter


def test_a_grid_is_walked_once_for_each_sample_with_fresh_draws(lab):
    grid = {"a": {"grid_search": [1, 2]}, "b": {"grid_search": [3, 4, 5]}}
    lab.run(**counter(**grid, rate={"uniform": [0, 1]}, steps=1), num_samples=2)
    configs = [trial["config"] for trial in lab.trials()]
    assert [(c["a"], c["b"]) for c in configs] == 2 * [(a, b) for b in (3, 4, 5) for a in (1, 2)]
    assert len({c["rate"] for c in configs}) == 12


def test_a_seed_fixes_each_trial_whatever_the_slots_and_across_a_resume(lab):
    settings = {**counter(rate={"uniform": [0, 1]}, steps=1), "seed": 3, "searcher": "random"}
    lab.run("--cpus", 1, "--storage", "one", **settings, num_samples=10)
    lab.run("--cpus", 8, "--set", "num_samples=4")
    lab.run("--cpus", 8)

    def draws(trials):
        return [(trial["config"], trial["last_result"]["seed"]) for trial in trials]

    assert draws(lab.trials()) == draws(lab.read("trials", dir="one/exp"))


def test_a_function_returns_its_result_and_points_come_first(lab):
    lab.run(
        trainable={"plugin": PLUGIN, "name": "Square"},
        config={"x": {"uniform": [1, 2]}},
        points_to_evaluate=[{"x": 0.5}],
        num_samples=3,
        metric="y",
        mode="min",
    )
    best = lab.read("best")
    assert (best["id"], best["config"], best["result"]["y"]) == (0, {"x": 0.5}, 0.25)
    assert len(lab.trials()) == 3


def test_a_command_gets_its_arguments_as_text_and_its_environment(lab):
    trainable = lab.script("""
        import json
        tunectl.report({"argv": sys.argv[1:], "env": dict(os.environ), "cwd": os.getcwd(),
                        "file": json.load(open(os.environ["TUNE_CONFIG"]))})
    """)
    trainable["command"] += ["--text={text}", "{amp?--amp}", "{opt/lr}", "{tune.checkpoint}"]
    config = {"text": "$(touch x); 'a b'", "amp": True, "opt": {"lr": 2.0}}
    lab.run(trainable=trainable, config=config, env={"RUN": "r{tune.trial_id}"})
    [result] = lab.results()
    assert result["argv"] == ["--text=$(touch x); 'a b'", "--amp", "2.0"]
    assert (result["file"], result["cwd"]) == (config, str(lab.path))
    expected = {"RUN": "r0", "TUNE_ITERATION": "0", "TUNE_TRIAL_DIR": str(lab.trial_dir(0))}
    assert expected.items() <= result["env"].items()
    assert "TUNE_CHECKPOINT" not in result["env"]


def test_env_values_are_never_stored(lab):
    lab.run(**counter(steps=1), env={"TOKEN": "hunter2"})
    assert not [p for p in lab.dir.rglob("*") if p.is_file() and b"hunter2" in p.read_bytes()]


def test_the_python_client_takes_numpy_values(lab):
    trainable = lab.script("""
        import numpy as np
        tunectl.report({"a": np.float32(0.5), "b": np.int64(7), "c": np.arange(2),
                        "d": np.float64("nan"), "done": np.bool_(True)})
        mark("went on")
    """)
    lab.run(trainable=trainable)
    [result] = lab.results()
    assert [result[key] for key in "abcd"] == [0.5, 7, [0, 1], "NaN"]
    assert not lab.has("went on")


def test_an_unchanged_program_is_read_from_both_streams_and_cut_off_at_the_bound(lab):
    trainable = lab.script("""
        for step in range(1, 100):
            print(f"acc={step} val_loss={1 / step}", end="\\r", file=sys.stderr)
        hang()
    """)
    trainable["stdout_metrics"] = {"loss": r"val_loss=([-+.\w]+)", "acc": r"acc=(\d+)"}
    refusal = lab.run(trainable=trainable, metric="time_to_solve", mode="min", expect=2).stderr
    assert "no pattern for the metric" in refusal
    lab.run(trainable=trainable, metric="loss", mode="min", stop={"loss": {"below": 0.3}})
    assert [(r["acc"], r["loss"]) for r in lab.results()] == [(n, 1 / n) for n in (1, 2, 3, 4)]
    assert lab.statuses() == ["TERMINATED"]


def test_asha_stops_bad_trials_among_nan_and_infinities(lab):
    trainable = lab.script("""
        while True:
            tunectl.report({"loss": float(tunectl.config()["loss"])})
    """)
    losses = {"loss": {"grid_search": ["nan", "inf", "1", "-inf", "inf", "5"]}}
    scheduler = {"type": "asha", "max_t": 4, "reduction_factor": 2}
    ranking = {"metric": "loss", "mode": "min"}
    lab.run("--cpus", 1, trainable=trainable, config=losses, scheduler=scheduler, **ranking)
    assert [trial["iterations"] for trial in lab.trials()] == [1, 4, 4, 4, 1, 2]
    assert lab.read("best")["result"]["loss"] == "-Infinity"


def test_with_only_nan_there_is_no_best(lab):
    lab.run(trainable={"command": ["tunectl", "report", "loss=nan"]}, metric="loss", mode="min")
    assert "no valid result" in lab.tunectl("best", lab.dir, expect=1).stderr


def test_the_metric_may_be_rare_but_must_come(lab):
    trainable = lab.script("""
        for step in range(1, 13):
            rare = {"val_loss": step} if step % 5 == 0 and tunectl.trial_id() == 0 else {}
            tunectl.report({"train_loss": 1, **rare})
    """)
    lab.run(trainable=trainable, num_samples=2, metric="val_loss", mode="max", expect=1)
    assert lab.read("best")["result"]["training_iteration"] == 10
    assert "it reported train_loss" in lab.trials()[1]["error"]


@pytest.mark.parametrize(
    ("fault", "message"),
    [("throw", "the loss exploded"), ("segfault", "SIGSEGV"), ("exit", "exited with status 0")],
)
def test_a_trial_that_goes_wrong_fails_alone_and_says_why(lab, fault, message):
    done = lab.run(**counter(fault={"grid_search": ["", fault, ""]}, fault_at=2, steps=3), expect=1)
    assert lab.statuses() == ["TERMINATED", "ERROR", "TERMINATED"]
    for text in (
        lab.trials()[1]["error"],
        (lab.trial_dir(1) / "error.txt").read_text(),
        done.stderr,
    ):
        assert message in text
        assert "last words" in text


def test_fail_fast_ends_the_others(lab):
    trainable = lab.script("""
        if tunectl.trial_id() == 0:
            mark("up")
            hang()
        await_mark("up")
        raise ValueError("bad batch")
    """)
    lab.run(trainable=trainable, num_samples=50, failure={"fail_fast": True}, expect=1)
    assert lab.statuses()[:2] == ["TERMINATED", "ERROR"]
    assert sum(trial["attempts"] for trial in lab.trials()) == 2


def test_max_failed_trials_ends_the_experiment(lab):
    failure = {"max_failed_trials": 3}
    lab.run("--cpus", 1, trainable={"command": ["false"]}, num_samples=9, failure=failure, expect=1)
    assert lab.statuses() == 3 * ["ERROR"]


@pytest.mark.parametrize(
    ("trainable", "message"),
    [
        ({"plugin": "libnone.so"}, "does not exist"),
        ({"plugin": "exp.json"}, "cannot load exp.json"),
        ({"plugin": PLUGIN, "name": "Countre"}, 'did you mean "Counter"'),
        ({"plugin": PLUGIN}, "several trainables"),
        ({"plugin": str(BUILD / "tests" / "libfuture_plugin.so")}, "version 99"),
        ({"command": ["no-such-program"]}, "not on the PATH"),
        ({"name": "Counter"}, "tune::Init"),
    ],
)
def test_a_trainable_that_cannot_run_is_one_error(lab, trainable, message):
    assert lab.run(trainable=trainable, num_samples=5, expect=2).stderr.count(message) == 1
    assert not lab.has("results")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("b'{nonsense'", "malformed"),
        ("b'[1]'", "malformed"),
        ("""b'{"type": "report", "metrics": 3}'""", "expected an object"),
        ("""b'{"type": "hello", "protocol": 2}'""", "version 2"),
        ("""b'{"type": "saved"}'""", "not asked to save"),
        ("b'[' * 100000", "nests deeper"),
        ("b' ' * (2**20 + 1)", "1 MiB"),
    ],
)
def test_a_bad_line_fails_its_trial_alone(lab, line, message):
    trainable = lab.script(f"""
        import socket
        if tunectl.trial_id() == 0:
            raw = socket.socket(socket.AF_UNIX)
            raw.connect(os.environ["TUNE_SOCKET"])
            raw.sendall({line} + b"\\n")
            hang()
    """)
    lab.run(trainable=trainable, num_samples=2, expect=1)
    assert lab.statuses() == ["ERROR", "TERMINATED"]
    assert message in lab.trials()[0]["error"]


def test_a_metric_that_is_no_number_fails_the_trial(lab):
    trainable = {"command": ["tunectl", "report", "loss=tensor(0.5)"]}
    lab.run(trainable=trainable, metric="loss", mode="min", expect=1)
    assert "which is no number" in lab.trials()[0]["error"]


@pytest.mark.parametrize("limit", ["trial_timeout_s", "stall_timeout_s"])
def test_time_limits_end_a_hang_wherever_it_is(lab, limit):
    trainable = lab.script("""
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        where = tunectl.config()["where"]
        if where != "before":
            tunectl.report({}, save=lambda folder: where == "saving" and hang())
        hang()
    """)
    config = {"where": {"grid_search": ["before", "between", "saving"]}}
    failure = {limit: 1, "grace_s": 0.1}
    lab.run(
        "--cpus",
        3,
        trainable=trainable,
        config=config,
        failure=failure,
        checkpoint={"every": 1},
        expect=1,
    )
    assert [limit in trial["error"] for trial in lab.trials()] == 3 * [True]


def test_time_in_the_queue_does_not_count(lab):
    # The second trial waits for as long as the first takes to time out.
    trainable = {"command": ["sh", "-c", "[ $TUNE_TRIAL_ID = 1 ] || sleep 1000"]}
    config = {"cpu": {"grid_search": [2, 1]}}
    settings = {"resources": {"cpu": "{cpu}"}, "failure": {"trial_timeout_s": 2}}
    lab.run(trainable=trainable, config=config, **settings, expect=1)
    assert lab.statuses() == ["ERROR", "TERMINATED"]


def test_a_trial_that_will_not_stop_is_killed_after_the_grace_period(lab):
    stubborn = {"plugin": PLUGIN, "name": "Stubborn"}
    lab.run(trainable=stubborn, stop={"training_iteration": 3}, failure={"grace_s": 0.1})
    assert (lab.statuses(), len(lab.results())) == (["TERMINATED"], 3)


def test_the_goal_ends_the_experiment(lab):
    done = lab.run("--cpus", 1, **counter(), num_samples=-1, metric="sum", mode="max", goal=5)
    assert [r["sum"] for r in lab.results()] == [1, 2, 3, 4, 5]
    assert "reached the goal" in done.stderr


def test_the_time_budget_ends_the_experiment(lab):
    done = lab.run(**counter(step_us=1000), num_samples=-1, time_budget_s=0.5)
    assert set(lab.statuses()) == {"TERMINATED"}
    assert "time budget" in done.stderr


def test_max_concurrent_trials_holds(lab):
    script = 'mkdir "$LAB/slot" && tunectl report a=1 && rmdir "$LAB/slot"'
    lab.run(
        "--cpus",
        8,
        trainable={"command": ["sh", "-c", script]},
        num_samples=6,
        max_concurrent_trials=1,
    )
    assert lab.statuses() == 6 * ["TERMINATED"]


def test_a_stop_key_that_never_comes_is_pointed_out(lab):
    assert '"epohc"' in lab.run(**counter(steps=3), stop={"epohc": 2}).stderr


def test_thread_counts_follow_the_grant_unless_env_sets_them(lab):
    lab.env["OMP_NUM_THREADS"] = "64"
    code = "import os, tunectl; tunectl.report(dict(os.environ))"
    trainable = {"command": [sys.executable, "-c", code]}
    lab.run("--cpus", 4, trainable=trainable, resources={"cpu": 3.5}, env={"MKL_NUM_THREADS": "7"})
    [result] = lab.results()
    assert [result[f"{name}_NUM_THREADS"] for name in ("OMP", "OPENBLAS", "MKL")] == ["3", "3", "7"]


def test_reused_processes_serve_equal_requests_and_logs_follow_the_trial(lab):
    settings = counter(cpu={"grid_search": [2, 2, 2, 1.5, 1.5]}, steps=1, talk=True)
    lab.run(**settings, resources={"cpu": "{cpu}"}, reuse_processes=True)
    results = lab.results()
    assert (
        len({(r["pid"], r["config"]["cpu"]) for r in results})
        == len({r["pid"] for r in results})
        == 2
    )
    assert [r["resets"] for r in results] == [0, 1, 2, 0, 1]
    for trial in range(5):
        assert (lab.trial_dir(trial) / "stdout.log").read_text() == f"trial {trial}\n"


def test_a_reused_python_process_sees_each_trial_and_is_dropped_after_an_error(lab):
    trainable = lab.script("""
        def train(config):
            if config["x"] == 2:
                raise ValueError("no twos")
            return {"x": config["x"], "id": os.environ["TUNE_TRIAL_ID"]}
        tunectl.run(train)
    """)
    config = {"x": {"grid_search": [0, 1, 2, 3]}}
    lab.run("--cpus", 1, trainable=trainable, config=config, reuse_processes=True, expect=1)
    results = lab.results()
    assert [(r["x"], r["id"]) for r in results] == [(0, "0"), (1, "1"), (3, "3")]
    assert results[0]["pid"] == results[1]["pid"] != results[2]["pid"]
    assert lab.trials()[2]["error"].startswith("ValueError: no twos")
    assert json.loads((lab.trial_dir(3) / "params.json").read_text()) == {"x": 3}


def test_a_trial_may_keep_many_clients_connected(lab):
    script = """
        import json, socket
        clients = [socket.socket(socket.AF_UNIX) for _ in range(200)]
        for number, client in enumerate(clients):
            client.connect(os.environ["TUNE_SOCKET"])
            for message in [{"type": "hello", "protocol": 1},
                            {"type": "report", "metrics": {"n": number}}]:
                client.sendall(json.dumps(message).encode() + b"\\n")
                client.makefile().readline()
    """
    lab.run(trainable=lab.script(script))
    assert [row["n"] for row in lab.results()] == list(range(200))
