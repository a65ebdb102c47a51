"""The tunectl client for trials written in Python. It needs only the standard library.

    import tunectl
    config = tunectl.config()
    for epoch in range(tunectl.iteration(), 10):
        tunectl.report({"loss": fit(config)})

Outside a tuner `config()` is empty and `report` prints, so the same script runs alone.
"""

from __future__ import annotations

import atexit
import contextlib
import json
import math
import mmap
import os
import re
import socket
import sys
import threading
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

# Closed: a new name here could hide a script's own, such as itertools.repeat, under `import *`.
__all__ = [
    "blob", "bundles", "checkpoint", "config", "file", "iteration", "local_rank", "preprocessor",
    "rank", "report", "resources", "run", "seed", "shard", "trial_dir", "trial_id",
    "world_size",
]  # fmt: skip

_PROTOCOL = 1
_LONGEST_ERROR = 65536


class _Leave(SystemExit):
    """Unwinds a trial that must stop or pause."""


def _plain(value: Any) -> Any:
    """`value` as JSON can hold it."""
    if isinstance(value, float):
        if math.isfinite(value):
            return value
        return "NaN" if math.isnan(value) else "Infinity" if value > 0 else "-Infinity"
    if value is None or isinstance(value, (int, str)):
        return value
    if isinstance(value, Mapping):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, (list, tuple)):
        return [_plain(item) for item in value]
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    # The scalars and arrays of NumPy, PyTorch and JAX, then those of TensorFlow.
    for method in ("tolist", "numpy", "item", "__float__"):
        if hasattr(value, method):
            converted = getattr(value, method)()
            if type(converted) is not type(value):
                return _plain(converted)
    raise TypeError(f"cannot report {value!r}: a {type(value).__name__} is no JSON value")


def _describe(error: BaseException) -> str:
    message = f"{type(error).__name__}: {error}"[:_LONGEST_ERROR]
    return message.encode(errors="replace").decode()


def _may_know_of(folder: str) -> bool:
    """Whether this program could learn of its checkpoint without asking this module."""
    # As an argument, or in a variable besides our own.
    if sum(folder in text for text in [*sys.argv, *os.environ.values()]) > 1:
        return True
    for module in list(sys.modules.values()):
        # A lazy module may import, or raise, at a plain look-up.
        with contextlib.suppress(AttributeError, KeyError, OSError, TypeError):
            path = object.__getattribute__(module, "__dict__")["__file__"]
            is_source = str(path).endswith(".py") or module is sys.modules["__main__"]
            if is_source and re.search(rb"TUNE_(CHECKPOINT|ITERATION)", Path(path).read_bytes()):
                return True
    # The source of `python -c` is in no file.
    return not hasattr(sys.modules["__main__"], "__file__")


