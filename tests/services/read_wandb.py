"""Prints the offline runs under a folder. It uses the client's internals, so that is pinned."""

import json
import sys
from pathlib import Path

from wandb.proto.wandb_internal_pb2 import Record
from wandb.sdk.internal.datastore import DataStore


def values(items):
    return {item.key or "/".join(item.nested_key): json.loads(item.value_json) for item in items}


runs = {}
for path in sorted(Path(sys.argv[1]).glob("**/offline-run-*/*.wandb")):
    store = DataStore()
    store.open_for_scan(str(path))
    while (data := store.scan_data()) is not None:
        record = Record.FromString(data)
        if record.HasField("run"):
            run = runs.setdefault(record.run.display_name, {"ids": [], "history": []})
            run["ids"] = sorted({*run["ids"], record.run.run_id})
            run.update(project=record.run.project, group=record.run.run_group)
            run["config"] = values(record.run.config.update)
            run["config"].pop("_wandb", None)
        elif record.HasField("history"):
            run["history"].append(values(record.history.item))
        elif record.HasField("exit"):
            run["exit_code"] = record.exit.exit_code
print(json.dumps(runs))
