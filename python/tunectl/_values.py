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
    numbers: set[str] = set()
    texts: dict[str, str] = {}

    def convert(value: Any, key: str) -> Any:
        if isinstance(value, Mapping):
            for name in value:
                if not isinstance(name, str):
                    raise ValueError(f"{key}: got the key {name!r}, but settings' keys are strings")
            return {
                name: convert(item, f"{key}/{name}" if key else name)
                for name, item in value.items()
            }
        if isinstance(value, (list, tuple, range)):
            return [convert(item, f"{key}/{index}") for index, item in enumerate(value)]
        try:
            plain = _plain(value)
        except TypeError:
            raise ValueError(
                f"{key}: got {value!r}, but settings hold only numbers, strings, booleans, None, "
                "lists and dicts. Give it a name, and look that up in your function"
            ) from None
        if isinstance(plain, list) and hasattr(value, "tolist"):
            return convert(value.tolist(), key)
        if isinstance(plain, int) and not -(2**63) <= plain < 2**64:
            raise ValueError(f"{key}: got {plain}, but a setting's integer must fit in 64 bits")
        if isinstance(plain, str) and plain in NON_FINITE:
            if isinstance(value, str):
                texts[plain] = key
            else:
                numbers.add(plain)
        return plain

    converted = convert(value, key)
    if spelled is not None:
        for word in numbers & texts.keys():
            raise ValueError(
                f"{texts[word]}: the text {word!r} would arrive as the number {NON_FINITE[word]}, "
                "which the settings hold too. Spell the text another way"
            )
        spelled |= numbers
    return converted


def from_json(value: Any, spelled: Collection[str] = NON_FINITE) -> Any:
    """`value` with numbers in place of these words of NON_FINITE."""
    if not spelled:
        return value
    if isinstance(value, dict):
        return {name: from_json(item, spelled) for name, item in value.items()}
    if isinstance(value, list):
        return [from_json(item, spelled) for item in value]
    return NON_FINITE[value] if isinstance(value, str) and value in spelled else value
