"""The benchmarks of docs/performance.md and docs/searchers.md. Each prints its figures."""

from __future__ import annotations

import argparse
import contextlib
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import chaos
import curves
import overhead
import python_speed
import scale
from rig import ROOT, Figure, Rig

import search


def searchers(rig: Rig, tasks: Path | None, peers: Path | None) -> Iterator[Figure]:
    optuna = [str(ROOT / "tests" / "services" / "offline"), str(peers)] if peers else []
    return search.measure(search.Setup(rig.build / "bin" / "search_bench", tasks, optuna))


def luck(rig: Rig) -> Iterator[Figure]:
    printed = subprocess.check_output([rig.build / "bench" / "luck_bench"], text=True)
    for line in printed.splitlines():
        name, _, figure = line.partition(": ")
        yield name, figure


def parts(
    peers: Path | None = None, tasks: Path | None = None, curve_tasks: Path | None = None
) -> dict[str, Callable[[Rig], Iterator[Figure]]]:
    return {
        **{name: partial(overhead.overhead, name=name, peers=peers) for name in overhead.WORKLOADS},
        "python": partial(python_speed.measure, peers=peers),
        "many": scale.many_trials,
        "resume": scale.resume,
        "loops": scale.loops,
        "workers": scale.workers,
        "ranks": scale.dead_rank,
        "core": scale.core,
        "transfer": scale.transfer,
        "checkpoints": scale.large_checkpoints,
        "chaos": chaos.chaos,
        "luck": luck,
        "curves": partial(curves.measure, curves=curve_tasks),
        "search": partial(searchers, tasks=tasks, peers=peers),
    }


def main() -> None:
    parser = argparse.ArgumentParser(prog="tools/dev bench", description=__doc__)
    parser.add_argument(
        "parts", nargs="*", metavar="PART", help=f"default: all of {', '.join(parts())}"
    )
    parser.add_argument(
        "--peers", type=Path, metavar="PYTHON", help="an interpreter with Ray and Optuna"
    )
    parser.add_argument("--tasks", type=Path, metavar="DIR", help="the tables for `search`")
    parser.add_argument("--curves", type=Path, metavar="DIR", help="the tables for `curves`")
    parser.add_argument("--alone", action="store_true", help="do not run the peers")
    parser.add_argument("--build", type=Path, default=ROOT / "build")
    options = parser.parse_args()
    known = parts(None if options.alone else options.peers, options.tasks, options.curves)
    if unknown := set(options.parts) - set(known):
        parser.error(f"no such part: {', '.join(sorted(unknown))}")
    for part in options.parts or known:
        with (
            tempfile.TemporaryDirectory() as folder,
            contextlib.closing(Rig(options.build.resolve(), Path(folder))) as rig,
        ):
            for name, value in known[part](rig):
                print(f"{name}: {value}", flush=True)


if __name__ == "__main__":
    main()
