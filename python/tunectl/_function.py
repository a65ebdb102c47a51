"""Writes the user's function to a file, from which `_trial` runs it in trial processes.

The file holds the caller's import path and arguments. Then follow, from one pickler: the function,
the functions and classes that it takes from the script, and the source of any notebook cells.
"""

from __future__ import annotations

import contextlib
import functools
import inspect
import linecache
import os
import pickle
import re
import sys
import types
import warnings
from collections.abc import Callable, Iterator
from typing import IO, Any

import cloudpickle

from . import _module_state


class _Pickler(cloudpickle.CloudPickler):  # type: ignore[misc]
    """Also collects what the script defines, the sources that are in no file, and the modules."""

    def __init__(self, file: Any) -> None:
        super().__init__(file)
        self.sources: dict[str, list[str]] = {}
        self.of_script: dict[str, Any] = {}
        self.modules: set[str | None] = set()
        self._classes = 0

    def reducer_override(self, value: Any) -> Any:
        self.modules.add(_module_state.home_of(value))
        reduced = super().reducer_override(value)
        if reduced is NotImplemented:
            return reduced
        if isinstance(value, (type, types.FunctionType)) and value.__module__ == "__main__":
            self.of_script[value.__qualname__] = value
        if isinstance(value, types.FunctionType):
            name = value.__code__.co_filename
            if not os.path.exists(name):
                self.sources[name] = linecache.getlines(name)
        elif isinstance(value, type):
            # A class gets a random id, with which an unchanged function would seem changed.
            self._classes += 1
            own_id = f"{value.__module__}.{value.__qualname__}.{self._classes}"
            arguments = [
                own_id if isinstance(item, str) and re.fullmatch("[0-9a-f]{32}", item) else item
                for item in reduced[1]
            ]
            return (reduced[0], tuple(arguments), *reduced[2:])
        return reduced


class _Discard:
    def write(self, data: bytes) -> None:
        pass


def _parts(value: Any) -> Iterator[tuple[str, Any]]:
    """What pickling `value` takes along, each with its name."""
    if isinstance(value, types.FunctionType):
        yield from ((f"the variable `{n}`", v) for n, v in _variables(value).items())
        defaults = [*(value.__defaults__ or ()), *(value.__kwdefaults__ or {}).values()]
        yield from (("a default argument", item) for item in defaults)
    elif isinstance(value, types.MethodType):
        yield from (("`self`", value.__self__), ("its method", value.__func__))
    elif isinstance(value, functools.partial):
        yield "its function", value.func
        yield from ((f"the argument {n!r}", v) for n, v in enumerate(value.args))
        yield from ((f"the argument `{n}`", v) for n, v in value.keywords.items())
    elif isinstance(value, (dict, list, tuple)):
        items = value.items() if isinstance(value, dict) else enumerate(value)
        yield from ((f"the item {n!r}", v) for n, v in items)
    else:
        attributes = getattr(value, "__dict__", {})
        yield from (
            (f"the attribute `{n}`", v)
            for n, v in attributes.items()
            if n[:2] != "__" or callable(v)
        )
        if not isinstance(value, type):
            yield "its class", type(value)


def _variables(function: types.FunctionType) -> dict[str, Any]:
    """The globals that the function or those inside it name, and its closure."""
    found = {}
    codes = [function.__code__]
    for code in codes:
        codes += [item for item in code.co_consts if isinstance(item, types.CodeType)]
        found.update(
            {n: function.__globals__[n] for n in code.co_names if n in function.__globals__}
        )
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or ()):
        with contextlib.suppress(ValueError):  # It has no value yet.
            found[name] = cell.cell_contents
    return found


def _way_to_culprit(value: Any, seen: set[int]) -> list[str] | None:
    """Names the parts that lead from `value` to what cannot be pickled; None if all can."""
    if id(value) in seen:
        return None
    seen.add(id(value))
    with contextlib.suppress(Exception):
        _Pickler(_Discard()).dump(value)
        return None
    leads_back = False
    for name, part in _parts(value):
        leads_back |= id(part) in seen and isinstance(part, (types.FunctionType, type))
        if (rest := _way_to_culprit(part, seen)) is not None:
            return [name, *rest]
    # Then it may fail only for the sake of something that is being looked into.
    return None if leads_back else []


def _unimportable_modules(function: object) -> set[types.ModuleType]:
    """Those that a trial cannot find, and those whose import would call `tune` again."""
    names = set()
    own = getattr(getattr(function, "func", function), "__module__", None) or "builtins"
    top = own.partition(".")[0]
    finders = [finder for finder in sys.meta_path if hasattr(finder, "find_spec")]
    if not any(finder.find_spec(top, None) for finder in finders):
        names.add(own)
    frame = inspect.currentframe()
    while frame is not None:
        if frame.f_code.co_name == "<module>":
            names.add(frame.f_globals.get("__name__", ""))
        frame = frame.f_back
    names &= sys.modules.keys() - {"__main__"}
    if not names:
        return set()
    # Only this case needs it, so a script still runs with the 1.6 that Debian 11 has.
    if not hasattr(cloudpickle, "register_pickle_by_value"):
        raise ImportError(
            f"trials cannot import the module {min(names)}, and sending it to them needs "
            f"cloudpickle 2.0 or later, not {cloudpickle.__version__}"
        )
    names -= cloudpickle.cloudpickle.list_registry_pickle_by_value()
    return {sys.modules[name] for name in names}


def write(function: Callable[..., Any], file: IO[bytes]) -> None:
    """Raises TypeError, naming the part, if the function cannot be pickled.

    Warns of variables in the caller's modules that will have other values in trials.
    """
    path = [os.path.abspath(folder) for folder in sys.path]
    # On another node, the working directory holds `files` at the same relative paths.
    relative = [os.path.relpath(folder) for folder in path]
    path += [folder for folder in relative if not folder.startswith(os.pardir)]
    pickle.dump((path, sys.argv), file)
    with contextlib.ExitStack() as undo:
        for module in _unimportable_modules(function):
            cloudpickle.register_pickle_by_value(module)
            undo.callback(cloudpickle.unregister_pickle_by_value, module)
        pickler = _Pickler(file)
        try:
            pickler.dump(function)
        except OSError:
            raise
        except Exception as error:
            way = ", then ".join(_way_to_culprit(function, set()) or ["something"])
            raise TypeError(
                f"the function cannot go to trial processes, because of {way}: {error}. "
                "Make that inside the function"
            ) from error
        pickler.dump((pickler.of_script, pickler.sources))
        copied = getattr(cloudpickle.cloudpickle, "list_registry_pickle_by_value", lambda: ())()
    if changed := _module_state.changed_variables(pickler.modules, copied):
        warnings.warn(
            "trials import your modules anew, so they will not see the present value of "
            f"{', '.join(changed)}. Set that inside the function, or pass it in the config",
            stacklevel=6,  # Past `_stored`, its context manager, the stack of those, and `tune`.
        )
