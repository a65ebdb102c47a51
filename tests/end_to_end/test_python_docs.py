"""The docs' Python, as the pages have it, and the example with scikit-learn."""

import re
import sys

import pytest
from harness import ROOT, examples_in


@pytest.mark.parametrize(
    "page, name, below",
    [
        ("../README.md", "quickstart", 1),
        ("install.md", "first", 1),
        ("python.md", "by_hand", 0.05),
        ("from-optuna.md", "quadratic", 1),
        ("from-ray.md", "ported", 1),
    ],
)
def test_a_pages_blocks_run_as_one_script(lab, page, name, below):
    lab.python("".join(examples_in(page, "python"))).wait()
    status = lab.read("status", dir=f"results/{name}")
    assert status["best"]["value"] < below and status["trials"]["TERMINATED"] == status["planned"]


def test_the_digits_example_loads_a_good_model(lab):
    lab.use_package()
    printed = lab.spawn(sys.executable, ROOT / "examples/scikit_learn/digits.py").wait()
    assert float(re.search(r"test accuracy: (.*)", printed)[1]) > 0.9


def test_no_page_installs_the_other_project_called_tunectl():
    for page in [ROOT / "README.md", *ROOT.glob("docs/*.md")]:
        assert not re.search(r"pip install tunectl(?![-_]hpo)", page.read_text()), page
