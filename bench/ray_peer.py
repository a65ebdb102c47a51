"""One overhead workload on Ray Tune. Usage: ray_peer.py WORKLOAD TRIALS STEPS"""

import json
import os
import sys
import tempfile
import time
from pathlib import Path
from typing import Any


def main() -> None:
    began = time.perf_counter()
    # Imported here, as `startup` counts it.
    import ray
    from ray import tune

    class Idle(tune.Trainable):  # type: ignore[misc]
        def setup(self, config: dict[str, Any]) -> None:
            self.x = config["x"]
            self.state = os.urandom(config["bytes"])

        def reset_config(self, config: dict[str, Any]) -> bool:
            self.x = config["x"]
            return True

        def step(self) -> dict[str, float]:
            return {"loss": self.x / (self.iteration + 1)}

        def save_checkpoint(self, folder: str) -> None:
            Path(folder, "state").write_bytes(self.state)

        def load_checkpoint(self, folder: str) -> None:
            self.state = Path(folder, "state").read_bytes()

    name, trials, steps = sys.argv[1], int(sys.argv[2]), int(sys.argv[3])
    pbt = tune.schedulers.PopulationBasedTraining(
        time_attr="training_iteration",
        perturbation_interval=2,
        hyperparam_mutations={"x": tune.uniform(0, 1)},
    )
    ray.init(num_cpus=2, include_dashboard=False, _node_ip_address="127.0.0.1")
    with tempfile.TemporaryDirectory() as storage:
        fit_began = time.perf_counter()
        results = tune.Tuner(
            Idle,
            param_space={"x": tune.uniform(0, 1), "bytes": 10**7 if name == "pbt" else 0},
            tune_config=tune.TuneConfig(
                metric="loss",
                mode="min",
                num_samples=trials,
                scheduler=pbt if name == "pbt" else None,
                reuse_actors=name != "fresh",
            ),
            run_config=tune.RunConfig(
                storage_path=storage,
                verbose=0,
                stop={"training_iteration": steps},
                checkpoint_config=tune.CheckpointConfig(checkpoint_at_end=False),
            ),
        ).fit()
        ended = time.perf_counter()
    if results.num_errors or len(results) != trials:
        sys.exit("not all trials finished")
    print(json.dumps({"total_s": ended - began, "fit_s": ended - fit_began}))


if __name__ == "__main__":
    main()
