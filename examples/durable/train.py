"""A slow descent on (x - 3)^2. Nothing in it knows of the store."""

import time
from pathlib import Path

import tunectl

checkpoint = tunectl.checkpoint()
x = float((checkpoint / "x").read_text()) if checkpoint else 0.0


def save(folder: Path) -> None:
    (folder / "x").write_text(repr(x))


while True:
    time.sleep(0.1)  # Stands for an epoch.
    x -= tunectl.config()["lr"] * 2 * (x - 3)
    tunectl.report({"loss": (x - 3) ** 2}, save=save)
