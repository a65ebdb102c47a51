"""The Python package's speed, beside Optuna's in the same run."""

from __future__ import annotations

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from rig import ROOT, Figure, Rig

# Trials, or rounds of ask and tell.
COUNTS = {"function": 2000, "advisor": 1000, "stored": 1000}


def measure(rig: Rig, peers: Path | None) -> Iterator[Figure]:
    path = f"{rig.build / 'bin'}:{os.environ['PATH']}"
    env = {**os.environ, "PATH": path, "PYTHONPATH": str(ROOT / "python")}

    def seconds(python: list[object], library: str, workload: str) -> list[float]:
        script = Path(__file__).with_name("python_workloads.py")
        command = map(str, [*python, script, library, workload, COUNTS[workload]])
        folder = tempfile.mkdtemp(dir=rig.folder)
        return list(json.loads(subprocess.check_output(list(command), cwd=folder, env=env)))

    for workload in COUNTS:
        wall, cpu = sorted(seconds([sys.executable], "tunectl", workload) for _ in range(3))[1]
        yield f"python {workload}, tunectl", f"{wall:.2f} s, and {cpu:.2f} s of CPU"
        if peers:
            offline = ROOT / "tests" / "services" / "offline"
            their_wall, their_cpu = seconds([offline, peers], "optuna", workload)
            yield (
                f"python {workload}, optuna",
                f"{their_wall:.2f} s, and {their_cpu:.2f} s of CPU; tunectl is "
                f"{their_wall / wall:.1f} times as fast, and {their_cpu / cpu:.1f} by CPU",
            )
