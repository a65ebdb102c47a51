"""Starts the `tunectl` program, and turns its answers into values and exceptions.

With `--caller PID`, the program ends when its caller does, and gives an error as a last line of
JSON. tools/tunectl/caller.cc is the other side.
"""

from __future__ import annotations

import codecs
import contextlib
import json
import os
import selectors
import shutil
import signal
import subprocess
import sys
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

_EXCEPTIONS = {"input": ValueError, "not_found": LookupError, "other": RuntimeError}
_BAD_INPUT = 2
INTERRUPTED = 130


def find() -> str:
    """The program that came with this package, or else the one on the PATH."""
    own = Path(__file__).parent / "_dist" / "bin" / "tunectl"
    found = str(own) if own.exists() else shutil.which("tunectl")
    if found is None:
        raise FileNotFoundError("the program `tunectl` is not on the PATH: install tunectl-hpo")
    return found


def flags(**options: object) -> list[str]:
    """Such as --any-trial for any_trial=True. None and False give none; a dict, several."""
    words = []
    for name, value in options.items():
        flag = "--" + name.replace("_", "-")
        if value is True:
            words.append(flag)
        elif isinstance(value, Mapping):
            words += [f"{flag}={key}={item}" for key, item in value.items()]
        elif isinstance(value, (list, tuple)):
            words += [flag, ",".join(map(str, value))]
        elif value is not None and value is not False:
            words += [flag, str(value)]
    return words


def raise_failure(answer: Any) -> None:
    """Raises the exception that `answer` stands for, if it is the program's word of a failure."""
    if isinstance(answer, dict) and answer.keys() == {"failure", "message"}:
        raise _EXCEPTIONS[answer["failure"]](answer["message"]) from None


def execute(*arguments: object, meanwhile: Callable[[], None] | None = None) -> tuple[int, str]:
    """Runs a command, and returns its exit status and its output. Its messages go to sys.stderr.

    Raises ValueError for bad input, LookupError for what the record lacks, and else RuntimeError.
    `meanwhile` is called a few times a second. An exception in this thread, as from Ctrl-C, is
    passed on to the program as SIGINT, and raised once the program has ended.
    """
    # In a notebook, descriptor 2 does not lead to the user.
    relays = sys.stderr is not sys.__stderr__ and sys.stderr is not None
    command = [find(), "--caller", str(os.getpid()), *map(str, arguments)]
    output = bytearray()
    decoder = codecs.getincrementaldecoder("utf-8")("replace")
    caught: BaseException | None = None
    # In a session of its own, as a Ctrl-C that it got twice would end it without saving.
    process = subprocess.Popen(
        command,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE if relays else None,
        start_new_session=True,
    )
    with process, selectors.PollSelector() as pipes:
        for pipe in filter(None, [process.stdout, process.stderr]):
            pipes.register(pipe, selectors.EVENT_READ)
        while pipes.get_map():
            try:
                ready = pipes.select(0.2)
                # A process that it has left behind may hold the pipes open.
                if not ready and process.poll() is not None and not pipes.select(0):
                    break
                for key, _ in ready:
                    if not (piece := os.read(key.fd, 1 << 16)):
                        pipes.unregister(key.fileobj)
                    elif key.fileobj is process.stdout:
                        output += piece
                    else:
                        sys.stderr.write(decoder.decode(piece))
                if meanwhile is not None and caught is None:
                    meanwhile()
            except BaseException as error:
                caught = caught or error
                process.send_signal(signal.SIGINT)
    if caught is not None:
        raise caught
    status, text = process.returncode, output.decode(errors="replace")
    if status != 0:
        answer = None
        with contextlib.suppress(json.JSONDecodeError):
            answer = json.loads(text.rstrip("\n").rpartition("\n")[2])
        raise_failure(answer)
    if status == _BAD_INPUT:
        raise ValueError(f"the program does not take `{' '.join(map(str, arguments))}`")
    return status, text


def call(*arguments: object) -> str:
    """The output of a command that must succeed. Raises as `execute` does."""
    status, text = execute(*arguments)
    if status != 0:
        raise RuntimeError(f"`tunectl {arguments[0]}` ended with status {status}")
    return text


def read(command: str, *arguments: object, **options: object) -> Any:
    """The parsed output of a command that takes `--format json`, with `options` as its flags."""
    return json.loads(call(command, *arguments, *flags(**options, format="json")))
