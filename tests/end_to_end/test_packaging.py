"""What is quick to check. tests/package has the rest."""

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
