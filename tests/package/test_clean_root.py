"""`tools/dev package-test`: checks that download a Debian system or build everything again."""

import os
import shutil

import pytest
from harness import BUILD, ROOT, examples_in
from outside import PLUGIN_SOURCE, build_project, copy_checkout, fetch_content, run


@pytest.fixture
def root(tmp_path):
    """A minimal Debian 12, from the mirror that this machine uses."""
    if os.geteuid() != 0:
        pytest.skip("debootstrap needs root")
    which = ["Codename: bookworm", "Identifier: Packages", "Origin: Debian"]
    mirror = run("apt-get", "indextargets", "--format", "$(REPO_URI)", *which).split()[0]
    root = tmp_path / "root"
    run("debootstrap", "--variant=minbase", "bookworm", root, mirror)
    shutil.copy("/etc/hosts", root / "etc")
    yield root
    shutil.rmtree(root)


def inside(root, script):
    """The mounts are in a namespace of their own, and end with the script."""
    enter = 'mount --bind "$0" "$0" && mount --rbind /proc "$0/proc" && mount --rbind /dev "$0/dev"'
    enter += ' && exec chroot "$0" bash -ec "$1"'
    env = {key: value for key, value in os.environ.items() if key.lower().endswith("_proxy")}
    env.update(PATH="/usr/sbin:/usr/bin", HOME="/root", DEBIAN_FRONTEND="noninteractive")
    return run("unshare", "--mount", "sh", "-c", enter, root, script, env=env)


def test_the_deb_runs_an_example_in_a_clean_root(root, tmp_path):
    run("cpack", "-G", "DEB", "--config", BUILD / "CPackConfig.cmake", "-B", tmp_path, cwd=tmp_path)
    shutil.copy(*tmp_path.glob("*.deb"), root / "tunectl.deb")
    output = inside(
        root,
        """
        apt-get update -qq
        apt-get install -qq --yes --no-install-recommends /tunectl.deb
        """
        + "".join(examples_in("install.md", "sh")),
    )
    assert "best trial" in output
    inside(
        root,
        """
        apt-get install -qq --yes --no-install-recommends systemd
        test -z "$(systemd-analyze verify tunectl-worker.service 2>&1 | tee /dev/stderr)"
        """,
    )


def test_the_readmes_commands_work_in_a_clean_root(root):
    commands = ["tools/dev demo", "tools/dev test"]
    assert all(command in (ROOT / "README.md").read_text() for command in commands)
    copy_checkout(root / "checkout")
    assert "best trial" in inside(root, "cd /checkout\n" + "\n".join(commands))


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
