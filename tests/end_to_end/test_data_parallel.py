"""The examples of data-parallel training, on one node and on two."""

import http.client
import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest
from harness import BUILD, PRELUDE, ROOT, TUNECTL
from services import tool
from test_cluster import Network

EXAMPLES = ROOT / "examples"
FASHION = [
    EXAMPLES / "fashion" / "data_parallel.json",
    f"--set=trainable/plugin={BUILD}/examples/libdata_parallel_mlp.so",
]

# Takes the place of an example's script, and kills one rank once. By then the other is, or soon
# will be, waiting for its gradients.
SABOTEUR = """
import runpy

def report(*arguments, report=tunectl.report, **options):
    report(*arguments, **options)
    place = (tunectl.trial_id(), tunectl.rank(), tunectl.iteration())
    if place == (0, 1, 1) and first_time("kill"):
        os.kill(os.getpid(), signal.SIGKILL)

tunectl.report = report
runpy.run_path("original.py")
"""


def changes(*settings):
    return ["--storage=results", *(f"--set={text}" for text in ("name=exp", *settings))]


def run_here(lab, *arguments):
    lab.tunectl("run", *arguments, "--cpus", 2)


def run_on_two_nodes(lab, *arguments):
    """Each node has one CPU, and an address of its own that is no loopback."""
    pair = ["unshare", "--net", "ip", "link", "add", "x", "type", "veth", "peer", "name", "y"]
    if os.geteuid() != 0 or subprocess.run(pair, capture_output=True).returncode:
        pytest.skip("this user may not make network namespaces")
    network = Network(lab)
    lab.spawn(*network.inside("head"), "sh", "-c", "echo 1 >/proc/sys/net/ipv4/ip_forward").wait()
    lab.tunectl("cluster", "init", "--address", "192.0.2.1:7300", "--out", "c.json")
    for name in "ab":
        network.ip(name, "route add default via 192.0.2.1")
        place = ["--name", name, "--work-dir", name, "--cpus", 1]
        lab.spawn(*network.inside(name), TUNECTL, "worker", "--cluster", "c.json", *place)
    waiting = ["--cluster", "c.json", "--cpus", 0, "--set=wait_for_resources=true"]
    lab.spawn(*network.inside("head"), TUNECTL, "run", *arguments, *waiting).wait()


def by_rank(result, key):
    return [rank[key] for rank in result["ranks"]]


@pytest.mark.parametrize("run", [run_here, run_on_two_nodes])
def test_the_perceptrons_ranks_learn_one_model_from_different_shards(lab, run):
    run(lab, *FASHION, *changes("num_samples=2", "stop/training_iteration=2"))
    assert lab.statuses() == 2 * ["TERMINATED"]
    for result in lab.results():
        assert len(set(by_rank(result, "train_loss"))) == 2
        assert len(set(by_rank(result, "val_loss"))) == 1
    assert lab.read("best")["result"]["val_accuracy"] > 0.83


def run_trainer(lab, **settings):
    """Returns the two accuracies and the checkpoint that the example prints."""
    settings = {"name": "exp", "stop": {"training_iteration": 2}, **settings}
    printed = lab.spawn(BUILD / "bin" / "fashion_trainer", json.dumps(settings)).wait()
    first, second, best = (line.split()[-1] for line in printed.splitlines())
    return [float(first), float(second)], lab.path / best


def test_a_trainer_trains_the_perceptron(lab):
    accuracies, best = run_trainer(lab)
    assert min(accuracies) > 0.8
    assert (best / "model").exists()


def test_impala_balances_the_pole_with_as_many_workers_as_its_config_says(lab):
    plugin = f"trainable/plugin={BUILD}/examples/libimpala.so"
    run_here(lab, EXAMPLES / "impala" / "impala.json", *changes(plugin))
    trials = lab.trials()
    assert [trial["last_result"]["mean_return"] >= 195 for trial in trials] == [True, True]
    assert lab.results(0)[0]["mean_return"] < 100
    sizes = "SELECT json_array_length(body, '$.request.bundles') AS n FROM facts WHERE n"
    assert lab.sql(sizes) == [(3,), (5,)]


