"""Compiles each header and source file by itself, as a unity build hides missing includes.

A file is skipped if it passed before and neither it nor what it includes of ours has changed.
The large library headers that a file includes anyway come precompiled, which hides nothing.

Usage: compile_alone.py BUILD_DIR [PART_OF_A_PATH...]
"""

from __future__ import annotations

import hashlib
import os
import re
import shlex
import subprocess
import sys
import tempfile
import threading
from functools import cache, partial
from pathlib import Path

from lint_run import ROOT, LintRun

# The build itself gives the warnings.
COMPILER = ("clang++-16", "-std=gnu++20", "-w")
LARGE_HEADERS = {
    "Eigen/Core",
    "fmt/format.h",
    "gmock/gmock.h",
    "gtest/gtest.h",
    "nlohmann/json.hpp",
    "wire.grpc.pb.h",
    "wire.pb.h",
}
Flags = tuple[str, ...]
Job = tuple[Path, Flags]


@cache
def included_names(file: Path) -> list[str]:
    return re.findall(r'(?m)^#include ["<](.*?)[">]', file.read_text())


@cache
def includes(file: Path, flags: Flags) -> list[Path | None]:
    """The files that it includes, in order, with None for a library's."""
    folders = [file.parent, *(Path(flag[2:]) for flag in flags if flag.startswith("-I"))]
    return [
        next((folder / name for folder in folders if (folder / name).is_file()), None)
        for name in included_names(file)
    ]


def inputs_of(file: Path, flags: Flags) -> set[Path]:
    found, unread = {file}, [file]
    while unread:
        new = {path for path in includes(unread.pop(), flags) if path} - found
        found |= new
        unread += new
    return found


def sources_in(run: LintRun) -> dict[Path, Flags]:
    """The project's own source files, with the flags of the unit that holds each."""
    sources = {}
    for unit in run.units:
        words = shlex.split(unit["command"])
        flags = tuple(
            word
            for before, word in zip(words, words[1:])
            if word.startswith(("-I", "-D", "-isystem")) or before == "-isystem"
        )
        file = Path(unit["file"])
        for source in map(Path, included_names(file)) if file.parent.name == "Unity" else [file]:
            if not source.is_relative_to(run.build):
                sources[source] = flags
    return sources


def headers_beside(sources: dict[Path, Flags]) -> dict[Path, Flags]:
    """The project's own headers, each with the flags of the nearest source that uses it.

    A header that some source includes before all else is left out, as that source proves it.
    """
    inputs = {source: inputs_of(source, flags) for source, flags in sources.items()}
    proven = {first for source, flags in sources.items() for first in includes(source, flags)[:1]}
    headers = {}
    for top in ("include", "src", "tools", "tests", "examples", "bench"):
        for header in sorted(set((ROOT / top).rglob("*.h")) - proven):
            users = [source for source in sources if header in inputs[source]] or list(sources)
            _, nearest = max((len(os.path.commonpath([user, header])), user) for user in users)
            headers[header] = sources[nearest]
    return headers


class Precompiler:
    """Precompiles each set of library headers once, into a folder."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._lock = threading.Lock()

    def flags_for(self, file: Path, flags: Flags) -> Flags:
        used = {name for path in inputs_of(file, flags) for name in included_names(path)}
        text = "".join(f"#include <{name}>\n" for name in sorted(used & LARGE_HEADERS))
        header = self._folder / hashlib.sha256(text.encode()).hexdigest()
        precompiled = header.with_suffix(".pch")
        with self._lock:
            if not header.exists():
                header.write_text(text)
                paths = [flag for flag in flags if not flag.startswith("-D")]
                how = ["-fpch-instantiate-templates", "-x", "c++-header"]
                subprocess.run([*COMPILER, *paths, *how, header, "-o", precompiled], check=True)
        return ("-include-pch", str(precompiled))


def command_for(file: Path, flags: Flags) -> list[str]:
    return [*COMPILER, "-fsyntax-only", *flags, "-x", "c++", str(file)]


def fingerprint(job: Job) -> str:
    digest = hashlib.sha256(shlex.join(command_for(*job)).encode())
    for path in sorted(inputs_of(*job)):
        digest.update(path.read_bytes())
    return digest.hexdigest()


def complaint(build: Path, precompiler: Precompiler, job: Job) -> str | None:
    command = [*command_for(*job), *precompiler.flags_for(*job)]
    verdict = subprocess.run(command, cwd=build, capture_output=True, text=True)
    if verdict.returncode == 0:
        return None
    return f"{job[0]} does not compile alone:\n{verdict.stderr}"


def main() -> int:
    run = LintRun()
    sources = sources_in(run)
    files = {**headers_beside(sources), **sources}
    jobs = [(file, flags) for file, flags in files.items() if run.wants(file)]
    with tempfile.TemporaryDirectory() as folder:
        check = partial(complaint, run.build, Precompiler(Path(folder)))
        return run.check(jobs, fingerprint, check)


if __name__ == "__main__":
    sys.exit(main())