class _Session:
    """One process's link to its worker, or to nothing when the script runs alone."""

    def __init__(self) -> None:
        self.pid = os.getpid()
        self.lock = threading.RLock()
        self.alone = "TUNE_SOCKET" not in os.environ
        self.asked_for_start = False
        # The last report's `save`, if the worker wants a checkpoint should the trial end there.
        self.final_save: Callable[[Path], object] | None = None
        self.saves_at_exit = False
        # What a report without `save` offers, once a framework's callback has trained a model.
        self.standing_save: Callable[[Path], object] | None = None
        self.trial: dict[str, Any] = {
            "id": 0, "config": {}, "seed": 0, "dir": os.getcwd(), "iteration": 0,
            "checkpoint": None, "resources": {}, "bundles": [], "files": {},
            "rank": 0, "local_rank": 0, "world_size": 1,
        }  # fmt: skip
        if self.alone and "TUNE_CONFIG" in os.environ:
            # As `tunectl best --command` sets them.
            self.trial["config"] = json.loads(Path(os.environ["TUNE_CONFIG"]).read_bytes())
            self.trial["seed"] = int(os.environ.get("TUNE_SEED", 0))
        if self.alone:
            self.trial["repeat"] = int(os.environ.get("TUNE_REPEAT", 0))
        else:
            self._socket = socket.socket(socket.AF_UNIX)
            self._socket.connect(os.environ["TUNE_SOCKET"])
            self._answers = self._socket.makefile("rb")
            self.begin(self.ask({"type": "hello", "protocol": _PROTOCOL}))
            self.report_uncaught()

    def report_uncaught(self) -> None:
        """Has the exception that ends the script named as the trial's error."""
        previous = sys.excepthook

        def hook(kind: type[BaseException], error: BaseException, trace: Any) -> None:
            previous(kind, error, trace)
            if self.pid == os.getpid():
                self.fail(error)

        sys.excepthook = hook

    def ask(self, message: dict[str, Any]) -> dict[str, Any]:
        with self.lock:
            self._socket.sendall(json.dumps(message).encode() + b"\n")
            line = self._answers.readline()
        if not line:
            raise ConnectionError("the worker has gone")
        answer: dict[str, Any] = json.loads(line)
        return answer

    def begin(self, answer: dict[str, Any]) -> None:
        if answer["type"] != "trial":
            raise _Leave
        self.trial = answer
        self.standing_save = None
        self.asked_for_start = False
        for name, value in answer["environment"].items():
            if value is None:
                os.environ.pop(name, None)
            else:
                os.environ[name] = value

    def fail(self, error: BaseException) -> None:
        self.final_save = None
        text = _describe(error)
        self.ask({"type": "error", "message": text, "exception": type(error).__name__})

    def ignores_checkpoint(self) -> bool:
        """Whether a restored trial has trained its first step from nothing. True at most once."""
        asked, self.asked_for_start = self.asked_for_start, True
        folder = self.trial["checkpoint"]
        return not asked and folder is not None and not _may_know_of(folder)

    def keep_for_end(self, save: Callable[[Path], object] | None) -> None:
        self.final_save = save
        if save is not None and not self.saves_at_exit:
            # As late as this, so that it runs before the clean-up of what the script has set up.
            atexit.register(self.save_at_exit, getattr(sys.modules["__main__"], "__file__", None))
            self.saves_at_exit = True

    def save_at_exit(self, script: str | None) -> None:
        if script is not None:
            # Python has taken it away by now, and `save` may well use it.
            sys.modules["__main__"].__file__ = script
        self.save_last_step()

    def save_last_step(self, returns: bool = False) -> None:
        """The worker keeps this checkpoint only if the trial goes on to end well."""
        save, self.final_save = self.final_save, None
        if save is None or self.pid != os.getpid():
            return
        answer = self.ask({"type": "ending", "returns": returns})
        if answer["type"] != "save":
            return
        saved = {"type": "saved"}
        try:
            save(Path(answer["dir"]))
        except Exception as error:
            sys.__excepthook__(type(error), error, error.__traceback__)
            saved["error"] = _describe(error)
        self.ask(saved)


_current: _Session | None = None


def _session() -> _Session:
    global _current
    # A forked child must not share its parent's connection.
    if _current is None or _current.pid != os.getpid():
        _current = _Session()
    return _current


def config() -> dict[str, Any]:
    """The trial's parameters."""
    return dict(_session().trial["config"])


def checkpoint() -> Path | None:
    """The checkpoint to start from, if any. Read it; do not write to it."""
    _session().asked_for_start = True
    folder = _session().trial["checkpoint"]
    return None if folder is None else Path(folder)


def iteration() -> int:
    """Steps done so far, counting those in `checkpoint()`."""
    _session().asked_for_start = True
    return int(_session().trial["iteration"])


def trial_id() -> int:
    return int(_session().trial["id"])


def seed() -> int:
    """Below 2**31, and the same for every attempt of this trial."""
    return int(_session().trial["seed"])


def repeat() -> int:
    """Which run of its config this trial is, from 0: see the setting `repeats`."""
    return int(_session().trial.get("repeat", 0))


def trial_dir() -> Path:
    return Path(_session().trial["dir"])


def resources() -> dict[str, float]:
    """What this process was granted, such as {"cpu": 2, "gpu": 0.5}."""
    return dict(_session().trial["resources"])


def bundles() -> list[dict[str, float]]:
    """All that is reserved for the trial."""
    return list(_session().trial["bundles"])


def available_resources() -> dict[str, float]:
    """What is free in the whole cluster at this moment; empty outside a tuner."""
    session = _session()
    if session.alone:
        return {}
    answer = session.ask({"type": "available_resources"})
    if answer["type"] != "value":
        raise _Leave
    return dict(answer["value"])


def file(name: str) -> Path:
    """The path of an entry of the experiment's `files`."""
    files = _session().trial["files"]
    if name not in files:
        raise KeyError(f"`files` has no entry {name!r}; it has {', '.join(files) or 'none'}")
    return Path(files[name])


def blob(name: str) -> memoryview:
    """One of the experiment's blobs or files, mapped read-only."""
    with open(file(name), "rb") as source:
        if os.fstat(source.fileno()).st_size == 0:
            return memoryview(b"")
        return memoryview(mmap.mmap(source.fileno(), 0, access=mmap.ACCESS_READ))


def rank() -> int:
    return int(_session().trial["rank"])


def local_rank() -> int:
    return int(_session().trial["local_rank"])


def world_size() -> int:
    return int(_session().trial["world_size"])


