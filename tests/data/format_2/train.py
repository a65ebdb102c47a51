"""Climbs by `rate`. While a file `hold` exists, trial 2 waits after four steps."""

import time
from pathlib import Path

import tunectl

restored = tunectl.checkpoint()
height = float((restored / "height").read_text()) if restored else 0.0


def save(folder):
    (folder / "height").write_text(str(height))


while True:
    if (tunectl.trial_id(), tunectl.iteration()) == (2, 4):
        while Path("hold").exists():
            Path("held").touch()
            time.sleep(0.1)
    height += tunectl.config()["rate"]
    tunectl.report({"height": height, "odd": float("nan")}, save=save)
