"""Holds the Weights & Biases runs of one experiment, for wandb.cc.

Descriptor 3 carries JSON lines. A request is an update of one run, or null to finish all runs. Its
answer is {"done": true} or {"error": TEXT}, after any number of {} that show progress.
"""

from __future__ import annotations

import contextlib
import json
import os
import select
import signal
import socket
import sys
import threading
import time
from collections.abc import Callable
from typing import Any

# Each open run costs memory and a connection, and a scheduler may pause thousands.
MOST_WAITING_RUNS = 32
SECONDS_TO_OUTLIVE_HEAD = 60


class Runs:
    def __init__(self, answer: Callable[[dict[str, Any]], None]) -> None:
        self.answer = answer
        self.open: dict[str, Any] = {}
        self.waiting: dict[str, None] = {}  # Oldest first.

    def apply(self, update: dict[str, Any]) -> None:
        try:
            import wandb
        except ImportError as error:
            raise RuntimeError(f"{sys.executable} cannot import wandb: {error}") from error

        name = update["id"]
        if name not in self.open:
            self.open[name] = wandb.init(
                id=name,
                name=update["name"],
                config=update["config"],
                resume="allow",
                reinit="create_new",
                # The head's console and load say nothing of a trial.
                settings=wandb.Settings(
                    console="off", silent=True, x_disable_stats=True, x_disable_meta=True
                ),
            )
        for step, numbers in update["rows"]:
            # What is not finite comes as text.
            row = {k: float(v) if isinstance(v, str) else v for k, v in numbers.items()}
            self.open[name].log(row, step=step, commit=True)
        self.waiting.pop(name, None)
        if update["exit_code"] is not None:
            self.finish(name, update["exit_code"])
        elif update["waiting"]:
            self.waiting[name] = None
            if len(self.waiting) > MOST_WAITING_RUNS:
                self.finish(next(iter(self.waiting)))

    def finish(self, name: str, exit_code: int = 0) -> None:
        self.waiting.pop(name, None)
        self.open.pop(name).finish(exit_code=exit_code)
        self.answer({})

    def finish_all(self) -> None:
        for name in list(self.open):
            self.finish(name)


def end_after_head(head: socket.socket) -> None:
    """The client waits for ever on a server that is down."""
    hang_up = select.poll()
    hang_up.register(head, select.POLLRDHUP)
    hang_up.poll()
    time.sleep(SECONDS_TO_OUTLIVE_HEAD)
    os.killpg(0, signal.SIGKILL)


def main() -> None:
    # The client's own output folder, `wandb`, may lie in the working folder.
    with contextlib.suppress(ValueError):
        sys.path.remove("")
    os.set_inheritable(3, False)
    head = socket.socket(fileno=3)
    threading.Thread(target=end_after_head, args=[head], daemon=True).start()

    def answer(message: dict[str, Any]) -> None:
        with contextlib.suppress(OSError):
            head.sendall(json.dumps(message).encode() + b"\n")

    runs = Runs(answer)
    with contextlib.suppress(OSError):
        for line in head.makefile("rb"):
            try:
                if (update := json.loads(line)) is None:
                    runs.finish_all()
                else:
                    runs.apply(update)
                answer({"done": True})
            except Exception as error:
                answer({"error": str(error) or repr(error)})
    runs.finish_all()


if __name__ == "__main__":
    main()
