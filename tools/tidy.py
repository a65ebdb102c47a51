"""Runs clang-tidy on each translation unit that has changed since it last passed.

Usage: tidy.py BUILD_DIR [PART_OF_A_PATH...]
"""

from __future__ import annotations

import hashlib
import shlex
import subprocess
import sys
from functools import partial
from pathlib import Path

from lint_run import ROOT, LintRun, Unit

OWN_FILES = f"^{ROOT}/(include|src|tools|tests|examples|cmake)/"


def fingerprint(unit: Unit) -> str:
    """A hash of all that the verdict on a unit depends on."""
    words = shlex.split(unit["command"])
    output = words.index("-o")
    del words[output : output + 2]
    text = subprocess.run(
        [*words, "-E", "-C"], cwd=unit["directory"], check=True, stdout=subprocess.PIPE
    ).stdout
    return hashlib.sha256(text + (ROOT / ".clang-tidy").read_bytes()).hexdigest()


def complaint(build: Path, unit: Unit) -> str | None:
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
    return None if verdict.returncode == 0 else verdict.stdout or verdict.stderr


def main() -> int:
    run = LintRun()
    units = [
        unit
        for unit in run.units
        if "tune_wire.dir" not in unit["command"] and run.wants(unit["file"])
    ]
    return run.check(units, fingerprint, partial(complaint, run.build))


if __name__ == "__main__":
    sys.exit(main())
