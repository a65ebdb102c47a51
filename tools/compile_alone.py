"""Compiles each header and source file by itself, as a unity build hides missing includes.

A file is skipped if it passed before and neither it nor what it includes of ours has changed.

Usage: compile_alone.py BUILD_DIR [PART_OF_A_PATH...]
"""

from __future__ import annotations

import hashlib
import json
import os
import re
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
# The build itself gives the warnings.
COMPILER = ("clang++-16", "-fsyntax-only", "-w", "-x", "c++")
Flags = tuple[str, ...]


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


def sources_in(build: Path) -> dict[Path, Flags]:
    """The project's own source files, with the flags of the unit that holds each."""
    sources = {}
    for unit in json.loads((build / "compile_commands.json").read_text()):
        words = shlex.split(unit["command"])
        flags = tuple(words[1 : words.index("-o")])
        file = Path(unit["file"])
        for source in map(Path, included_names(file)) if file.parent.name == "Unity" else [file]:
            if not source.is_relative_to(build):
                sources[source] = flags
    return sources


def headers_beside(sources: dict[Path, Flags]) -> dict[Path, Flags]:
    """The headers that no source proves by including them first, with a near source's flags."""
    proven = {first for source in sources for first in includes(source, sources[source])[:1]}
    inputs = {source: inputs_of(source, flags) for source, flags in sources.items()}
    headers = {}
    for top in ("include", "src", "tools", "tests", "examples", "bench"):
        for header in sorted(set((ROOT / top).rglob("*.h")) - proven):
            users = [source for source in sources if header in inputs[source]] or list(sources)
            _, nearest = max((len(os.path.commonpath([user, header])), user) for user in users)
            headers[header] = sources[nearest]
    return headers


def passes(build: Path, file: Path, flags: Flags) -> bool:
    command = [*COMPILER, *flags, str(file)]
    fingerprint = hashlib.sha256(shlex.join(command).encode())
    for path in sorted(inputs_of(file, flags)):
        fingerprint.update(path.read_bytes())
    mark = build / "passed" / fingerprint.hexdigest()
    if mark.exists():
        return True
    verdict = subprocess.run(command, cwd=build, capture_output=True, text=True)
    if verdict.returncode != 0:
        print(f"{file} does not compile alone:\n{verdict.stderr}", flush=True)
        return False
    mark.touch()
    return True


def main() -> int:
    build = Path(sys.argv[1]).resolve()
    wanted = sys.argv[2:] or [""]
    (build / "passed").mkdir(exist_ok=True)
    sources = sources_in(build)
    files = {**headers_beside(sources), **sources}
    chosen = [file for file in files if any(part in str(file) for part in wanted)]
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        verdicts = list(pool.map(lambda file: passes(build, file, files[file]), chosen))
    return 0 if all(verdicts) else 1


if __name__ == "__main__":
    sys.exit(main())
