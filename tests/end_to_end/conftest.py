import pytest
from harness import Lab
from services import take_offline


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(items):
    items[:] = map(take_offline, items)


@pytest.fixture
def lab(tmp_path):
    lab = Lab(tmp_path)
    yield lab
    lab.close()
