"""Records of an older format: run upgrades them, and the reading commands write nothing."""

import json
import os
import shutil
import subprocess
import sys

import pytest
from harness import ROOT, TUNECTL

READERS = [["status"], ["trials"], ["best"], ["results"], ["events"], ["lineage"], ["logs", "0"]]


@pytest.fixture
def old(lab):
    shutil.copytree(ROOT / "tests" / "data" / "format_1", lab.path, dirs_exist_ok=True)
    (lab.path / "stored").rename(lab.path / "results")
    return lab


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_reading_changes_nothing_and_run_upgrades(old):
    before = contents(old.dir)
    for command, *arguments in READERS:
        assert old.read(command, *arguments)
    events = old.read("events")
    assert contents(old.dir) == before
    old.run("--set", "metric=other", expect=2)
    assert contents(old.dir) == before
    assert "upgraded to format version 2" in old.run().stderr
    assert old.sql("PRAGMA user_version") == [(2,)]
    assert old.read("events")[: len(events)] == events


@pytest.mark.parametrize("left", ["nothing", "a log", "a log without its index", "a journal"])
def test_it_is_read_on_a_read_only_disk_whatever_a_kill_left(old, left):
    isolate = ["unshare", "--mount", *(["--map-root-user"] if os.geteuid() else [])]
    if subprocess.run([*isolate, "true"], capture_output=True).returncode:
        pytest.skip("this user may not mount")
    expected = old.results()
    die = """if True:
        import os, sqlite3, sys
        db = sqlite3.connect(sys.argv[1])
        db.executescript(sys.argv[2])
        os._exit(0)
    """
    if left == "a journal":
        sql = """PRAGMA cache_size = 1; BEGIN; DELETE FROM results;
                 INSERT INTO notes VALUES('large', zeroblob(1000000))"""
    else:
        sql = "PRAGMA journal_mode = WAL; UPDATE results SET iteration = 77"
    if left != "nothing":
        old.spawn(sys.executable, "-c", die, old.dir / "experiment.db", sql).wait()
    if left.startswith("a log"):
        expected = [{**result, "training_iteration": 77} for result in expected]
    if left == "a log without its index":
        (old.dir / "experiment.db-shm").unlink()
    script = 'mount --bind -o ro "$1" "$1" && "$0" results "$1" --format json'
    shown = old.spawn(*isolate, "sh", "-c", script, TUNECTL, old.dir).wait()
    assert json.loads(shown) == expected
