"""Worker daemons on loopback, each with a folder of its own."""

import json
import os
import shutil
import signal
import stat
import subprocess
from pathlib import Path

import pytest
from harness import BUILD, PLUGIN, TUNECTL, counter, is_alive, wait_for

# Counts to 10. Before step 6 it names itself in "held", and waits for "go".
HELD_AT_6 = """
    step = int((tunectl.checkpoint() / "step").read_text()) if tunectl.checkpoint() else 0
    node = Path.cwd().relative_to(LAB).parts[0]
    while True:
        step += 1
        if step == 6 and first_time("was held"):
            mark("held", os.getpid())
            await_mark("go")
        tunectl.report({"step": step, "node": node, "done": step == 10},
                       save=lambda folder: (folder / "step").write_text(str(step)))
"""


def held_on_a(lab, timeout=30, script=HELD_AT_6, **settings):
    flags = lab.cluster(timeout)
    worker = lab.worker("a")
    head = lab.start(
        *flags, trainable=lab.script(script), **{"checkpoint": {"every": 4}, **settings}
    )
    head.until(lambda: lab.has("held"))
    return head, worker


def nodes_by_step(lab):
    assert [r["step"] for r in lab.results()] == list(range(1, len(lab.results()) + 1))
    return "".join(r["node"] for r in lab.results())


def test_plugin_and_files_reach_each_node_once_and_workers_outlive_the_head(lab):
    flags = lab.cluster()
    workers = [lab.worker(name) for name in "ab"]
    (lab.path / "data.txt").write_text("from the head\n")
    both = {"bundles": [{"cpu": 1}, {"cpu": 1}]}
    lab.run(
        *flags,
        trainable={"plugin": PLUGIN, "name": "ReadData"},
        files={"data": "data.txt"},
        resources=both,
        num_samples=3,
        wait_for_resources=True,
    )
    assert [r["text"] for r in lab.results()] == 3 * ["from the head"]

    def cached():
        return {path: path.stat().st_mtime_ns for path in lab.path.glob("[ab]/*/inputs/*")}

    before = cached()
    assert len(before) in (2, 4)
    lab.run(*flags, "--set", "num_samples=6")
    assert lab.statuses() == 6 * ["TERMINATED"]
    assert before.items() <= cached().items()
    for worker in workers:
        worker.signal(signal.SIGTERM)
        worker.wait()


def test_a_remote_command_finds_its_files_and_its_folder_and_logs_come_back(lab):
    (lab.path / "lib").mkdir()
    (lab.path / "lib" / "helper.py").write_text("ANSWER = 42")
    trainable = lab.script("""
        from lib.helper import ANSWER
        assert Path.cwd() != LAB
        print("answer", ANSWER)
        (tunectl.trial_dir() / "plots").mkdir(exist_ok=True)
        with open(tunectl.trial_dir() / "plots" / "curve.txt", "a") as out:
            out.write("attempt\\n")
        sys.exit(first_time("failed once"))
    """)
    flags = lab.cluster()
    lab.worker("a")
    lab.run(
        *flags,
        trainable=trainable,
        config={"x": 1},
        files={"lib": "lib"},
        failure={"max_failures": 1},
    )
    assert (lab.trial_dir(0) / "plots" / "curve.txt").read_text() == 2 * "attempt\n"
    assert (lab.trial_dir(0) / "stdout.log").read_text() == 2 * "answer 42\n"
    assert json.loads((lab.trial_dir(0) / "params.json").read_text()) == {"x": 1}


def test_a_checkpoint_resumes_elsewhere_after_its_node_and_folder_are_gone(lab):
    head, worker = held_on_a(lab, timeout=3)
    worker.kill()
    shutil.rmtree(lab.path / "a")
    lab.worker("b")
    assert "node a is gone" in head.wait()
    assert nodes_by_step(lab) == "aaaabbbbbb"


