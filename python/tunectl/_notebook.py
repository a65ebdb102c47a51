"""The live display of a run in a notebook."""

from __future__ import annotations

import html
import sys
import time
from typing import Any

from ._analysis import Analysis


def in_notebook() -> bool:
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    return hasattr(shell, "kernel")


def _summary(status: dict[str, Any]) -> str:
    counts = [f"{count} {kind.lower()}" for kind, count in status["trials"].items() if count]
    parts = [f"{status['name']} is {status['state']}", ", ".join(counts) or "no trial yet"]
    if status["elapsed_s"] is not None:
        parts.append(f"{status['elapsed_s']:.0f} s")
    if best := status["best"]:
        metric = status["metric"][0] if isinstance(status["metric"], list) else status["metric"]
        parts.append(f"best {metric} {best['value']:.6g}, of trial {best['id']}")
    if status["waiting"] and not status["trials"]["RUNNING"]:
        parts.append(f"waiting: {status['waiting'][0]['reason']}")
    return "; ".join(parts)


class Display:
    """One output of the present cell, redrawn from the experiment's status."""

    def __init__(self, analysis: Analysis) -> None:
        self._analysis = analysis
        self._handle: Any = None
        self._due = time.monotonic() + 0.3

    def refresh(self) -> None:
        """Redraws, if it is time to."""
        if time.monotonic() >= self._due:
            self.draw()
            self._due = time.monotonic() + 0.7

    def draw(self) -> None:
        try:
            status = self._analysis.status()
        except (ValueError, RuntimeError):
            return  # There is no record yet. The run itself tells of any other fault.
        text = _summary(status)
        ended = status["trials"]["TERMINATED"] + status["trials"]["ERROR"]
        total = status["planned"] if status["state"] != "finished" else ended
        bar = f'<progress value="{ended}" max="{total}"></progress> ' if total else ""
        bundle = {"text/plain": text, "text/html": bar + html.escape(text)}
        if self._handle is None:
            self._handle = sys.modules["IPython.display"].display(bundle, raw=True, display_id=True)
        else:
            self._handle.update(bundle, raw=True)
