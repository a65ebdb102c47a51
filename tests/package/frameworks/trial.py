"""How the frameworks' trials start. Each has a `train(config)` of six steps.

With "patience" in its config a trial stops early by itself, as its validation only gets worse.
"""

import json
import sys

import tunectl

STEPS = 6


def main(train):
    how = sys.argv[1]
    if how == "reused":
        tunectl.run(lambda config: train(config.get("whole", config)))
    elif how == "once":
        train(tunectl.config())
        tunectl.report({"tested": 1})
    elif how == "alone":
        for config in json.loads(sys.argv[2]):
            print("\nnext trial")
            train(config)
    else:
        tunectl.tune(train, name="exp", cpus=1, **json.loads(sys.argv[2]))
