"""Hyperparameter tuning on one machine or a cluster.

Only the trial's client is imported with the package, so that a trial starts quickly and needs no
other library. The rest is imported when it is first used.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from ._client import *  # noqa: F403
from ._client import __all__ as __all__

# For each name that is imported on first use, its module.
_LAZY: dict[str, str] = {}
_FRAMEWORKS = ("keras", "lightgbm", "lightning", "transformers", "xgboost")

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        import importlib

        if name in _FRAMEWORKS:
            return importlib.import_module(f".{name}", __name__)
        if name not in _LAZY:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(importlib.import_module(_LAZY[name], __name__), name)

    def __dir__() -> list[str]:
        return sorted([*globals(), *_LAZY])
