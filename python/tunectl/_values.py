"""Python's values on their way to the program as JSON, and back."""

from __future__ import annotations

import math
from collections.abc import Collection, Mapping
from typing import Any

from ._client import _plain

# How the program spells the numbers that JSON lacks.
NON_FINITE = {"NaN": math.nan, "Infinity": math.inf, "-Infinity": -math.inf}


def to_json(value: Any, key: str = "", spelled: set[str] | None = None) -> Any:
    """The setting at `key` as JSON can hold it, or ValueError.

    Adds to `spelled` those words of NON_FINITE that it has written in place of numbers.
    """
    if isinstance(value, Mapping):
        for name in value:
            if not isinstance(name, str):
                raise ValueError(f"{key}: got the key {name!r}, but settings' keys are strings")
        return {
            name: to_json(item, f"{key}/{name}" if key else name, spelled)
            for name, item in value.items()
        }
    if isinstance(value, (list, tuple, range)):
        return [to_json(item, f"{key}/{index}", spelled) for index, item in enumerate(value)]
    try:
        plain = _plain(value)
    except TypeError:
        raise ValueError(
            f"{key}: got {value!r}, but settings hold only numbers, strings, booleans, None, lists "
            "and dicts. Give it a name, and look that up in your function"
        ) from None
    if spelled is not None and isinstance(value, float) and isinstance(plain, str):
        spelled.add(plain)
    return plain


def from_json(value: Any, spelled: Collection[str] = NON_FINITE) -> Any:
    """`value` with numbers in place of these words of NON_FINITE."""
    if not spelled:
        return value
    if isinstance(value, dict):
        return {name: from_json(item, spelled) for name, item in value.items()}
    if isinstance(value, list):
        return [from_json(item, spelled) for item in value]
    return NON_FINITE[value] if isinstance(value, str) and value in spelled else value
