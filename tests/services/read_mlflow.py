"""Prints the runs of the experiment `exp` in an MLflow store, as its own client reads them."""

import json
import sys

import mlflow

client = mlflow.MlflowClient(sys.argv[1])
runs = client.search_runs([client.get_experiment_by_name("exp").experiment_id])
described = [
    {
        "name": run.info.run_name,
        "status": run.info.status,
        "params": run.data.params,
        "team": run.data.tags["team"],
        "nan": str(run.data.metrics["odd _key_/nan"]),
        "loss": sorted(
            [point.step, point.value]
            for point in client.get_metric_history(run.info.run_id, "loss")
        ),
    }
    for run in runs
]
print(json.dumps(sorted(described, key=lambda run: run["name"])))
