"""Gradient descent on (x - 3)^2. It also runs alone: python3 train.py"""

from pathlib import Path

import tunectl

config = tunectl.config()
checkpoint = tunectl.checkpoint()
x = float((checkpoint / "x").read_text()) if checkpoint else 0.0


def save(folder: Path) -> None:
    (folder / "x").write_text(repr(x))


for step in range(tunectl.iteration(), 10):
    x -= config.get("lr", 0.1) * 2 * (x - 3)
    tunectl.report({"loss": (x - 3) ** 2, "done": step == 9}, save=save)
