"""The toy problem of the PBT paper (Jaderberg et al., 2017).

The score is 1.2 - x² - y², but a trial can only climb 1.2 - a·x² - b·y².
"""

import json
from pathlib import Path

import tunectl

STEP_SIZE = 0.05

config = tunectl.config()
restored = tunectl.checkpoint()
x, y = json.loads((restored / "point.json").read_text()) if restored else (0.9, 0.9)


def save(folder: Path) -> None:
    (folder / "point.json").write_text(json.dumps([x, y]))


for _ in range(tunectl.iteration(), 100):
    x -= STEP_SIZE * 2 * config["a"] * x
    y -= STEP_SIZE * 2 * config["b"] * y
    tunectl.report({"score": 1.2 - x * x - y * y}, save=save)
