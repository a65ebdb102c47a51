"""The program of a trial that runs a function of `tune`.

Its arguments are those words for non-finite numbers that stand for numbers in its config.
"""

from __future__ import annotations

import functools
import importlib.util
import linecache
import os
import pickle
import sys
import traceback
import types
from collections.abc import Callable
from typing import Any

from . import _client
from ._values import from_json

# The function's name among the experiment's `files`.
FILE_NAME = "tunectl.function"
# Holds that file's path, as a trial's own child processes cannot ask the worker.
_PATH_VARIABLE = "TUNE_FUNCTION_FILE"


@functools.cache
def load() -> tuple[Callable[[dict[str, Any]], Any], dict[str, Any]]:
    """The function, and the functions and classes that it takes from its script, by name."""
    with open(os.environ[_PATH_VARIABLE], "rb") as file:
        sys.path[:], sys.argv[:] = pickle.load(file)
        unpickler = pickle.Unpickler(file)
        function, (of_script, sources) = unpickler.load(), unpickler.load()
    for name, lines in sources.items():
        linecache.cache[name] = (sum(map(len, lines)), None, lines, name)
    return function, of_script


def _print_traceback(
    kind: type[BaseException], error: BaseException, trace: types.TracebackType | None
) -> None:
    """From the user's function on. Python's own hook would also read sources only from the disk."""
    start = trace
    while trace is not None:
        if trace.tb_frame.f_globals is globals() and trace.tb_next is not None:
            start = trace.tb_next
        trace = trace.tb_next
    traceback.print_exception(kind, error, start)


def main() -> None:
    spelled = sys.argv[1:]
    os.environ[_PATH_VARIABLE] = str(_client.file(FILE_NAME))
    function, of_script = load()
    # There `pickle` looks for the script's classes, as when a trial saves its model.
    script = sys.modules["__main__"] = types.ModuleType("__main__")
    stand_in = importlib.util.find_spec("._script", __package__)
    vars(script).update(of_script, __file__=__file__, __spec__=stand_in)
    sys.excepthook = _print_traceback

    def call(config: dict[str, Any]) -> Any:
        _client._session().trial["config"] = from_json(config, spelled)
        return function(_client.config())

    _client.run(call)


if __name__ == "__main__":
    main()
