"""Runs clang-tidy on each translation unit that has changed since it last passed.

Usage: tidy.py BUILD_DIR [PART_OF_A_PATH...]
"""

from __future__ import annotations

import hashlib
import json
import os
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
OWN_FILES = f"^{ROOT}/(include|src|tools|tests|examples|cmake)/"


def fingerprint(unit: dict[str, str]) -> str:
    """A hash of all that the verdict on a unit depends on."""
    words = shlex.split(unit["command"])
    output = words.index("-o")
    del words[output : output + 2]
    text = subprocess.run(
        [*words, "-E", "-C"], cwd=unit["directory"], check=True, stdout=subprocess.PIPE
    ).stdout
    return hashlib.sha256(text + (ROOT / ".clang-tidy").read_bytes()).hexdigest()


def passes(build: Path, unit: dict[str, str]) -> bool:
    mark = build / "passed" / fingerprint(unit)
    if mark.exists():
        return True
    verdict = subprocess.run(
        [
            "clang-tidy-22",
            "--quiet",
            f"-p={build}",
            f"--config-file={ROOT / '.clang-tidy'}",
            f"--header-filter={OWN_FILES}",
            "--extra-arg=-Wno-unknown-warning-option",
            # libstdc++ 12 calls a function that it deprecates; the build checks our own calls.
            "--extra-arg=-Wno-deprecated-declarations",
            unit["file"],
        ],
        capture_output=True,
        text=True,
    )
    if verdict.returncode != 0:
        print(verdict.stdout or verdict.stderr, flush=True)
        return False
    mark.touch()
    return True


def main() -> int:
    build = Path(sys.argv[1]).resolve()
    wanted = sys.argv[2:] or [""]
    (build / "passed").mkdir(exist_ok=True)
    units = [
        unit
        for unit in json.loads((build / "compile_commands.json").read_text())
        if "tune_wire.dir" not in unit["command"] and any(part in unit["file"] for part in wanted)
    ]
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        verdicts = list(pool.map(lambda unit: passes(build, unit), units))
    return 0 if all(verdicts) else 1


if __name__ == "__main__":
    sys.exit(main())