def _shuffled(count: int, state: int) -> list[int]:
    """Fisher-Yates with SplitMix64, as in the C++ client, so both give the same order."""
    mask = 2**64 - 1
    order = list(range(count))
    for last in range(count - 1, 0, -1):
        bits = state = (state + 0x9E3779B97F4A7C15) & mask
        bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9 & mask
        bits = (bits ^ bits >> 27) * 0x94D049BB133111EB & mask
        other = (bits ^ bits >> 31) % (last + 1)
        order[last], order[other] = order[other], order[last]
    return order


def shard(data: int | str, batch_size: int, epoch: int) -> list[list[Any]]:
    """This rank's batches of the indices below `data`, or of the lines of the file of that name.

    They are shuffled anew for each epoch. The ranks' shards are disjoint and complete, and have
    equally many batches, which for that may differ from `batch_size`. None is empty.
    """
    if isinstance(data, str):
        text = file(data).read_bytes().decode("utf-8")
        lines = [line for line in re.split(r"\r?(?:\n|\Z)", text) if line]
        return [[lines[index] for index in batch] for batch in shard(len(lines), batch_size, epoch)]
    world = world_size()
    if batch_size < 1 or data < world:
        raise ValueError(f"a shard needs a batch size of 1 or more, and {world} items or more")
    own = _shuffled(data, (seed() << 32) + epoch)[rank() :: world]
    steps = min((data - 1) // world // batch_size + 1, data // world)
    return [own[step::steps] for step in range(steps)]


def preprocessor(fit: Callable[[], Any]) -> Any:
    """What `fit` returns, as JSON of up to 1 MiB.

    It runs once, on rank 0. The value goes to all ranks and into every checkpoint, and a restored
    trial gets it from there.
    """
    session = _session()
    if session.alone:
        return _plain(fit())
    get = {"type": "get", "key": "preprocessor", "wait": rank() != 0}
    if session.ask(get).get("value") is None:
        # In a list, as null stands for none.
        session.ask({"type": "put", "key": "preprocessor", "value": [_plain(fit())]})
    fitted = session.ask(get).get("value")
    if fitted is None:
        raise _Leave
    return fitted[0]


def report(
    metrics: Mapping[str, Any],
    save: Callable[[Path], object] | None = None,
    checkpoint: str | os.PathLike[str] | None = None,
) -> None:
    """Reports one step; {"done": True} ends the trial.

    `save` is called with an empty folder, and only when a checkpoint is wanted. In its place,
    `checkpoint` names a folder that is written already, which is copied before the call returns.
    The last report's `save` may also be called when the script, or the function of `run`, ends.
    Raises SystemExit when the trial must stop or pause.
    """
    if not isinstance(metrics, Mapping):
        raise TypeError(f'metrics must be a mapping, such as {{"loss": 0.5}}; got {metrics!r}')
    if save is not None and checkpoint is not None:
        raise ValueError("give `save` or `checkpoint`, not both")
    session = _session()
    message = {"type": "report", "metrics": _plain(metrics)}
    if session.alone:
        print(json.dumps(message["metrics"]), flush=True)
        session.trial["iteration"] += 1
        if metrics.get("done"):
            raise _Leave
        return
    if save is None and checkpoint is None:
        save = session.standing_save
    if save is not None:
        message["can_save"] = True
    if checkpoint is not None:
        message["checkpoint"] = os.path.abspath(checkpoint)
    if session.ignores_checkpoint():
        message["ignores_checkpoint"] = True
    with session.lock:
        session.final_save = None
        answer = session.ask(message)
        if answer["type"] == "save" and save is not None:
            try:
                save(Path(answer["dir"]))
            except Exception as error:
                # The attempt fails even if the caller catches this.
                session.fail(error)
                raise
            answer = session.ask({"type": "saved"})
    if answer["type"] != "continue":
        raise _Leave
    session.trial["iteration"] = answer["iteration"]
    session.keep_for_end(save if answer.get("save_at_end") else None)


def run(function: Callable[[dict[str, Any]], Any]) -> None:
    """Calls `function(config)`, and under `reuse_processes` again for trial after trial.

    A number or a mapping that it returns is the trial's last result.
    """
    session = _session()
    while True:
        try:
            value = _plain(function(config()))
        except _Leave:
            value = None
        except Exception as error:
            if not session.alone:
                session.fail(error)
            raise
        if session.alone:
            if value is not None:
                print(json.dumps(value))
            return
        session.save_last_step(returns=value is not None)
        sys.stdout.flush()
        sys.stderr.flush()
        finish = {"type": "finish", "value": value, "reuse": True}
        if session.ignores_checkpoint():
            finish["ignores_checkpoint"] = True
        answer = session.ask(finish)
        if answer["type"] != "trial":
            return
        session.begin(answer)
