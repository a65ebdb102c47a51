"""What is quick to check. tests/package has the rest."""

import importlib
import os
import shutil
import sys

from harness import BUILD, ROOT, TUNECTL
from outside import PLUGIN_SOURCE, build_project, fetch_content, run


def test_a_fetched_plugin_project_builds_only_the_trial_side(lab):
    lines = fetch_content(lab.path / "origin") + "tune_add_plugin(square main.cc)"
    build = build_project(lab.path / "project", lines, PLUGIN_SOURCE)
    assert sorted(path.name for path in build.rglob("*.a")) == ["libtune_json.a", "libtune_trial.a"]
    lab.run(trainable={"plugin": str(build / "libsquare.so")})
    assert lab.results()[0]["value"] == 9


def test_the_packages_name_their_needs_and_the_archive_runs_from_anywhere(lab):
    run("cpack", "--config", BUILD / "CPackConfig.cmake", "-B", lab.path / "out", cwd=lab.path)
    needs = run("dpkg-deb", "--field", *lab.path.glob("out/*.deb"), "Depends")
    assert all(name in needs for name in ("libcurl4", "libgrpc++", "libsqlite3"))
    home = lab.path / "some where"
    home.mkdir()
    run("tar", "--extract", "--strip-components=1", "--file", *lab.path.glob("out/*.gz"), cwd=home)
    assert (home / "lib/systemd/system/tunectl-worker.service").exists()
    example = home / "share/doc/tunectl/examples/python/experiment.json"
    assert "best trial" in run(home / "bin/tunectl", "run", example, env=lab.env)


def test_pip_installs_the_python_client(lab):
    source = shutil.copytree(ROOT / "tools" / "python", lab.path / "source")
    offline = ["--no-index", "--no-build-isolation", "--disable-pip-version-check"]
    run(sys.executable, "-m", "pip", "install", *offline, "--target", lab.path / "site", source)
    script = (
        "import tunectl, importlib.metadata as m; print(m.version('tunectl'), tunectl.config())"
    )
    version, config = run(sys.executable, "-c", script, cwd=lab.path / "site").split()
    assert config == "{}" and version in run(TUNECTL, "--version").split()


def test_the_wheel_installs_beside_the_client_and_its_command_finds_the_programs(lab, monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "tools" / "packaging")
    wheel = importlib.import_module("wheel_file").write_wheel(lab.path, "any", BUILD / "bin", {})
    client = shutil.copytree(ROOT / "tools" / "python", lab.path / "client")
    prefix = lab.path / "some [where]"
    offline = ["--no-index", "--no-deps", "--no-build-isolation", "--ignore-installed"]
    run(sys.executable, "-m", "pip", "install", *offline, "--prefix", prefix, wheel, client)
    (command,) = [path for path in prefix.glob("**/bin/tunectl") if "_dist" not in path.parts]
    (lab.path / "link").symlink_to(command)
    example = ROOT / "examples/python/experiment.json"
    assert "best trial" in run(lab.path / "link", "run", example, "--storage", lab.path / "results")
    (site,) = prefix.glob("**/*-packages")
    script = "import tunectl; print(tunectl.__file__)"
    assert run(sys.executable, "-c", script, cwd=site).strip().endswith("tunectl/__init__.py")


def test_a_setting_for_openmp_does_not_tie_the_trials_to_one_core(lab):
    lab.env["OMP_PROC_BIND"] = "true"
    lab.run(trainable=lab.script("tunectl.report({'cores': len(os.sched_getaffinity(0))})"))
    assert lab.results()[0]["cores"] == len(os.sched_getaffinity(0))
