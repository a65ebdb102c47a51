"""For tests marked `services`, which use other people's servers and frameworks.

Each such test runs in a pytest of its own, in a network namespace that has only loopback. So do
its fixtures and all that they start, and any fixed port is free.
"""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from harness import ROOT

SCRIPTS = ROOT / "tests" / "services"
OFFLINE = str(SCRIPTS / "offline")
TOOLS = Path(os.environ.get("TUNE_TOOLS", ROOT / ".tools"))


def tool(environment, program):
    """The path of a program that need_services in tools/install.sh installs."""
    path = TOOLS / environment / "bin" / program
    assert path.exists(), f"{path} is missing: run `tools/dev test --all`"
    return str(path)


class OfflineTest(pytest.Item):
    """Stands for the test of the same name."""

    def runtest(self):
        if subprocess.run([OFFLINE, "true"], capture_output=True).returncode != 0:
            pytest.skip("this user may not make a network namespace")
        env = {key: value for key, value in os.environ.items() if not key.startswith("PYTEST_")}
        done = subprocess.run(
            [OFFLINE, sys.executable, "-m", "pytest", "-p", "no:cacheprovider", self.nodeid],
            cwd=ROOT,
            env=env,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        if done.returncode != 0:
            pytest.fail(done.stdout, pytrace=False)
        for line in done.stdout.splitlines():
            if line.startswith("SKIPPED"):
                pytest.skip(line)

    def reportinfo(self):
        return self.path, 0, self.name


def take_offline(item):
    """What to run in place of a collected test."""
    if "TUNE_TEST_OFFLINE" in os.environ or not item.get_closest_marker("services"):
        return item
    return OfflineTest.from_parent(item.parent, name=item.name)
