"""A trial that replays a learning curve, and keeps the race's account: see curves.py.

Usage: curve_trial.py RACE_JSON ACCOUNT_JSON
"""

import json
import math
import sys
from pathlib import Path

import tunectl
from curves import START_COST, place

race = json.loads(Path(sys.argv[1]).read_text())
account_path = Path(sys.argv[2])
account = json.loads(account_path.read_text())
config = tunectl.config()
point = [place(axis, config[axis["name"]]) for axis in race["scales"]]
used = set(account["rows"].values())


def distance(row: int) -> tuple[bool, float]:
    gaps = zip(race["scales"], (a - b for a, b in zip(race["points"][row], point)))
    return row in used, sum(gap * gap if axis["ordered"] else gap != 0 for axis, gap in gaps)


nearest = min(range(len(race["points"])), key=distance)
curve = race["curves"][account["rows"].setdefault(str(tunectl.trial_id()), nearest)] or [math.nan]
account["cost"] += START_COST * race["length"]
for step in range(tunectl.iteration(), len(curve)):
    loss = curve[step]
    account["cost"] += 1
    for i, budget in enumerate(race["budgets"]):
        if account["cost"] <= budget * race["length"] and loss < account["best"][i]:
            account["best"][i] = loss
    account_path.write_text(json.dumps(account))
    if account["cost"] >= race["budgets"][-1] * race["length"]:
        loss = race["lowest"]  # The experiment's goal, which ends it.
    tunectl.report({"loss": loss, "done": step + 1 == len(curve)}, save=lambda folder: None)