@pytest.mark.parametrize("remote", [False, True])
def test_a_checkpoint_is_in_the_record_when_its_report_returns(lab, remote):
    trainable = lab.script("""
        import sqlite3
        record = sqlite3.connect(LAB / "results" / "exp" / "experiment.db")
        for step in range(1, 31):
            tunectl.report({}, save=lambda folder: (folder / "weights").touch())
            assert record.execute("SELECT count(*) FROM checkpoints").fetchall() == [(step,)]
        record.close()
    """)
    flags = lab.cluster() if remote else []
    if remote:
        lab.worker("a")
    lab.run(*flags, trainable=trainable, checkpoint={"every": 1})
    assert lab.checkpoints(0) == list(range(30))


def test_a_worker_that_starts_again_is_known_at_once(lab):
    head, worker = held_on_a(lab, timeout=1000)
    worker.kill()
    lab.worker("a")
    assert "it has started again" in head.wait()
    assert nodes_by_step(lab) == 10 * "a"


def test_a_brief_freeze_is_harmless(lab):
    head, worker = held_on_a(lab, timeout=1000)
    worker.signal(signal.SIGSTOP)
    lab.mark("go")
    elapsed = lab.status()["elapsed_s"]
    head.until(lambda: lab.status()["elapsed_s"] > elapsed + 1)
    worker.signal(signal.SIGCONT)
    head.wait()
    assert (nodes_by_step(lab), lab.trials()[0]["attempts"]) == (10 * "a", 1)


def test_a_long_freeze_moves_the_trial_and_its_late_output_is_refused(lab):
    script = HELD_AT_6.replace(
        "step += 1", "step += 1; node == 'b' and step == 8 and (mark('moved'), await_mark('end'))"
    )
    head, worker = held_on_a(lab, timeout=3, script=script)
    worker.signal(signal.SIGSTOP)
    lab.worker("b")
    head.until(lambda: lab.has("moved"))
    lab.mark("go")
    worker.signal(signal.SIGCONT)
    wait_for(lambda: not is_alive(lab.marked("held")))
    head.until(lambda: head.output().count("node a has joined") == 2)
    lab.mark("end")
    head.wait()
    assert nodes_by_step(lab) == "aaaabbbbbb"


def test_sigterm_drains_a_worker(lab):
    head, worker = held_on_a(lab, checkpoint={}, failure={"grace_s": 1000})
    worker.signal(signal.SIGTERM)
    head.until(lambda: lab.draining() == [True])
    lab.mark("go")
    worker.wait()
    lab.worker("b")
    head.wait()
    assert nodes_by_step(lab) == "aaaaaabbbb"


def test_a_worker_that_loses_its_head_ends_its_trials_and_serves_the_next(lab):
    head, _ = held_on_a(lab, timeout=3)
    head.until(lambda: len(lab.results()) == 5)
    head.kill()
    wait_for(lambda: not is_alive(lab.marked("held")))
    lab.run("--cluster", "cluster.json", "--cpus", 0)
    assert nodes_by_step(lab) == 10 * "a"


def test_a_damaged_checkpoint_is_noticed_on_another_node(lab):
    head, worker = held_on_a(lab, timeout=3, checkpoint={"every": 2})
    (lab.trial_dir(0) / "checkpoint_000001" / "step").write_text("9")
    worker.kill()
    lab.worker("b")
    assert "is damaged" in head.wait()
    assert nodes_by_step(lab) == "aabbbbbbbb"


def test_a_linked_program_travels_to_its_workers(lab):
    lab.cluster()
    lab.worker("a")
    lab.spawn(BUILD / "tests" / "cluster_program", "cluster.json").wait()
    for name in ("first", "second"):
        assert [r["blob"] for r in lab.read("results", dir=f"results/{name}")] == 2 * [
            f"for {name}"
        ]


