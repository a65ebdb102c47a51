"""Finds what the caller has set in its own modules, which trials miss as they import them anew."""

from __future__ import annotations

import ast
import contextlib
import sys
import sysconfig
import types
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

_LIBRARIES = (Path(sysconfig.get_path("stdlib")), Path(__file__).parent)
_SCALARS = (bool, int, float, str, type(None))
_SCOPES = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef, ast.Lambda)


def home_of(value: object) -> str | None:
    """The name of a module, or of the one that defines a function, a class or an object's class."""
    # By its type, as a lazy object may act on any look-up.
    if issubclass(type(value), types.ModuleType):
        return str(object.__getattribute__(value, "__dict__").get("__name__"))
    owner = value if issubclass(type(value), (type, types.FunctionType)) else type(value)
    return getattr(owner, "__module__", None)


def _is_installed(file: Path) -> bool:
    return any(
        folder.name in ("site-packages", "dist-packages") or folder in _LIBRARIES
        for folder in file.parents
    )


def _own_modules(names: Iterable[str | None]) -> dict[str, types.ModuleType]:
    """Those of these modules that are the user's own, and others of the user's that they use."""
    found, seen, waiting = {}, {"__main__"}, list(names)
    while waiting:
        name = waiting.pop()
        if not isinstance(name, str) or name in seen or name not in sys.modules:
            continue
        seen.add(name)
        file = getattr(sys.modules[name], "__dict__", {}).get("__file__") or ""
        if file.endswith(".py") and not _is_installed(Path(file)):
            found[name] = sys.modules[name]
            waiting += map(home_of, list(vars(found[name]).values()))
    return found


def _names_in(scope: ast.AST) -> Iterator[ast.Name]:
    """Each use of a name by the statements of this module or class itself."""
    for node in ast.iter_child_nodes(scope):
        if isinstance(node, ast.Name):
            yield node
        elif not isinstance(node, _SCOPES):
            yield from _names_in(node)


def _literals(scope: ast.Module | ast.ClassDef) -> Iterator[tuple[str, Any]]:
    """The public variables whose value after an import can be told from the source."""
    names = list(_names_in(scope))
    uses = Counter(name.id for name in names)
    stores = Counter(name.id for name in names if not isinstance(name.ctx, ast.Load))
    for node in scope.body:
        if not isinstance(node, (ast.Assign, ast.AnnAssign)) or node.value is None:
            continue
        target = node.targets[0] if isinstance(node, ast.Assign) else node.target
        if not isinstance(target, ast.Name) or target.id[0] == "_" or stores[target.id] > 1:
            continue
        try:
            value = ast.literal_eval(node.value)
        except (TypeError, ValueError):
            continue
        # An empty container is mostly a registry or a cache, and any use may change another.
        if isinstance(value, _SCALARS) or (value and uses[target.id] == 1):
            yield target.id, value


def _differs(value: object, literal: object) -> bool:
    with contextlib.suppress(Exception):  # It may hold arrays by now.
        return type(value) is not type(literal) or value != literal
    return True


def _changed_in(module: types.ModuleType) -> Iterator[str]:
    try:
        tree = ast.parse(Path(str(module.__file__)).read_bytes())
    except (OSError, SyntaxError, ValueError):
        return
    for name, literal in _literals(tree):
        if _differs(vars(module).get(name, literal), literal):
            yield name
    for node in tree.body:
        if isinstance(node, ast.ClassDef) and isinstance(kind := vars(module).get(node.name), type):
            for name, literal in _literals(node):
                value = vars(kind).get(name, literal)
                # An enumeration, for one, has put objects of its own there.
                if type(value) in _SCALARS and _differs(value, literal):
                    yield f"{node.name}.{name}"


def changed_variables(used: Iterable[str | None], copied: Iterable[str]) -> list[str]:
    """Such as `settings.EPOCHS`, if it no longer has the constant value that its source gives it.

    It looks from the modules `used`, but leaves out those `copied` for trials.
    """
    modules = _own_modules(used)
    return [
        f"{name}.{variable}"
        for name in sorted(modules.keys() - set(copied))
        for variable in _changed_in(modules[name])
    ]
