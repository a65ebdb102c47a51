"""What compile_alone.py and tidy.py share: their arguments, and the marks of what has passed."""

from __future__ import annotations

import json
import os
import sys
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TypeVar

ROOT = Path(__file__).resolve().parent.parent
Item = TypeVar("Item")
Unit = dict[str, str]


class LintRun:
    """One run of a script whose arguments are BUILD_DIR [PART_OF_A_PATH...]."""

    def __init__(self) -> None:
        self.build = Path(sys.argv[1]).resolve()
        self.units: list[Unit] = json.loads((self.build / "compile_commands.json").read_text())
        self._parts = sys.argv[2:] or [""]

    def wants(self, file: Path | str) -> bool:
        return any(part in str(file) for part in self._parts)

    def check(
        self,
        items: Iterable[Item],
        fingerprint: Callable[[Item], str],
        complaint: Callable[[Item], str | None],
    ) -> int:
        """Prints each item's complaint, if it has one, and returns the exit status.

        It works on all cores, and skips an item whose fingerprint has passed before.
        """
        marks = self.build / "passed"
        marks.mkdir(exist_ok=True)

        def passes(item: Item) -> bool:
            mark = marks / fingerprint(item)
            if not mark.exists() and (text := complaint(item)) is not None:
                print(text, flush=True)
                return False
            mark.touch()
            return True

        with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
            verdicts = list(pool.map(passes, items))
        return 0 if all(verdicts) else 1
