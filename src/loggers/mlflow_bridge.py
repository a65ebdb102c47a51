"""Stands in for an MLflow server, for mlflow.cc: MLflow's own client writes to a local store.

Descriptor 3 carries JSON lines. A request has the `store`, the `base_dir` that it may be relative
to, and the `path` and `body` of a call of the REST API. Its answer is {"done": true, "body": ...}
or {"error": TEXT}, after any number of {} that show progress.
"""

from __future__ import annotations

import contextlib
import json
import os
import socket
import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    Message = dict[str, Any]


def describe(run: Any) -> Message:
    return {"info": {"run_id": run.info.run_id, "status": run.info.status}}


class Store:
    def __init__(self, request: Message, answer: Callable[[Message], None]) -> None:
        os.environ.setdefault("MLFLOW_DISABLE_TELEMETRY", "true")
        try:
            import mlflow
        except ImportError as error:
            raise RuntimeError(f"{sys.executable} cannot import mlflow: {error}") from error
        answer({})
        os.chdir(request["base_dir"])
        uri = request["store"]
        self.mlflow = mlflow
        self.client = mlflow.MlflowClient(Path(uri).as_uri() if uri.startswith("/") else uri)
        # For each run that was there already: the steps that each of its metrics has. A folder
        # would keep a point twice that is sent again after a crash.
        self.steps: dict[str, dict[str, set[int]]] = {}

    def call(self, path: str, body: Message) -> Message:
        try:
            return self.carry_out(path, body)
        except self.mlflow.exceptions.MlflowException as error:
            return {"error_code": error.error_code, "message": error.message}

    def carry_out(self, path: str, body: Message) -> Message:
        if path == "experiments/get-by-name":
            found = self.client.get_experiment_by_name(body["experiment_name"])
            if found is None:
                return {"error_code": "RESOURCE_DOES_NOT_EXIST"}
            return {"experiment": {"experiment_id": found.experiment_id}}
        if path == "experiments/create":
            return {"experiment_id": self.client.create_experiment(body["name"])}
        if path == "runs/search":
            runs = self.client.search_runs(body["experiment_ids"], body["filter"], max_results=1)
            self.steps.update({run.info.run_id: {} for run in runs})
            return {"runs": [describe(run) for run in runs]}
        if path == "runs/create":
            tags = {tag["key"]: tag["value"] for tag in body["tags"]}
            run = self.client.create_run(
                body["experiment_id"], body["start_time"], tags, body["run_name"]
            )
            return {"run": describe(run)}
        if path == "runs/log-batch":
            self.log(body["run_id"], body.get("metrics", []), body.get("params", []))
        elif "end_time" in body:
            self.client.set_terminated(body["run_id"], body["status"], body["end_time"])
            self.steps.pop(body["run_id"], None)
        else:
            self.client.update_run(body["run_id"], body["status"])
        return {}

    def log(self, run: str, metrics: list[Message], params: list[Message]) -> None:
        entities = self.mlflow.entities
        self.client.log_batch(
            run,
            # What is not finite comes as text.
            [
                entities.Metric(m["key"], float(m["value"]), m["timestamp"], m["step"])
                for m in metrics
                if not self.has(run, m["key"], m["step"])
            ],
            [entities.Param(p["key"], p["value"]) for p in params],
            synchronous=True,
        )

    def has(self, run: str, key: str, step: int) -> bool:
        if run not in self.steps:
            return False
        if key not in self.steps[run]:
            self.steps[run][key] = {m.step for m in self.client.get_metric_history(run, key)}
        return step in self.steps[run][key]


def main() -> None:
    # The working folder may have a folder named `mlflow`.
    with contextlib.suppress(ValueError):
        sys.path.remove("")
    os.set_inheritable(3, False)
    head = socket.socket(fileno=3)

    def answer(message: Message) -> None:
        head.sendall(json.dumps(message).encode() + b"\n")

    store = None
    with contextlib.suppress(OSError):
        for line in head.makefile("rb"):
            try:
                request = json.loads(line)
                store = store or Store(request, answer)
                answer({"done": True, "body": store.call(request["path"], request["body"])})
            except Exception as error:
                answer({"error": str(error) or repr(error)})


if __name__ == "__main__":
    main()
