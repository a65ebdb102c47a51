"""A folder of src/ includes only those that src/CMakeLists.txt lists before it."""

import re

import pytest
from harness import ROOT


def faults_in(root):
    source = root / "src"
    order = re.findall(r"(?m)^\s*tune_layer\((\w+)", (source / "CMakeLists.txt").read_text())
    folders = {path.name for path in source.iterdir() if any(path.glob("**/*.[ch]*"))}
    faults = [f"src/{name} is not listed" for name in sorted(folders - set(order))]
    # The public headers come before all of src/.
    allowed = {root / "include": []}
    allowed.update({source / name: order[: at + 1] for at, name in enumerate(order)})
    for folder, visible in allowed.items():
        for file in sorted([*folder.rglob("*.h"), *folder.rglob("*.cc")]):
            for name in re.findall(r'(?m)^\s*#\s*include\s*["<](.*?)[">]', file.read_text()):
                parts = name.split("/")
                if ".." in parts or (parts[0] in folders and parts[0] not in visible):
                    faults.append(f"{file.relative_to(root)} includes {name}")
    return faults


def test_each_folder_includes_only_those_before_it():
    assert faults_in(ROOT) == []


@pytest.mark.parametrize(
    ("file", "line", "fault"),
    [
        ("src/low/b.cc", '#include "high/a.h"', "src/low/b.cc includes high/a.h"),
        ("src/low/b.h", "# include <high/a.h>", "src/low/b.h includes high/a.h"),
        ("src/low/b.h", '#include "../high/a.h"', "src/low/b.h includes ../high/a.h"),
        ("include/tune/b.h", '#include "low/a.h"', "include/tune/b.h includes low/a.h"),
        ("src/new/b.h", "", "src/new is not listed"),
    ],
)
def test_a_fault_is_found(tmp_path, file, line, fault):
    files = {
        "src/CMakeLists.txt": "tune_layer(low)\ntune_layer(high tune_low)\n",
        "src/low/a.h": "#include <sys/stat.h>",
        "src/high/a.h": '#include "low/a.h"',
        file: line,
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert faults_in(tmp_path) == [fault]