def test_status_shows_what_a_group_holds_and_why_a_trial_waits(lab):
    bundles = [{"cpu": 1, "custom": 4}] + 2 * [{"cpu": 2, "gpu": 1, "custom": 3}]
    trainable = lab.script("await_mark(f'go{tunectl.trial_id()}')")
    flags = lab.cluster()
    head = lab.start(
        *flags, trainable=trainable, resources={"bundles": bundles}, wait_for_resources=True
    )
    head.until(lambda: lab.status().get("waiting"))
    assert "waiting" in lab.tunectl("status", lab.dir).stdout
    for name in "ab":
        lab.worker(name, "--cpus", 4, "--gpus", 1, "--resource", "custom=8")
    head.until(lambda: lab.statuses() == ["RUNNING"] and not lab.status()["waiting"])
    resources = lab.status()["resources"]
    assert [
        resources["total"][name] - resources["free"][name] for name in ("cpu", "gpu", "custom")
    ] == [5, 2, 10]
    lab.mark("go0")
    head.wait()


def test_a_request_that_no_node_could_hold_is_an_error_that_shows_the_nodes(lab):
    flags = lab.cluster()
    for name in ("left", "right"):
        worker = lab.worker(name)
        worker.until(lambda: "waiting for the head" in worker.output())  # noqa: B023
    error = lab.run(*flags, "--quiet", **counter(steps=1), resources={"cpu": 2}, expect=1).stderr
    assert all(text in error for text in ("{cpu 2}", "left", "right", "cpu 1"))
    assert (
        "gpu 1"
        in lab.run(
            "--gpus", 0, "--storage", "other", **counter(), resources={"gpu": 1}, expect=2
        ).stderr
    )


@pytest.mark.parametrize(("share", "fit"), [(0.6, 2), (0.4, 4), (0.1, 20)])
def test_shares_of_gpus_are_counted_card_by_card(lab, share, fit):
    lab.env["CUDA_VISIBLE_DEVICES"] = "2,GPU-5f3a"
    script = 'tunectl report cards="x$CUDA_VISIBLE_DEVICES"; exec sleep 1000'
    head = lab.start(
        trainable={"command": ["sh", "-c", script]}, resources={"gpu": share}, num_samples=30
    )
    head.until(lambda: lab.status().get("results") == fit)
    assert lab.statuses().count("RUNNING") == fit
    assert sorted(r["cards"] for r in lab.results()) == fit // 2 * ["x2"] + fit // 2 * ["xGPU-5f3a"]


def test_a_cpu_trial_sees_no_gpu(lab):
    script = 'tunectl report cards="x${CUDA_VISIBLE_DEVICES-unset}"'
    lab.run("--gpus", 2, trainable={"command": ["sh", "-c", script]})
    assert lab.results()[0]["cards"] == "x"


def test_a_trainable_computes_its_request(lab):
    settings = {
        "trainable": {"plugin": PLUGIN, "name": "Rollouts"},
        "config": {"workers": {"grid_search": [1, 2]}},
    }
    for request in ({"resources": {"cpu": 1}}, {"scaling": {"num_workers": 2}}):
        assert "computes its own request" in lab.run(**settings, **request, expect=2).stderr
    lab.run(**settings)
    assert [r["bundles"] for r in lab.results()] == [
        [{"cpu": 1}] + n * [{"cpu": 0.5}] for n in (1, 2)
    ]


def test_a_small_trial_overtakes_one_that_does_not_fit(lab):
    trainable = lab.script("""
        mark(f"ran{tunectl.trial_id()}")
        tunectl.trial_id() == 1 and await_mark("ran3")
    """)
    lab.run(
        trainable=trainable,
        config={"cpu": {"grid_search": [1, 1, 2, 1]}},
        resources={"cpu": "{cpu}"},
    )
    assert lab.sql("SELECT trial FROM attempts ORDER BY started, trial") == [(0,), (1,), (3,), (2,)]


