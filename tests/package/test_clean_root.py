"""`tools/dev package-test`: checks that download a Debian system or build everything again."""

import os
import shutil

import pytest
from harness import BUILD, ROOT, examples_in
from outside import PLUGIN_SOURCE, build_project, copy_checkout, fetch_content, run
from roots import USER, debian, inside, install, need_root


@pytest.fixture
def root(tmp_path):
    with debian(12, tmp_path / "root") as root:
        yield root


def test_the_deb_runs_an_example_in_a_clean_root(root, tmp_path):
    run("cpack", "-G", "DEB", "--config", BUILD / "CPackConfig.cmake", "-B", tmp_path, cwd=tmp_path)
    shutil.copy(*tmp_path.glob("*.deb"), root / "tunectl.deb")
    install(root, "/tunectl.deb")
    assert "best trial" in inside(root, examples_in("install.md", "sh")[2], as_user=True)
    install(root, "systemd")
    inside(
        root, 'test -z "$(systemd-analyze verify tunectl-worker.service 2>&1 | tee /dev/stderr)"'
    )


def test_the_readmes_commands_work_in_a_clean_root(root):
    commands = ["tools/dev demo", "tools/dev test"]
    assert all(command in (ROOT / "README.md").read_text() for command in commands)
    copy_checkout(root / "checkout")
    assert "best trial" in inside(root, "cd /checkout\n" + "\n".join(commands))


def test_debian_13_builds_the_source_and_pip_installs_it_from_a_git_url(tmp_path):
    with debian(13, tmp_path / "root") as root:
        fetch_content(root / "home/user/checkout")
        inside(root, "cd ~user/checkout; . tools/install.sh; need_libraries OFF")
        install(root, "git python3-venv python3-cloudpickle")
        run("chown", "-R", USER, root / "home/user")
        script = """
            export CMAKE_ARGS=-DCMAKE_CXX_FLAGS_RELEASE=-DNDEBUG  # Optimising takes long.
            checkout/tools/dev build
            python3 -m venv --system-site-packages venv
            venv/bin/pip install --no-index git+file://$HOME/checkout
            venv/bin/tunectl run checkout/examples/shell/experiment.json --storage results
        """
        assert "best trial" in inside(root, script, as_user=True)


def test_away_from_debian_the_compiler_and_the_libraries_come_from_conda_forge(tmp_path):
    """Only a part is built, as the wheel is the whole with the same toolchain."""
    need_root()
    checkout = copy_checkout(tmp_path / "checkout")
    (checkout / "os-release").write_text('ID="rocky"\n')
    script = """
        mount --bind os-release /etc/os-release
        . tools/install.sh
        need_libraries ON
        cmake --preset release "${CMAKE_OPTIONS[@]}"
        cmake --build build --target net_test --parallel 2
        build/tests/net_test
        ldd build/tests/net_test
    """
    env = {**os.environ, "TUNE_TOOLS": str(tmp_path / "tools")}
    output = run("unshare", "--mount", "bash", "-euc", script, cwd=checkout, env=env)
    assert f"{tmp_path}/tools/toolchain/lib/libre2" in output


def test_a_program_that_links_the_tuner_builds_from_a_git_url(tmp_path):
    lines = fetch_content(tmp_path / "origin")
    lines += "add_executable(main main.cc)\ntarget_link_libraries(main PRIVATE tune::tune)"
    source = (ROOT / "examples" / "linked" / "main.cc").read_text()
    run(build_project(tmp_path / "project", lines, source) / "main", cwd=tmp_path)
    assert list(tmp_path.glob("results/*/experiment.db"))


def test_add_subdirectory_builds_a_plugin(tmp_path):
    lines = examples_in("install.md", "cmake")[2].replace("path/to/tunectl", str(ROOT))
    lines += "tune_add_plugin(square main.cc)"
    assert (build_project(tmp_path / "project", lines, PLUGIN_SOURCE) / "libsquare.so").exists()
