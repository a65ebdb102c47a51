"""Reads an experiment through the program's commands."""

from __future__ import annotations

import html
import json
import os
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from types import SimpleNamespace
from typing import TYPE_CHECKING, Any

from . import _program
from ._control import Control
from ._values import NON_FINITE, from_json

if TYPE_CHECKING:
    import pandas


class Trial(SimpleNamespace):
    """An item of `tunectl trials --format json`, with each field as an attribute."""

    id: int
    seed: int
    status: str
    ended_by: str | None
    config: dict[str, Any]
    iterations: int
    attempts: int
    last_result: dict[str, Any] | None
    checkpoint: str | None
    error: str | None
    # What it has used so far, where that was measured. Memory is in bytes.
    cpu_s: float | None
    peak_memory: int | None
    peak_gpu_memory: int | None
    # These are None unless the experiment has "scope": "all", `outcome_constraints`, or `repeats`.
    best_result: dict[str, Any] | None = None
    meets_constraints: bool | None = None
    repeat: int | None = None
    repeat_of: int | None = None
    mean: float | None = None


class Best(SimpleNamespace):
    """The answer of `tunectl best --format json`, with each field as an attribute."""

    id: int
    dir: str
    config: dict[str, Any]
    seed: int
    result: dict[str, Any]
    checkpoint: str | None
    fallback: bool = False
    # These are None unless the experiment has `outcome_constraints`,
    meets_constraints: bool | None = None
    broken_constraints: list[str] | None = None
    outcomes: dict[str, Any] | None = None
    # and these unless it has `repeats`.
    mean: float | None = None
    standard_error: float | None = None
    repeats: int | None = None
    indistinguishable: list[dict[str, Any]] | None = None


