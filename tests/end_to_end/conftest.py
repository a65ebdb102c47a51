import importlib
import signal

import pytest
from harness import ROOT, Lab
from services import take_offline


def pytest_configure():
    """Under `nohup` or `&` these signals are ignored, and children would inherit that."""
    for number in (signal.SIGHUP, signal.SIGINT):
        if signal.getsignal(number) == signal.SIG_IGN:
            signal.signal(number, lambda *_: None)


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(items):
    items[:] = list(take_offline(items))


@pytest.fixture
def lab(tmp_path):
    lab = Lab(tmp_path)
    yield lab
    lab.close()


@pytest.fixture
def tunectl(lab, monkeypatch):
    """The source tree's package, in the test's own process and the lab's folder."""
    lab.use_package()
    for name, value in lab.env.items():
        monkeypatch.setenv(name, value)
    monkeypatch.chdir(lab.path)
    monkeypatch.syspath_prepend(ROOT / "python")
    return importlib.import_module("tunectl")
