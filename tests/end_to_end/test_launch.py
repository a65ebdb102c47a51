"""What `cluster` does before any manager is asked. test_slurm.py and test_kubernetes.py go on."""

import json
import signal

import pytest
from harness import TUNECTL, counter, wait_for

SLURM = {"type": "slurm", "address": "127.0.0.1"}


@pytest.mark.parametrize(
    ("cluster", "message"),
    [
        ({"type": "pbs"}, "slurm"),
        ({**SLURM, "image": "x"}, "image"),
        ({**SLURM, "options": ["-A", "ml"]}, "a long option"),
        ({**SLURM, "options": ["--array=1-9"]}, "one job for each worker"),
        ({**SLURM, "resources": {"cpu": 0.5}}, "whole numbers"),
        ({**SLURM, "resources": {"cpu": 2}}, "cluster/resources"),
        ({**SLURM, "address": "a b"}, "expected HOST:PORT"),
        ({"type": "kubernetes"}, "image"),
        ({"type": "kubernetes", "image": "x", "pod_spec": {"containers": []}}, "sets this itself"),
        ({"type": "kubernetes", "image": "x", "container": {"command": []}}, "sets this itself"),
        ({"type": "kubernetes", "image": "x", "container": {"volumeMounts": {}}}, "a list"),
    ],
)
def test_bad_settings_are_refused_before_anything_is_written(lab, cluster, message):
    lab.env["PATH"] = str(lab.path)
    lab.write(**counter(steps=1), resources={"cpu": 3}, cluster=cluster)
    assert message in lab.tunectl("run", "exp.json", expect=2).stderr
    assert not lab.dir.exists()


def test_a_missing_manager_is_named(lab):
    lab.env["PATH"] = str(lab.path)
    lab.write(**counter(steps=1), cluster=SLURM)
    assert "could not start: scancel" in lab.tunectl("run", "exp.json", expect=1).stderr


def test_a_launched_worker_without_a_head_gives_its_node_back(lab):
    lab.cluster(timeout=1)
    (lab.path / "tmp").mkdir()
    lab.env["TMPDIR"] = str(lab.path / "tmp")
    worker = lab.spawn(TUNECTL, "worker", "--launched", "--cluster", "cluster.json")
    assert (
        json.loads(lab.marked("cluster.json"))["address"] in worker.wait(expect=1).splitlines()[-1]
    )
    assert not list(lab.path.glob("tmp/tunectl-node*"))


def test_a_launched_worker_tidies_its_node_however_often_it_is_cancelled(lab):
    lab.cluster()
    (lab.path / "tmp").mkdir()
    lab.env["TMPDIR"] = str(lab.path / "tmp")
    worker = lab.spawn(TUNECTL, "worker", "--launched", "--cluster", "cluster.json")
    worker.until(lambda: "waiting for the head" in worker.output())
    (folder,) = lab.path.glob("tmp/tunectl-node*")
    for number in range(10_000):
        (folder / str(number)).touch()
    wait_for(lambda: worker.signal(signal.SIGTERM) or worker.process.poll() is not None)
    assert not folder.exists()
