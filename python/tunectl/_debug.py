"""`debug`: runs one trial in the foreground."""

from __future__ import annotations

import contextlib
import json
import os
import shlex
import subprocess
from collections.abc import Mapping, Sequence

from . import _program


def debug(
    experiment: str | os.PathLike[str],
    trial: int | None = None,
    *,
    from_checkpoint: bool = False,
    under: str | Sequence[str] | None = None,
    file: str | os.PathLike[str] | None = None,
    env: Mapping[str, str] | None = None,
) -> int:
    """Does what `tunectl debug` does, on this program's terminal, and returns its exit status.

    `experiment` is a folder or a file. `env` gives the values that `tune` was given for that key,
    as they are not stored.
    """
    if under is not None and not isinstance(under, str):
        under = shlex.join(under)
    values = {f"env/{name}": json.dumps(value) for name, value in (env or {}).items()}
    flags = _program.flags(from_checkpoint=from_checkpoint, under=under, file=file, set=values)
    trials = [] if trial is None else [str(trial)]
    with subprocess.Popen([_program.find(), "debug", experiment, *trials, *flags]) as process:
        while True:
            # Ctrl-C is for the trial or its debugger.
            with contextlib.suppress(KeyboardInterrupt):
                return process.wait()
