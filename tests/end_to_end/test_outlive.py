"""Trials that outlive their head, on real worker daemons."""

import json
import shutil
import signal
import socket
from pathlib import Path

import pytest
from harness import TUNECTL, counter, examples_in, free_port, is_alive, wait_for

# Makes a step whenever the number in "allowed" lets it, and notes each in "steps TRIAL RANK".
STEPPER = """
    name = f"{tunectl.trial_id()} {tunectl.rank()}"
    child = subprocess.Popen(["sleep", "1000"], start_new_session=True)
    mark("pids " + name, f"{os.getpid()} {child.pid}")
    for step in range(tunectl.iteration() + 1, 1000):
        while int((LAB / "allowed").read_text()) < step:
            time.sleep(0.005)
        with open(LAB / ("steps " + name), "a") as notes:
            print(step, file=notes)
        print("step", step, flush=True)
        def save(folder):
            (folder / f"shard{tunectl.rank()}").write_text(str(step))
        tunectl.report({"step": step}, save=save if tunectl.config().get("saves") else None)
"""
TEN = list(range(1, 11))


class Outliving:
    """A cluster whose workers outlive their head, and ten steps of STEPPER."""

    def __init__(self, lab, workers="a", outlive=600, timeout=5, cpus=0):
        self.lab = lab
        self.port = free_port()
        init = ["cluster", "init", "--address", f"127.0.0.1:{self.port}", "--out", "cluster.json"]
        lab.tunectl(*init, "--timeout", timeout, "--outlive", outlive)
        self.flags = ["--cluster", "cluster.json", "--cpus", cpus]
        self.workers = [lab.worker(name) for name in workers]

    def begin(self, trials=1, **settings):
        """Returns the head, once each trial has made three steps."""
        self.allow(3)
        trainable = self.lab.script(STEPPER)
        stop = {"training_iteration": 10}
        head = self.start(trainable=trainable, stop=stop, num_samples=trials, **settings)
        head.until(lambda: self.lab.status().get("results") == 3 * trials)
        return head

    def start(self, *flags, **settings):
        return self.lab.start(*self.flags, *flags, **settings)

    def allow(self, steps):
        (self.lab.path / "draft").write_text(str(steps))
        (self.lab.path / "draft").rename(self.lab.path / "allowed")

    def steps(self, trial=0, rank=0):
        return [int(step) for step in self.lab.marked(f"steps {trial} {rank}").split()]

    def pids(self, trial=0):
        return [int(pid) for pid in self.lab.marked(f"pids {trial} 0").split()]

    def finish(self, *flags):
        self.allow(1000)
        return self.start(*flags).wait()

    def assert_nothing_repeated(self, steps=TEN):
        assert self.steps() == steps == [result["step"] for result in self.lab.results(0)]
        assert self.lab.trials()[0]["attempts"] == 1
        log = (self.lab.trial_dir(0) / "stdout.log").read_text()
        assert log == "".join(f"step {step}\n" for step in steps)


def is_frozen(pid):
    return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] == "T"


@pytest.mark.parametrize("ending", [signal.SIGKILL, signal.SIGTERM, signal.SIGINT])
def test_a_trial_that_cannot_save_trains_on_and_is_adopted(lab, ending):
    cluster = Outliving(lab)
    head = cluster.begin()
    head.signal(ending)
    shown = head.wait(expect=-9 if ending == signal.SIGKILL else 130)
    assert ending == signal.SIGKILL or "Workers keep 1 trial for 600 s" in shown
    wait_for(
        lambda: "1 trial may run without a head until" in lab.tunectl("status", lab.dir).stdout
    )
    cluster.allow(6)
    wait_for(lambda: len(cluster.steps()) == 6)
    head = cluster.start()
    head.until(lambda: len(lab.results()) == 6)
    cluster.allow(10)
    assert "trial 0 has outlived the last head" in head.wait()
    cluster.assert_nothing_repeated()


def test_a_trial_saves_and_ends_while_there_is_no_head(lab):
    cluster = Outliving(lab)
    cluster.begin(config={"saves": True}, checkpoint={"every": 2}).kill()
    cluster.allow(10)
    wait_for(lambda: not is_alive(cluster.pids()[0]))
    cluster.finish()
    cluster.assert_nothing_repeated()
    saved = sorted(lab.trial_dir(0).glob("checkpoint_*/shard0"))
    assert [path.read_text() for path in saved] == ["2", "4", "6", "8", "10"]
    assert lab.sql("SELECT iteration FROM checkpoints") == [(2,), (4,), (6,), (8,), (10,)]


