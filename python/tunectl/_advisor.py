"""Ask and tell, through the program's hidden command `advise`."""

from __future__ import annotations

import contextlib
import json
import operator
import os
import subprocess
import threading
import weakref
from collections import deque
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple, SupportsFloat

from . import _program
from ._client import _plain
from ._values import from_json, to_json


class Suggestion(NamedTuple):
    """A config to try, and the number by which to tell of it."""

    trial: int
    config: dict[str, Any]


def _end(process: subprocess.Popen[bytes], owner: int) -> None:
    # A forked child has a copy of the advisor, but does not own it.
    if os.getpid() == owner:
        # The empty line ends it even while such a child holds the pipe open.
        with contextlib.suppress(BrokenPipeError):
            process.communicate(b"\n")


class Advisor:
    """A searcher for those who run their trials themselves. Threads may share it.

    It takes these keys of the experiment file: config, metric, mode, searcher, constraints,
    outcome_constraints, repeats, patience, points_to_evaluate, warm_start, num_samples (by default,
    no limit) and seed (0). With a `name`, and perhaps `storage` and `loggers`, it is stored as an
    experiment, which the same settings resume, and changed ones with `amend=True`. It holds that
    folder until `close`, the end of a `with`, or until it is dropped.
    """

    def __init__(self, **settings: Any) -> None:
        self._spelled: set[str] = set()
        settings = to_json(settings, spelled=self._spelled)
        self._metric = settings.get("metric") or "value"
        self._lock = threading.Lock()
        self._owner = os.getpid()
        # An interrupted call leaves its answer unread, and a suggestion in that must not be lost.
        self._is_owed = False
        self._suggested: deque[Suggestion] = deque()
        # In a session of its own, so that it outlives a Ctrl-C that the caller catches.
        self._process = subprocess.Popen(
            [_program.find(), "advise"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            start_new_session=True,
        )
        self._end = weakref.finalize(self, _end, self._process, self._owner)
        try:
            folder = self._request(settings)["dir"]
        except BaseException:
            self.close()
            raise
        #: The experiment's folder, if it has a name.
        self.dir = Path(folder) if folder else None

    def _receive(self) -> dict[str, Any]:
        assert self._process.stdout is not None
        line = self._process.stdout.readline()
        self._is_owed = False
        if not line:
            raise RuntimeError(f"the advisor's process ended with status {self._process.wait()}")
        answer: dict[str, Any] = json.loads(line)
        if "trial" in answer:
            config = from_json(answer["config"], self._spelled)
            self._suggested.append(Suggestion(answer["trial"], config))
        return answer

    def _request(self, request: dict[str, Any]) -> dict[str, Any]:
        if not self._end.alive:
            raise ValueError("the advisor is closed")
        if os.getpid() != self._owner:
            raise RuntimeError("only the process that made an advisor can use it")
        assert self._process.stdin is not None
        if self._is_owed:
            self._receive()
        line = json.dumps(request).encode() + b"\n"
        self._is_owed = True
        # If it has gone, the reading says so.
        with contextlib.suppress(BrokenPipeError):
            self._process.stdin.write(line)
            self._process.stdin.flush()
        answer = self._receive()
        _program.raise_failure(answer)
        return answer

    def ask(self) -> Suggestion | None:
        """The next trial, or None once the samples, the space or the patience have run out.

        Any number may be open. Those that a stored advisor left open come first.
        """
        with self._lock:
            if not self._suggested:
                self._request({})
            return self._suggested.popleft() if self._suggested else None

    def repeat(self, trial: int) -> int:
        """Which run of its config a suggested trial is, from 0: see the setting `repeats`."""
        with self._lock:
            return int(self._request({"repeat": operator.index(trial)})["repeat"])

    def tell(self, trial: int, metrics: Mapping[str, Any] | SupportsFloat) -> None:
        """Ends an open trial with a value for each metric. A number stands for the only metric.

        Raises LookupError if the trial is not open, and ValueError if a metric is missing.
        """
        if not isinstance(metrics, Mapping) and isinstance(self._metric, str):
            metrics = {self._metric: metrics}
        with self._lock:
            self._request({"trial": operator.index(trial), "metrics": _plain(metrics)})

    def tell_failure(self, trial: int) -> None:
        """Ends an open trial, and holds the failure against its config."""
        with self._lock:
            self._request({"trial": operator.index(trial)})

    def close(self) -> None:
        """Returns once the folder is free. Closing again does nothing."""
        with self._lock:
            self._end()

    def __enter__(self) -> Advisor:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
