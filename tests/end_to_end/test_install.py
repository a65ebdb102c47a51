"""A project outside the checkout builds against an install."""

import shutil

import pytest
from harness import BUILD, ROOT


@pytest.mark.skipif(
    BUILD.name.endswith("san"), reason="a sanitized library needs a sanitized program"
)
def test_an_outside_project_builds_a_plugin_and_a_linked_program_that_both_run(lab):
    lab.spawn("cmake", "--install", BUILD, "--prefix", "first").wait()
    prefix = (lab.path / "first").rename(lab.path / "moved")
    source = shutil.copytree(ROOT / "tests" / "end_to_end" / "outside", lab.path / "outside")
    shutil.copy(ROOT / "tests" / "end_to_end" / "trainables" / "plugin.cc", source)
    shutil.copy(ROOT / "examples" / "linked" / "main.cc", source)
    lab.spawn(
        "cmake", "-S", source, "-B", "b", "-G", "Ninja", f"-DCMAKE_PREFIX_PATH={prefix}"
    ).wait()
    lab.spawn("cmake", "--build", "b", "--parallel", 1).wait()

    assert "gives a loss of" in lab.spawn("b/program").wait()
    lab.write(trainable={"plugin": "b/libmine.so", "name": "Square"}, config={"x": 3})
    lab.spawn(prefix / "bin" / "tunectl", "run", "exp.json").wait()
    assert lab.results()[0]["value"] == 9
    needs = lab.spawn("ldd", "b/libmine.so").wait()
    assert not [name for name in ("grpc", "protobuf", "absl", "sqlite", "gloo") if name in needs]

    lab.write("group", trainable={"plugin": "b/libranks.so"}, scaling={"num_workers": 2})
    lab.spawn(prefix / "bin" / "tunectl", "run", "group.json", "--cpus", 2).wait()
    assert lab.read("results", dir="results/group")[0]["all"] == [0, 1]