def test_a_group_on_two_nodes_is_adopted(lab):
    cluster = Outliving(lab, workers="ab")
    settings = {"scaling": {"num_workers": 2}, "checkpoint": {"every": 1}}
    cluster.begin(config={"saves": True}, wait_for_resources=True, **settings).kill()
    cluster.finish()
    cluster.assert_nothing_repeated()
    assert cluster.steps(rank=1) == TEN
    assert len(list(lab.trial_dir(0).glob("checkpoint_*/shard[01]"))) == 20


def test_a_refused_command_costs_nothing_and_a_raised_bound_reaches_the_running_trial(lab):
    cluster = Outliving(lab)
    cluster.begin().kill()
    lab.run(*cluster.flags, "--set", "seed=123", expect=2)
    head = cluster.start("--set", "stop/training_iteration=12")
    cluster.allow(4)
    head.until(lambda: len(lab.results()) == 4)
    cluster.allow(1000)
    head.wait()
    cluster.assert_nothing_repeated(list(range(1, 13)))


def test_tunectl_stop_ends_the_trials_too(lab):
    cluster = Outliving(lab)
    cluster.begin().kill()
    head = cluster.start()
    head.until(lambda: lab.status()["state"] == "running")
    lab.tunectl("stop", lab.dir)
    head.wait(expect=130)
    assert not any(map(is_alive, cluster.pids()))


def test_trials_on_the_heads_machine_end_with_it(lab):
    cluster = Outliving(lab, cpus=1)
    cluster.begin(trials=2).kill()
    cluster.finish()
    assert sorted(trial["attempts"] for trial in lab.trials()) == [1, 2]


def test_trials_end_when_the_time_is_out(lab):
    cluster = Outliving(lab, outlive=1, timeout=1000)
    cluster.begin().kill()
    wait_for(lambda: not any(map(is_alive, cluster.pids())))
    wait_for(lambda: "without a head ran out at" in lab.tunectl("status", lab.dir).stdout)
    shown = cluster.finish()
    assert "trial 0 loses 3 steps" in shown and "their time without a head ran out" in shown
    assert "is gone" not in shown


@pytest.mark.parametrize("steps", [6, 10])
def test_what_was_made_before_the_time_ran_out_is_kept(lab, steps):
    cluster = Outliving(lab, outlive=3)
    settings = {"checkpoint": {"every": 2}, "failure": {"grace_s": 0.5}}
    cluster.begin(config={"saves": True}, **settings).kill()
    cluster.allow(steps)
    wait_for(lambda: "no head has come" in cluster.workers[0].output())
    wait_for(lambda: not is_alive(cluster.pids()[0]))
    assert "loses" not in cluster.finish()
    assert cluster.steps() == TEN == [result["step"] for result in lab.results(0)]


def test_a_frozen_trial_is_killed_when_the_time_is_out(lab):
    cluster = Outliving(lab, outlive=3, timeout=2)
    head = cluster.begin()
    head.signal(signal.SIGSTOP)
    wait_for(lambda: not any(map(is_alive, cluster.pids())))
    head.kill()
    cluster.finish()
    assert cluster.steps() == [1, 2, 3, *TEN]


def test_a_worker_that_is_told_to_end_without_a_head_says_what_is_lost(lab):
    cluster = Outliving(lab, timeout=1000)
    cluster.begin().kill()
    cluster.workers[0].signal(signal.SIGTERM)
    assert "no head to take its trials" in cluster.workers[0].wait()
    lab.worker("a")
    shown = cluster.finish()
    assert "come back without its trials" in shown and "without a head is lost" in shown


def test_a_run_that_fails_leaves_its_trials_to_the_corrected_command(lab):
    cluster = Outliving(lab, workers="ab")
    cluster.begin(trials=2).kill()
    # Its trial must be placed again, which the wrong setting prevents.
    cluster.workers[1].kill()
    lab.worker("b")
    assert "Workers keep 1 trial" in cluster.start("--set", 'resources={"cpu": 40}').wait(expect=1)
    assert cluster.finish().count("is adopted") == 1
    assert sorted(len(cluster.steps(trial)) for trial in (0, 1)) == [10, 13]


def test_a_stop_that_ends_the_run_at_once_is_answered(lab):
    cluster = Outliving(lab, workers="")
    lab.write(**counter(steps=1))
    for _ in range(6):
        lab.tunectl("run", "exp.json", *cluster.flags, "--detach")
        lab.tunectl("stop", lab.dir)


