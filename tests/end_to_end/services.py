"""For tests marked `services`, which use other people's servers and frameworks.

Each such test runs in a pytest of its own, in a network namespace that has only loopback. So do
its fixtures and all that they start, and any fixed port is free. A module's tests that are marked
`services(together=True)` share one such pytest, and with it the module's fixtures.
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
    """Stands for the tests that have these ids."""

    def __init__(self, *, ids, **arguments):
        super().__init__(**arguments)
        self.ids = ids

    def runtest(self):
        if subprocess.run([OFFLINE, "true"], capture_output=True).returncode != 0:
            pytest.skip("this user may not make a network namespace")
        env = {key: value for key, value in os.environ.items() if not key.startswith("PYTEST_")}
        done = subprocess.run(
            [OFFLINE, sys.executable, "-m", "pytest", "-p", "no:cacheprovider", *self.ids],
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


def take_offline(items):
    """What to run in place of the collected tests."""
    shared = {}
    for item in items:
        marker = item.get_closest_marker("services")
        if "TUNE_TEST_OFFLINE" in os.environ or not marker:
            yield item
        elif not marker.kwargs.get("together"):
            yield OfflineTest.from_parent(item.parent, name=item.name, ids=[item.nodeid])
        elif item.path in shared:
            shared[item.path].ids.append(item.nodeid)
        else:
            shared[item.path] = OfflineTest.from_parent(item.parent, name="all", ids=[item.nodeid])
            yield shared[item.path]