def test_experiments_in_one_run_share_the_machine(lab):
    for name in "xy":
        lab.write(name, trainable=lab.script("await_mark('go')"), num_samples=4)
    head = lab.spawn(TUNECTL, "run", "x.json", "y.json", "--cpus", 4)

    def running(name):
        exists = lab.has(f"results/{name}/experiment.db")
        return exists and lab.read("status", dir=f"results/{name}")["trials"]["RUNNING"]

    head.until(lambda: running("x") + running("y") == 4)
    assert running("x") == 2
    lab.mark("go")
    head.wait()


def test_large_checkpoints_move_in_little_memory(lab):
    trainable = lab.script("""
        for step in range(3):
            tunectl.report({}, save=lambda d: (open(d / "w", "w").truncate((128 << 20) + step)))
        mark(f"saved{tunectl.trial_id()}")
        await_mark("go")
    """)
    flags = lab.cluster()
    worker = lab.worker("a", "--cpus", 2)
    head = lab.start(*flags, trainable=trainable, num_samples=2, checkpoint={"every": 1, "keep": 2})
    head.until(lambda: lab.has("saved0") and lab.has("saved1"))
    peaks = [
        int(Path(f"/proc/{p.pid}/status").read_text().split("VmHWM:")[1].split()[0])
        for p in (head, worker)
    ]
    lab.mark("go")
    head.wait()
    assert lab.checkpoints(0) == lab.checkpoints(1) == [1, 2]
    sanitized = BUILD.name.endswith("san")
    assert sanitized or max(peaks) < 100 << 10
    for name in ("results", "a"):
        shutil.rmtree(lab.path / name, ignore_errors=True)


def test_another_clusters_worker_is_refused_and_the_key_stays_secret(lab):
    flags = lab.cluster()
    lab.cluster(name="other.json", port=lab.port)
    assert stat.S_IMODE((lab.path / "cluster.json").stat().st_mode) == 0o600
    head = lab.start(*flags, **counter(steps=1))
    assert "another cluster" in lab.worker("intruder", cluster="other.json").wait(1)
    assert head.until(lab.status)["nodes"] == []
    worker = lab.worker("a")
    head.wait()
    key = json.loads(lab.marked("cluster.json"))["private_key"].splitlines()[1].encode()
    for path in [head.log, worker.log, *lab.dir.rglob("*")]:
        assert path.is_dir() or key not in path.read_bytes()


def test_a_cluster_file_needs_its_credentials_and_is_never_overwritten(lab):
    lab.cluster()
    assert (
        "exists"
        in lab.tunectl(
            "cluster", "init", "--address", "a:1", "--out", "cluster.json", expect=2
        ).stderr
    )
    assert (
        "HOST:PORT"
        in lab.tunectl("cluster", "init", "--address", "a", "--out", "c.json", expect=2).stderr
    )
    lab.write("bare", address="127.0.0.1:1")
    assert "credentials" in lab.worker("a", cluster="bare.json").wait(2)


def test_two_workers_cannot_share_a_folder(lab):
    lab.cluster()
    first = lab.worker("a")
    first.until(lambda: "offers" in first.output())
    assert f"process {first.pid}" in lab.worker("a").wait(2)


class Network:
    """A namespace for the head and one for each worker, joined only by veth pairs."""

    def __init__(self, lab):
        self.holders = {}
        for name in ("head", "a", "b"):
            holder = self.holders[name] = lab.spawn(
                "unshare", "--net", "sh", "-c", "echo up; exec sleep 1000"
            )
            holder.until(holder.output)
            self.ip(name, "link set lo up")
        self.ip("head", "address add 192.0.2.1/32 dev lo")
        for name, address in (("a", "192.0.2.2"), ("b", "192.0.2.3")):
            self.ip(
                "head",
                f"link add to_{name} type veth peer name uplink netns {self.holders[name].pid}",
            )
            self.ip("head", f"address add 192.0.2.1 peer {address} dev to_{name}")
            self.ip("head", f"link set to_{name} up")
            self.ip(name, f"address add {address} peer 192.0.2.1 dev uplink")
            self.ip(name, "link set uplink up")

    def inside(self, name):
        return ["nsenter", f"--net=/proc/{self.holders[name].pid}/ns/net"]

    def ip(self, name, words):
        subprocess.run([*self.inside(name), "ip", *words.split()], check=True)