def test_a_worker_that_cannot_tell_freezes_its_trials_and_the_next_head_thaws_them(lab):
    cluster = Outliving(lab)
    head = cluster.begin()
    head.signal(signal.SIGSTOP)
    wait_for(lambda: all(map(is_frozen, cluster.pids())))
    head.kill()
    # It cannot know what that head did before it died.
    wait_for(lambda: "the head is gone" in cluster.workers[0].output())
    assert all(map(is_frozen, cluster.pids()))
    cluster.finish()
    cluster.assert_nothing_repeated()


def test_a_trial_that_a_new_head_has_moved_is_ended_where_it_was(lab):
    cluster = Outliving(lab, timeout=2)
    cluster.begin().kill()
    old = cluster.pids()
    # What accepts connections and says nothing may stand before a live head.
    with socket.create_server(("127.0.0.1", cluster.port)):
        wait_for(lambda: all(map(is_frozen, old)))
        cluster.workers[0].signal(signal.SIGSTOP)
    lab.worker("b")
    head = cluster.start()
    head.until(lambda: lab.status().get("results") == 6)
    cluster.allow(5)
    cluster.workers[0].signal(signal.SIGCONT)
    wait_for(lambda: not any(map(is_alive, old)))
    cluster.allow(10)
    head.wait()
    assert cluster.steps() == [1, 2, 3, *TEN]


def start_other(lab, cluster):
    (lab.path / "other.json").write_text(json.dumps({"name": "other", **counter(steps=1)}))
    return lab.spawn(TUNECTL, "run", "other.json", *cluster.flags)


def test_trials_go_on_beside_a_head_of_another_experiment(lab):
    cluster = Outliving(lab)
    cluster.begin().kill()
    other = start_other(lab, cluster)
    other.until(lambda: f"node a keeps trials of {lab.dir} until" in other.output())
    cluster.allow(6)
    wait_for(lambda: len(cluster.steps()) == 6)
    lab.worker("b")
    other.wait()
    cluster.finish()
    cluster.assert_nothing_repeated()


def test_another_experiment_gets_the_worker_once_the_time_is_out(lab):
    cluster = Outliving(lab, outlive=3)
    cluster.begin().kill()
    assert f"gives up the trials of {lab.dir}" in start_other(lab, cluster).wait()
    wait_for(lambda: not any(map(is_alive, cluster.pids())))


def test_an_experiment_that_is_begun_anew_does_not_wait_for_its_old_trials(lab):
    cluster = Outliving(lab)
    cluster.begin().kill()
    shutil.rmtree(lab.dir)
    assert f"gives up the trials of {lab.dir}" in cluster.start(**counter(steps=1)).wait()


def test_a_run_of_only_one_of_two_experiments_on_a_worker_is_refused(lab):
    cluster = Outliving(lab, workers="")
    lab.worker("a", "--cpus", 2)
    cluster.allow(3)
    lab.write(trainable=lab.script(STEPPER), stop={"training_iteration": 10})
    settings = json.loads((lab.path / "exp.json").read_text())
    (lab.path / "other.json").write_text(json.dumps({**settings, "name": "other"}))
    both = [TUNECTL, "run", "exp.json", "other.json", *cluster.flags]
    head = lab.spawn(*both)
    head.until(lambda: (lab.path / "steps 0 0").exists() and len(cluster.steps()) == 6)
    head.kill()
    shown = cluster.start().wait(expect=1)
    assert "which this run would end" in shown and str(lab.dir.with_name("other")) in shown
    cluster.allow(10)
    assert lab.spawn(*both).wait().count("is adopted") == 2
    assert sorted(cluster.steps()) == sorted(TEN * 2)


def test_the_time_may_be_a_duration_and_bad_ones_are_refused(lab):
    init = ["cluster", "init", "--address", "127.0.0.1:1", "--out", "cluster.json"]
    for bad in ("-1", "soon", "1e9"):
        assert "--outlive" in lab.tunectl(*init, f"--outlive={bad}", expect=2).stderr
    lab.tunectl(*examples_in("clusters.md", "sh")[3].split()[1:])
    assert json.loads(lab.marked("cluster.json"))["outlive_s"] == 7200
    lab.write(**counter(steps=1), cluster={"type": "slurm", "outlive_s": -1})
    assert "cluster/outlive_s" in lab.tunectl("check", "exp.json", expect=2).stderr
