"""A trial that times its checkpoints' way to the head, each right after cp and sync of the same.

Usage: transfer_trial.py BYTES FOLDER_FOR_COPIES
"""

import os
import subprocess
import sys
import time
from pathlib import Path

import tunectl

ours: list[float] = []
floor: list[float] = []
copied_at = 0.0


def save(folder: Path) -> None:
    global copied_at
    block = os.urandom(10**6)
    with (folder / "weights").open("wb") as file:
        for _ in range(int(sys.argv[1]) // len(block)):
            file.write(block)
    os.sync()
    copy = Path(sys.argv[2]) / f"copy{len(floor)}"
    began = time.perf_counter()
    subprocess.run(["cp", "--reflink=never", folder / "weights", copy], check=True)
    subprocess.run(["sync", copy], check=True)
    copied_at = time.perf_counter()
    floor.append(copied_at - began)


for _ in range(5):
    tunectl.report({}, save=save)
    ours.append(time.perf_counter() - copied_at)
tunectl.report({"ours": ours, "floor": floor})
