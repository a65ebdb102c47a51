"""Projects of users' own, which take tunectl from its source."""

import shutil
import subprocess
import tempfile

from harness import ROOT, examples_in

PLUGIN_SOURCE = """
#include <tune/trainable.h>
double Square(const tune::Config& config, tune::Context&) { return config.value("x", 3) * 3; }
TUNE_REGISTER_FUNCTION(Square);
"""


def run(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def copy_checkout(to):
    """The working tree, without what git ignores. It need not be a repository."""
    with tempfile.TemporaryDirectory() as empty:
        run("git", "init", "--bare", empty)
        git = ["git", f"--git-dir={empty}", "--work-tree=."]
        listed = run(*git, "ls-files", "-z", "--others", "--exclude-standard", cwd=ROOT)
    for name in listed.split("\0"):
        if (ROOT / name).is_file():
            (to / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, to / name)
    return to


def fetch_content(folder):
    """The CMake lines that fetch the working tree from a git URL."""
    copy_checkout(folder)
    author = ["-c", "user.name=test", "-c", "user.email=test@localhost"]
    for command in (["init", "-b", "main"], ["add", "."], [*author, "commit", "-m", "All"]):
        run("git", *command, cwd=folder)
    return examples_in("install.md", "cmake")[1].replace("URL", f"file://{folder}")


def build_project(folder, lines, source):
    """Builds a project with the one file main.cc, and returns its build folder."""
    folder.mkdir()
    head = "cmake_minimum_required(VERSION 3.25)\nproject(outside CXX)\n"
    (folder / "CMakeLists.txt").write_text(head + lines)
    (folder / "main.cc").write_text(source)
    run("cmake", "-G", "Ninja", "-S", folder, "-B", folder / "build")
    run("cmake", "--build", folder / "build", "--parallel", 2)
    return folder / "build"
