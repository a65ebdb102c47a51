"""`tune`: hands an experiment to `tunectl run`, and waits."""

from __future__ import annotations

import contextlib
import inspect
import json
import os
import sys
import tempfile
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from . import _notebook, _program, _trial
from ._analysis import Analysis
from ._values import to_json


def _default_name(trainable: Any) -> str:
    if isinstance(trainable, Sequence):
        scripts = [word for word in map(str, trainable[1:]) if os.path.isfile(word)]
        return Path([*scripts, *map(str, trainable), "command"][0]).stem
    named = getattr(trainable, "func", trainable)
    return str(getattr(named, "__name__", type(named).__name__)).strip("<>")


def _require_config_parameter(function: Callable[..., Any]) -> None:
    try:
        inspect.signature(function, follow_wrapped=False).bind({})
    except TypeError as error:
        raise TypeError(f"the function must take one argument, the config: {error}") from None
    except ValueError:
        pass  # A built-in need not have a signature.


@contextlib.contextmanager
def _stored(function: Callable[..., Any], dir: Path) -> Iterator[Path]:
    """Puts the function in the experiment's folder, where `tunectl debug` also finds it.

    If that or the block fails before there is an experiment, it leaves nothing behind.
    """
    from . import _function

    file = dir / "function.pickle"
    new_folders = [folder for folder in (dir, *dir.parents) if not folder.exists()]
    dir.mkdir(parents=True, exist_ok=True)
    try:
        draft = file.with_suffix(f".{os.getpid()}")
        try:
            with draft.open("wb") as out:
                _function.write(function, out)
            draft.replace(file)
        finally:
            draft.unlink(missing_ok=True)
        yield file
    finally:
        if not (dir / "experiment.db").exists():
            file.unlink(missing_ok=True)
            with contextlib.suppress(OSError):
                for folder in new_folders:
                    folder.rmdir()


def tune(
    trainable: Callable[[dict[str, Any]], Any] | Sequence[object] | str | os.PathLike[str],
    /,
    *,
    storage: str | os.PathLike[str] | None = None,
    cpus: float | None = None,
    gpus: float | None = None,
    resource: Mapping[str, float | str] | None = None,
    cluster_file: str | os.PathLike[str] | None = None,
    retry_failed: bool = False,
    detach: bool = False,
    amend: bool = False,
    quiet: bool = False,
    verbose: int = 0,
    **settings: Any,
) -> Analysis:
    """Runs an experiment, or resumes or extends it, and returns when it has ended.

    `trainable` is a function of the config, a command as a list, or an experiment file. `settings`
    are the file's keys, and replace those of a file. The other arguments are flags of
    `tunectl run`. With `detach`, it returns once the run has started, which outlives this process.

    Raises ValueError for bad settings, KeyboardInterrupt once an interrupted run has stopped, and
    RuntimeError if the run fails. A trial that fails raises nothing: see `Trial.error`.
    """
    shows_display = _notebook.in_notebook() and not quiet and not detach
    flags = (
        _program.flags(
            storage=storage,
            cpus=cpus,
            gpus=gpus,
            resource=resource,
            cluster=cluster_file,
            retry_failed=retry_failed,
            detach=detach,
            amend=amend,
            quiet=quiet or shows_display,
        )
        + ["--verbose"] * verbose
    )
    spelled: set[str] = set()
    settings = to_json(settings, spelled=spelled)
    file = "-"
    if isinstance(trainable, (str, os.PathLike)):
        file = os.path.abspath(os.path.expanduser(trainable))
    elif "trainable" in settings and callable(trainable):
        raise ValueError("trainable: the function stands for it, so leave it out")
    elif callable(trainable):
        _require_config_parameter(trainable)
        python = sys.executable.replace("{", "{{").replace("}", "}}")
        command = [python, "-m", _trial.__name__, *sorted(spelled)]
        settings = {"reuse_processes": True, **settings, "trainable": {"command": command}}
    elif isinstance(trainable, Sequence):
        # It may hold `stdout_metrics`.
        rest = settings.get("trainable") or {}
        settings["trainable"] = {**rest, "command": to_json(trainable, "trainable/command")}
    else:
        raise TypeError(f"got {trainable!r}, expected a function, a command as a list, or a file")
    if file == "-" and settings.get("name") is None:
        settings["name"] = _default_name(trainable)

    with contextlib.ExitStack() as stack:
        # Only its owner can read it, as `env` may hold secrets.
        written = Path(stack.enter_context(tempfile.TemporaryDirectory())) / "settings.json"
        written.write_text(json.dumps(settings))
        run = ["run", file, "--settings", written, *flags]
        analysis = Analysis(json.loads(_program.call(*run, "--locate")))
        if callable(trainable):
            pickled = stack.enter_context(_stored(trainable, analysis.dir))
            settings["files"] = {**(settings.get("files") or {}), _trial.FILE_NAME: str(pickled)}
            written.write_text(json.dumps(settings))
        refresh = None
        if shows_display:
            display = _notebook.Display(analysis)
            stack.callback(display.draw)
            refresh = display.refresh
        status, _ = _program.execute(*run, meanwhile=refresh)
    if status == _program.INTERRUPTED:
        raise KeyboardInterrupt
    # Status 1 is also that of a run which has finished, but with failed trials.
    if status != 0 and (status != 1 or analysis.status()["state"] != "finished"):
        reason = analysis.status()["reason"] if status == 1 else f"it ended with status {status}"
        raise RuntimeError(f"the run in {analysis.dir} failed: {reason}")
    return analysis
