"""Runs the real programs in a folder of the test's own."""

import json
import os
import re
import signal
import socket
import sqlite3
import subprocess
import sys
import textwrap
import time
from contextlib import closing
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("TUNE_BUILD_DIR", ROOT / "build"))
TUNECTL = str(BUILD / "bin" / "tunectl")
PLUGIN = str(BUILD / "tests" / "libtest_plugin.so")
# Only a test that has hung waits this long.
PATIENCE = 180

# What every script from Lab.script begins with.
PRELUDE = """\
import os, signal, subprocess, sys, time
from pathlib import Path
import tunectl

LAB = Path(os.environ["LAB"])

def mark(name, text=""):
    draft = LAB / f".{name}.{os.getpid()}"
    draft.write_text(str(text))
    draft.rename(LAB / name)

def await_mark(name):
    while not (LAB / name).exists():
        time.sleep(0.005)

def first_time(name):
    try:
        (LAB / name).touch(exist_ok=False)
    except FileExistsError:
        return False
    return True

def hang():
    while True:
        time.sleep(60)
"""


def wait_for(condition):
    """Polls until `condition()` gives something true, and returns that."""
    deadline = time.monotonic() + PATIENCE
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never came to hold"
        time.sleep(0.01)
    return value


def is_alive(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except (FileNotFoundError, ProcessLookupError):
        return False


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def examples_in(page, language=None):
    """The page's blocks of code in that language, or in any."""
    found = re.findall(r"(?ms)^```(\w*)\n(.*?)^```$", (ROOT / "docs" / page).read_text())
    return [
        text for kind, text in found if kind == language or (language is None and kind != "text")
    ]


def counter(**config):
    """Settings for the test plugin's Counter."""
    return {"trainable": {"plugin": PLUGIN, "name": "Counter"}, "config": config}


class Background:
    """A process that runs beside the test, with its output in a file."""

    def __init__(self, command, log, **options):
        self.log = log
        with log.open("w") as out:
            self.process = subprocess.Popen(command, stdout=out, stderr=out, **options)
        self.pid = self.process.pid

    def output(self):
        return self.log.read_text()

    def signal(self, number):
        self.process.send_signal(number)

    def kill(self):
        self.process.kill()
        self.process.wait()

    def wait(self, expect=0):
        assert self.process.wait(PATIENCE) == expect, self.output()
        return self.output()

    def until(self, condition):
        """As wait_for, but fails at once if this process ends first."""

        def check():
            ended = self.process.poll() is not None
            value = condition()
            assert value or not ended, self.output()
            return value

        return wait_for(check)


class Lab:
    def __init__(self, path):
        self.path = path
        self.dir = path / "results" / "exp"
        self.env = {**os.environ, "LAB": str(path), "XDG_CACHE_HOME": str(path / "cache")}
        self.env.pop("CUDA_VISIBLE_DEVICES", None)
        self.started = []

    def close(self):
        for background in self.started:
            background.signal(signal.SIGCONT)
            background.kill()

    def script(self, body, name="train.py"):
        """Writes a Python trial, and returns the `trainable` that runs it."""
        (self.path / name).write_text(PRELUDE + textwrap.dedent(body))
        return {"command": [sys.executable, name]}

    def use_package(self):
        """Has what this lab starts import the source tree's package, and find the built program."""
        self.env["PYTHONPATH"] = str(ROOT / "python")
        self.env["PATH"] = f"{BUILD / 'bin'}:{self.env['PATH']}"

    def python(self, body, name="main.py"):
        """Starts a script that uses the package."""
        self.use_package()
        return self.spawn(*self.script(body, name)["command"])

    def write(self, name="exp", **settings):
        (self.path / f"{name}.json").write_text(json.dumps(settings, indent=1))

    def tunectl(self, *arguments, expect=0):
        done = subprocess.run(
            [TUNECTL, *map(str, arguments)],
            cwd=self.path,
            env=self.env,
            capture_output=True,
            text=True,
            timeout=PATIENCE,
        )
        assert expect is None or done.returncode == expect, done.stderr
        return done

    def spawn(self, *command):
        log = self.path / f"process{len(self.started)}.log"
        self.started.append(Background(list(map(str, command)), log, cwd=self.path, env=self.env))
        return self.started[-1]

    def _run_arguments(self, flags, settings):
        if settings:
            self.write(**settings)
        return ["run", "exp.json", *([] if "--cpus" in flags else ["--cpus", 2]), *flags]

    def run(self, *flags, expect=0, **settings):
        """Runs exp.json, after writing it if there are settings."""
        return self.tunectl(*self._run_arguments(flags, settings), expect=expect)

    def start(self, *flags, **settings):
        return self.spawn(TUNECTL, *self._run_arguments(flags, settings))

    def read(self, command, *arguments, dir=None):
        text = self.tunectl(command, dir or self.dir, *arguments, "--format", "json").stdout
        return json.loads(text, parse_constant=lambda word: 1 / 0)

    def trials(self):
        return self.read("trials")

    def statuses(self):
        return [trial["status"] for trial in self.trials()]

    def results(self, trial=None):
        return self.read("results", *([] if trial is None else ["--trial", trial]))

    def status(self):
        """Empty until the experiment exists."""
        return self.read("status") if (self.dir / "experiment.db").exists() else {}

    def draining(self):
        """For each node, whether it drains. The status may lag behind what trials have done."""
        return [node["draining"] for node in self.status().get("nodes", [])]

    def sql(self, query):
        with closing(sqlite3.connect(f"file:{self.dir}/experiment.db?mode=ro", uri=True)) as db:
            return db.execute(query).fetchall()

    def trial_dir(self, trial):
        return self.dir / "trials" / f"{trial:05}"

    def checkpoints(self, trial):
        return sorted(int(path.name[-6:]) for path in self.trial_dir(trial).glob("checkpoint_*"))

    def has(self, name):
        return (self.path / name).exists()

    def mark(self, name):
        (self.path / name).touch()

    def marked(self, name):
        return (self.path / name).read_text()

    def cluster(self, timeout=30, name="cluster.json", port=None):
        """Writes a cluster file, and returns the flags for a head that runs nothing itself."""
        self.port = port or free_port()
        address = f"127.0.0.1:{self.port}"
        self.tunectl("cluster", "init", "--address", address, "--out", name, "--timeout", timeout)
        return ["--cluster", name, "--cpus", 0]

    def worker(self, name, *flags, cluster="cluster.json"):
        cpus = [] if "--cpus" in flags else ["--cpus", 1]
        place = ["--name", name, "--work-dir", self.path / name]
        return self.spawn(TUNECTL, "worker", "--cluster", cluster, *place, *cpus, *flags)
