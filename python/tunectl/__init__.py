"""Hyperparameter tuning on one machine or a cluster.

Only the trial's client is imported with the package, so that a trial starts quickly and needs no
other library. The rest is imported when it is first used.
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from ._client import *  # noqa: F403
from ._client import __all__ as __all__
from ._client import available_resources as available_resources
from ._client import repeat as repeat

# The names that are imported on first use, by module. Type checkers read the imports below.
_LAZY = {
    "._advisor": ["Advisor", "Suggestion"],
    "._analysis": ["Analysis", "Best", "Trial", "experiments", "open"],
    "._debug": ["debug"],
    "._space": [
        "beta", "choice", "const", "exponential", "expr", "grid_search", "lognormal", "lograndint",
        "loguniform", "ordinal", "qlograndint", "qloguniform", "qrandint", "quniform", "randint",
        "randn", "uniform",
    ],
    "._tune": ["tune"],
}  # fmt: skip
_FRAMEWORKS = ("keras", "lightgbm", "lightning", "transformers", "xgboost")

if TYPE_CHECKING:
    from ._advisor import Advisor as Advisor
    from ._advisor import Suggestion as Suggestion
    from ._analysis import Analysis as Analysis
    from ._analysis import Best as Best
    from ._analysis import Trial as Trial
    from ._analysis import experiments as experiments
    from ._analysis import open as open
    from ._debug import debug as debug
    from ._space import beta as beta
    from ._space import choice as choice
    from ._space import const as const
    from ._space import exponential as exponential
    from ._space import expr as expr
    from ._space import grid_search as grid_search
    from ._space import lognormal as lognormal
    from ._space import lograndint as lograndint
    from ._space import loguniform as loguniform
    from ._space import ordinal as ordinal
    from ._space import qlograndint as qlograndint
    from ._space import qloguniform as qloguniform
    from ._space import qrandint as qrandint
    from ._space import quniform as quniform
    from ._space import randint as randint
    from ._space import randn as randn
    from ._space import uniform as uniform
    from ._tune import tune as tune
else:

    def __getattr__(name: str) -> object:
        import importlib

        if name in _FRAMEWORKS:
            return importlib.import_module(f".{name}", __name__)
        for module, names in _LAZY.items():
            if name in names:
                return getattr(importlib.import_module(module, __name__), name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __dir__() -> list[str]:
        return sorted([*globals(), *(name for names in _LAZY.values() for name in names)])