def _flattened(values: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    flat = {}
    for name, value in values.items():
        if isinstance(value, dict):
            flat.update(_flattened(value, f"{prefix}{name}/"))
        else:
            flat[prefix + name] = value
    return flat


def _row_of(trial: Trial) -> dict[str, Any]:
    row: dict[str, Any] = {"trial_id": trial.id, **vars(trial)}
    result = {**(row.pop("last_result") or {}), **row.pop("best_result", {})}
    for name, value in result.items():
        if name not in ("config", "trial_id"):
            row[f"reported_{name}" if name in vars(trial) else name] = value
    return row


class Analysis(Control):
    """A handle on an experiment's folder. Each call reads it afresh, so it may still be running.

    Methods raise ValueError for a bad argument, and LookupError if there is no answer yet.
    """

    def __init__(self, dir: str | os.PathLike[str]) -> None:
        self.dir = Path(os.path.expanduser(dir)).absolute()

    def __repr__(self) -> str:
        return f"tunectl.open({str(self.dir)!r})"

    def _read(self, command: str, *arguments: object, **options: object) -> Any:
        """A command's JSON, with its non-finite numbers as floats."""
        answer = _program.read(command, self.dir, *arguments, **options)
        # In a config they are text, unless `tune` was given them as numbers and said so here.
        stored = self.dir / "experiment.json"
        settings = json.loads(stored.read_bytes()) if stored.exists() else {}
        arguments_of_trials = settings.get("trainable", {}).get("command") or []
        in_config = [word for word in NON_FINITE if word in arguments_of_trials]

        def revived(value: Any) -> Any:
            if isinstance(value, list):
                return [revived(item) for item in value]
            if not isinstance(value, dict):
                return from_json(value)
            return {
                name: from_json(item, in_config) if name == "config" else revived(item)
                for name, item in value.items()
            }

        return revived(answer)

    def status(self) -> dict[str, Any]:
        """The JSON of `tunectl status`: the state, the counts of trials and the best so far."""
        return dict(self._read("status"))

    def trials(
        self,
        where: str | None = None,
        sort: str | None = None,
        top: int | None = None,
        columns: Sequence[str] | None = None,
    ) -> list[Trial]:
        """The trials, as the flags of `tunectl trials` pick them. `columns` replace the fields."""
        keys = columns if columns is None or isinstance(columns, str) else ",".join(columns)
        rows = self._read("trials", where=where, sort=sort, top=top, columns=keys)
        return [Trial(**fields) for fields in rows]

    def logs(self, trial: int, follow: bool = False) -> Iterator[str]:
        """The lines that a trial has printed; with `follow`, as they come until it ends."""
        command = [_program.find(), "logs", str(self.dir), str(trial)]
        with tempfile.TemporaryFile("w+") as notes:
            process = subprocess.Popen(
                command + _program.flags(follow=follow),
                stdout=subprocess.PIPE,
                stderr=notes,
                errors="replace",
            )
            with process:
                try:
                    yield from process.stdout or ()
                except BaseException:
                    process.kill()
                    raise
            if process.returncode != 0:
                notes.seek(0)
                raise ValueError(notes.read().strip())

    def command(self) -> str:
        """The winner's command line, for a shell."""
        return _program.call("best", self.dir, "--command").rstrip("\n")

    def results(self, trial: int | None = None) -> list[dict[str, Any]]:
        """Every result, or one trial's, in trial and then sequence order."""
        return list(self._read("results", trial=trial))

    def best(
        self,
        metric: str | None = None,
        mode: str | None = None,
        scope: str | None = None,
        any_trial: bool = False,
    ) -> Best:
        """The winning result and its trial; of several objectives, by the first."""
        if metric is None and isinstance(objectives := self.status()["metric"], list):
            metric = objectives[0]
        return Best(
            **self._read("best", metric=metric, mode=mode, scope=scope, any_trial=any_trial)
        )

    def front(self, scope: str | None = None, any_trial: bool = False) -> list[Best]:
        """The Pareto front, best first by the first objective. One objective gives one result."""
        found = self._read("best", scope=scope, any_trial=any_trial)
        return [Best(**fields) for fields in (found if isinstance(found, list) else [found])]

    def importance(self) -> dict[str, float]:
        """Each varying parameter's share in deciding the best trials, the largest first."""
        return dict(_program.read("importance", self.dir))

    def _trials_with_objectives(self) -> list[Trial]:
        """The trials, with each objective's last value in `last_result`."""
        metric = self.status()["metric"] or []
        objectives = metric if isinstance(metric, list) else [metric]
        trials = self.trials()
        last = {trial.id: trial.last_result for trial in trials if trial.last_result}
        if any(objectives - _flattened(result).keys() for result in last.values()):
            # Newest first, and without those that have come since the trials were read.
            for result in map(_flattened, reversed(self.results())):
                row = last.get(result["trial_id"])
                if row is not None and result["sequence"] <= row["sequence"]:
                    for name in (objectives & result.keys()) - _flattened(row).keys():
                        row[name] = result[name]
        return trials

    def dataframe(self, results: bool = False) -> pandas.DataFrame:
        """A row for each trial with its last result, or for each result. It needs pandas.

        Parameters are in the columns `config/KEY`. A metric with the name of a trial's own field,
        such as `error`, is in `reported_error`. If a trial's last result lacks an objective, its
        row has the last value that it reported. With "scope": "all", a row has the best result.
        """
        import pandas

        nested = self.results() if results else map(_row_of, self._trials_with_objectives())
        rows = list(map(_flattened, nested))
        columns: dict[str, Any] = {}
        for name in dict.fromkeys(name for row in rows for name in row):
            values = [row.get(name) for row in rows]
            kinds = set(map(type, values))
            # For a gap, pandas would turn integers into floats.
            is_gappy = kinds == {int, type(None)} and all(abs(n or 0) < 2**63 for n in values)
            # It would do so too where a parameter is either, and the two may mean different things.
            is_mixed = kinds >= {int, float} and name.startswith("config/")
            dtype = "Int64" if is_gappy else object if is_mixed else None
            columns[name] = pandas.Series(values, dtype=dtype)
        return pandas.DataFrame(columns)

    def dashboard(
        self, *others: Analysis | str | os.PathLike[str], out: str | os.PathLike[str] | None = None
    ) -> Path:
        """Writes the dashboard, and returns its path. To compare with `others`, give `out` too."""
        dirs = [other.dir if isinstance(other, Analysis) else Path(other) for other in others]
        flags = [] if out is None else [f"--out={os.fspath(out)}"]
        return Path(_program.call("dashboard", *flags, "--", self.dir, *dirs).rstrip("\n"))

    def _repr_html_(self) -> str:
        """A notebook shows the dashboard. The frame keeps their scripts and styles apart."""
        with tempfile.TemporaryDirectory() as folder:
            page = self.dashboard(out=Path(folder) / "dashboard.html")
            text = html.escape(page.read_text(encoding="utf-8"))
        style = "width: 100%; height: 800px; border: 0"
        return f'<iframe sandbox="allow-scripts" style="{style}" srcdoc="{text}"></iframe>'


def open(dir: str | os.PathLike[str]) -> Analysis:
    """The experiment in the folder STORAGE/NAME. Raises ValueError if there is none."""
    analysis = Analysis(dir)
    analysis.status()
    return analysis


def experiments(storage: str | os.PathLike[str] = "results") -> list[dict[str, Any]]:
    """The rows of `tunectl list --format json`; the one that changed last comes first."""
    return [{**row, "best": from_json(row["best"])} for row in _program.read("list", storage)]
