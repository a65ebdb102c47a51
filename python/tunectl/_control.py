"""Steers a live run through the program's commands."""

from __future__ import annotations

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from . import _program
from ._values import to_json


def _assignments(values: Mapping[str, Any]) -> list[str]:
    return ["--", *(f"{key}={json.dumps(value)}" for key, value in to_json(values).items())]


class Control:
    """The methods of `Analysis` that act on the run.

    They raise ValueError for a request that cannot be met. All but `add` and `watch` raise
    RuntimeError unless a head on this host runs the experiment.
    """

    dir: Path

    def add(self, config: Mapping[str, Any] | None = None, /, **values: Any) -> None:
        """Queues a trial to start next, or in the next run. The searcher chooses missing keys."""
        _program.call("add", self.dir, *_assignments({**(config or {}), **values}))

    def set(self, **settings: float | None) -> None:
        """Changes num_samples, max_concurrent_trials, time_budget_s or goal until the run ends."""
        _program.call("set", self.dir, *_assignments(settings))

    def pause(self, trial: int) -> None:
        """Has the trial save and give up its resources, until `resume`."""
        _program.call("pause", self.dir, trial)

    def resume(self, trial: int) -> None:
        """Lets a paused trial go on from its checkpoint."""
        _program.call("resume", self.dir, trial)

    def stop(self, trial: int | None = None) -> None:
        """Stops a trial for good; or interrupts the run, and waits for its end."""
        _program.call("stop", self.dir, *([] if trial is None else [trial]))

    def watch(self) -> None:
        """Shows the run's progress until it has ended. An interrupt leaves the run going."""
        _program.call("watch", self.dir)