@pytest.fixture
def network(lab):
    trial_pair = ["unshare", "--net", "ip", "link", "add", "x", "type", "veth", "peer", "name", "y"]
    if os.geteuid() != 0 or subprocess.run(trial_pair, capture_output=True).returncode:
        pytest.skip("this user may not make network namespaces")
    return Network(lab)


def test_a_rank_on_the_heads_host_is_not_given_out_as_loopback(lab, network):
    lab.tunectl("cluster", "init", "--address", "[::]:7300", "--out", "near.json")
    cluster = json.loads(lab.marked("near.json"))
    (lab.path / "far.json").write_text(json.dumps({**cluster, "address": "192.0.2.1:7300"}))
    lab.write(
        trainable=lab.script("import json; tunectl.report(json.loads(os.environ['TF_CONFIG']))"),
        scaling={"num_workers": 2},
        group={"backend": "tensorflow"},
        wait_for_resources=True,
    )
    lab.spawn(*network.inside("a"), TUNECTL, "worker", "--cluster", "far.json", "--cpus", 1)
    run = ["run", "exp.json", "--cluster", "near.json", "--cpus", 1]
    lab.spawn(*network.inside("head"), TUNECTL, *run).wait()
    places = lab.results()[0]["cluster"]["worker"]
    assert sorted(place.split(":")[0] for place in places) == ["192.0.2.1", "192.0.2.2"]


@pytest.mark.parametrize("long_cut", [False, True])
def test_a_link_is_cut_and_restored(lab, network, long_cut):
    lab.tunectl(
        "cluster",
        "init",
        "--address",
        "192.0.2.1:7300",
        "--out",
        "c.json",
        "--timeout",
        3 if long_cut else 1000,
    )
    script = HELD_AT_6.replace(
        "step += 1", "step += 1; step == 8 and (mark('at 8'), await_mark('end'))"
    )
    lab.write(trainable=lab.script(script), checkpoint={"every": 4})

    def start_worker(name):
        place = ["--name", name, "--work-dir", name, "--cpus", 1]
        lab.spawn(*network.inside(name), TUNECTL, "worker", "--cluster", "c.json", *place)

    head = lab.spawn(
        *network.inside("head"), TUNECTL, "run", "exp.json", "--cluster", "c.json", "--cpus", 0
    )
    start_worker("a")
    head.until(lambda: lab.has("held") and len(lab.results()) == 5)
    start_worker("b")
    head.until(lambda: "node b has joined" in head.output())
    network.ip("head", "link set to_a down")
    if not long_cut:
        lab.mark("go")
    head.until(lambda: lab.has("at 8"))
    if long_cut:
        wait_for(lambda: not is_alive(lab.marked("held")))
    else:
        assert len(lab.results()) == 5
    network.ip("head", "link set to_a up")
    head.until(lambda: not long_cut or head.output().count("node a has joined") == 2)
    lab.mark("end")
    head.wait()
    assert nodes_by_step(lab) == ("aaaabbbbbb" if long_cut else 10 * "a")
    assert lab.results()[0]["node_ip"] == "192.0.2.2"


def test_the_console_names_the_node_of_each_failure(lab):
    flags = lab.cluster()
    lab.worker("a")
    script = lab.script("raise ValueError('no driver')")
    done = lab.run(*flags, trainable=script, failure={"max_failures": 1}, expect=1)
    assert "trial 0 failed on a, and will be retried: its process exited" in done.stderr
    assert "trial 0 failed on a: its process exited" in done.stderr
