"""The logs of the head and of workers, and the events command."""

import contextlib
import csv
import json
import os
import re
import signal
import subprocess

from harness import PATIENCE, TUNECTL, counter, wait_for

LINE = r"\d{4}-\d\d-\d\d [\d:.]{12}[-+][\d:]{5} (debug|info|warning|error) +\S.*"


def messages(lab, *flags):
    return [event["message"] for event in lab.read("events", *flags)]


def assert_in_order(lines, *patterns):
    rest = iter(lines)
    for pattern in patterns:
        assert any(re.search(pattern, line) for line in rest), (pattern, lines)


def test_the_heads_log_tells_of_a_failure_without_the_trials_secrets(lab):
    trainable = lab.script("""
        if first_time("failed"):
            raise RuntimeError(os.environ["TOKEN"] + os.environ["PIN"])
        tunectl.report({"loss": 1})
    """)
    env = {"TOKEN": "swordfish", "PIN": "x9z"}
    lab.run("--quiet", trainable=trainable, env=env, failure={"max_failures": 1})
    text = (lab.dir / "head.log").read_text()
    assert all(re.fullmatch(LINE, line) for line in text.splitlines())
    assert "swordfish" not in text and "x9z" not in text and " debug " not in text
    assert_in_order(
        text.splitlines(),
        r"tunectl \S+ runs this experiment as process \d+",
        "warning attempt 1 of trial 0 .* failed, and will be retried; see trials/00000/error.txt",
        "attempt 2 of trial 0 started on .* as the last one failed",
        "the run finished",
    )
    lab.run()
    assert (lab.dir / "head.log").read_text().startswith(text)


def test_a_run_that_ends_over_its_trials_errors_does_not_quote_them_in_the_log(lab):
    trainable = {"command": ["sh", "-c", "echo error: $PIN >&2; false"]}
    assert (
        "x9z" in lab.run(trainable=trainable, env={"PIN": "x9z"}, num_samples=20, expect=1).stderr
    )
    text = (lab.dir / "head.log").read_text()
    assert "all failed in the same way" in text and "x9z" not in text


def test_verbose_shows_the_log_and_twice_shows_more(lab):
    once = lab.run("--verbose", "--quiet", **counter(steps=1)).stderr
    assert "info    exp: attempt 1 of trial 0 started" in once and "debug" not in once
    twice = lab.run("-vv", "--set", "num_samples=2").stderr
    assert "debug   exp: trial 1 saved checkpoint 0" in twice
    assert "trial 1 saved checkpoint 0" in (lab.dir / "head.log").read_text()


def test_events_give_decisions_and_their_consequences_in_every_format(lab):
    scheduler = {"type": "asha", "promote": True, "reduction_factor": 2, "max_t": 2}
    settings = counter(rate={"grid_search": [2, 1]})
    lab.run("--cpus", 1, **settings, metric="sum", mode="max", scheduler=scheduler)
    assert_in_order(
        messages(lab, "--trial", 0),
        "trial 0 was created with",
        "attempt 1 of trial 0 started on",
        r"the scheduler pauses trial 0 \(at iteration 1, with 2\)",
        "attempt 1 of trial 0 on .* left, as the scheduler paused it",
        "attempt 2 of trial 0 started on .* from iteration 1, as the scheduler resumed it",
        "trial 0 met a bound .*: training_iteration >= 2",
    )
    events = lab.read("events")
    assert {event["trial_id"] for event in lab.read("events", "--trial", 1)} == {1}
    assert set(events[0]) == {"time", "kind", "message"}
    assert (events[0]["kind"], events[-1]["kind"]) == ("run_started", "run_ended")
    assert [event["time"] for event in events] == sorted(event["time"] for event in events)
    text = lab.tunectl("events", lab.dir, "--format", "csv").stdout
    assert [row["message"] for row in csv.DictReader(text.splitlines())] == messages(lab)
    assert len(lab.tunectl("events", lab.dir).stdout.splitlines()) == len(events) + 1
    assert "no trial 7" in lab.tunectl("events", lab.dir, "--trial", 7, expect=2).stderr


def test_a_quiet_run_records_the_loss_of_a_node_and_follow_ends_with_the_run(lab):
    trainable = lab.script("first_time('began') and hang()")
    head = lab.start(*lab.cluster(timeout=2), "--quiet", trainable=trainable, env={"K": "sesame"})
    first = lab.worker("a")
    head.until(lambda: lab.has("began"))
    follower = lab.spawn(TUNECTL, "events", lab.dir, "--follow", "--format", "json")
    follower.until(lambda: "started on a" in follower.output())
    first.kill()
    second = lab.worker("b", "--verbose")
    assert "is gone" not in head.wait()
    assert json.loads(follower.wait()) == lab.read("events")
    assert_in_order(
        messages(lab),
        "node a has joined",
        "node a is gone: it has been silent",
        "attempt 1 of trial 0 on a was lost, as its node went away",
        "attempt 2 of trial 0 started on b from iteration 0, as the last one was lost",
    )
    second.signal(signal.SIGTERM)
    assert "attempt 2 of trial 0" in second.wait()
    text = (lab.path / "b" / "tunectl-worker" / "worker.log").read_text()
    assert all(re.fullmatch(LINE, line) for line in text.splitlines()) and "sesame" not in text
    assert_in_order(
        text.splitlines(), "joined the head", "trial 0.* started", "trial 0.* ended", "drained"
    )


@contextlib.contextmanager
def blocked_head(lab, *flags):
    """A head whose standard error is a full pipe, and the end to read that from."""
    ours, theirs = os.pipe()
    os.set_blocking(theirs, False)
    for size in (4096, 1):
        with contextlib.suppress(BlockingIOError):
            while True:
                os.write(theirs, b"\n" * size)
    os.set_blocking(theirs, True)
    command = [TUNECTL, "run", "exp.json", "--cpus", "2", *flags]
    head = subprocess.Popen(command, cwd=lab.path, env=lab.env, stderr=theirs)
    os.close(theirs)
    try:
        with open(ours) as pipe:
            yield head, pipe
    finally:
        head.kill()
        head.wait()


def test_a_blocked_stderr_holds_up_no_trial_and_loses_no_line(lab):
    lab.write(
        **counter(steps=1), num_samples=600, reuse_processes=True, checkpoint={"at_end": False}
    )
    with blocked_head(lab, "--verbose") as (head, pipe):
        wait_for(lambda: lab.status().get("state") == "finished")
        assert len(re.findall(r"trial \d+ finished after", pipe.read())) == 600
        assert head.wait(PATIENCE) == 0


def test_one_signal_ends_a_head_whose_stderr_is_blocked(lab):
    lab.write(trainable=lab.script("mark('began'); hang()"), failure={"grace_s": 0})
    with blocked_head(lab) as (head, _):
        wait_for(lambda: lab.has("began"))
        head.terminate()
        assert head.wait(PATIENCE) == 130
    assert lab.status()["reason"] == "a signal came"