def test_horovods_store_speaks_http_as_its_gloo_controller_does(lab):
    trainable = lab.script("""
        address = "{HOROVOD_GLOO_RENDEZVOUS_ADDR}:{HOROVOD_GLOO_RENDEZVOUS_PORT}"
        mark(f"rank{tunectl.rank()}", address.format(**os.environ))
        await_mark("end")
    """)
    head = lab.start(trainable=trainable, scaling={"num_workers": 2}, group={"backend": "horovod"})
    head.until(lambda: lab.has("rank0") and lab.has("rank1"))

    def ask(rank, method, body=None):
        connection = http.client.HTTPConnection(lab.marked(f"rank{rank}"))
        connection.request(method, "/global/0", body)
        with connection.getresponse() as answer:
            return answer.status, answer.read()

    assert ask(1, "GET") == (404, b"")
    assert ask(0, "PUT", b"\0address") == ask(0, "DELETE") == (200, b"")
    assert ask(1, "GET") == (200, b"\0address")
    lab.mark("end")
    head.wait()
    with pytest.raises(ConnectionRefusedError):
        ask(0, "GET")


def run_sabotaged(lab, run, file, script, *settings):
    """Runs a framework's example, of which trial 0 must lose a rank and go on from step 1."""
    lab.env["PATH"] = f"{Path(tool('frameworks', 'python3')).parent}:{lab.env['PATH']}"
    shutil.copytree(EXAMPLES / "frameworks", lab.path, dirs_exist_ok=True)
    (lab.path / script).rename(lab.path / "original.py")
    (lab.path / script).write_text(PRELUDE + SABOTEUR)
    always = ["files/original=original.py", "checkpoint/every=1", "failure/max_failures=1"]
    run(lab, file, *changes("config/images=3000", *always, *settings))
    assert set(lab.statuses()) == {"TERMINATED"}
    error = (lab.trial_dir(0) / "error.txt").read_text()
    assert "rank 1: its process was killed by SIGKILL" in error
    assert lab.sql("SELECT from_sequence FROM attempts WHERE trial = 0")[:2] == [(0,), (1,)]


@pytest.mark.services
@pytest.mark.parametrize("run", [run_here, run_on_two_nodes])
def test_torch_ddp_under_pbt_outlives_a_rank_and_the_poor_trial_catches_up(lab, run):
    rates = 'config/lr={"grid_search": [0.03, 1e-6]}'
    run_sabotaged(lab, run, "torch_pbt.json", "torch_ddp.py", rates, "stop/training_iteration=3")
    for result in lab.results():
        assert len(set(by_rank(result, "train_loss"))) == 2
        assert len(set(by_rank(result, "val_accuracy"))) == 1
    *before, after = (result["val_accuracy"] for result in lab.results(1))
    assert max(before) < 0.4 and after > 0.7


@pytest.mark.services
@pytest.mark.parametrize("run", [run_here, run_on_two_nodes])
def test_keras_mirrors_its_model_and_outlives_a_rank(lab, run):
    short = ["config/lr=0.1", "stop/training_iteration=3"]
    run_sabotaged(lab, run, "keras.json", "keras_mirrored.py", *short)
    results = lab.results()
    assert [by_rank(result, "replicas") for result in results] == 3 * [[2, 2]]
    assert all(len(set(by_rank(result, "loss"))) == 1 for result in results)
    assert results[1]["loss"] < 0.8 * results[0]["loss"]
    assert results[-1]["accuracy"] > 0.6


@pytest.mark.services
@pytest.mark.parametrize(("run", "local_size"), [(run_here, 2), (run_on_two_nodes, 1)])
def test_horovod_averages_gradients_and_outlives_a_rank(lab, run, local_size):
    short = ["config/lr=0.1", "stop/training_iteration=4"]
    run_sabotaged(lab, run, "horovod.json", "horovod_torch.py", *short)
    last = lab.results()[-1]
    assert by_rank(last, "horovod") == [
        {"rank": rank, "size": 2, "local_size": local_size} for rank in range(2)
    ]
    assert len(set(by_rank(last, "val_accuracy"))) == 1
    assert last["val_accuracy"] > 0.55
