"""A helper for each distribution. Each gives the plain dict that an experiment file would hold."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any


def _listed(kind: str, items: Iterable[Any]) -> dict[str, Any]:
    # A set's order differs between processes, so the same call would not resume.
    if isinstance(items, (str, bytes, set, frozenset)):
        raise ValueError(f"{kind}: got {items!r}, expected a list")
    return {kind: list(items)}


def uniform(low: float, high: float) -> dict[str, Any]:
    """A number from `low` up to, but not including, `high`."""
    return {"uniform": [low, high]}


def loguniform(low: float, high: float) -> dict[str, Any]:
    """As `uniform`, with each factor of ten equally likely."""
    return {"loguniform": [low, high]}


def randint(low: int, high: int) -> dict[str, Any]:
    """An integer from `low` up to, but not including, `high`."""
    return {"randint": [low, high]}


def lograndint(low: int, high: int) -> dict[str, Any]:
    """As `randint`, on a logarithmic scale."""
    return {"lograndint": [low, high]}


def quniform(low: float, high: float, step: float) -> dict[str, Any]:
    """A multiple of `step`; both ends are included."""
    return {"quniform": [low, high, step]}


def qloguniform(low: float, high: float, step: float) -> dict[str, Any]:
    """As `quniform`, on a logarithmic scale."""
    return {"qloguniform": [low, high, step]}


def qrandint(low: int, high: int, step: int = 1) -> dict[str, Any]:
    """An integer that is a multiple of `step`; both ends are included."""
    return {"qrandint": [low, high, step]}


def qlograndint(low: int, high: int, step: int = 1) -> dict[str, Any]:
    """As `qrandint`, on a logarithmic scale."""
    return {"qlograndint": [low, high, step]}


def randn(mean: float = 0, deviation: float = 1) -> dict[str, Any]:
    """A number from the normal distribution."""
    return {"randn": [mean, deviation]}


def exponential(scale: float) -> dict[str, Any]:
    """A number from the exponential distribution whose mean is `scale`."""
    return {"exponential": scale}


def choice(items: Iterable[Any]) -> dict[str, Any]:
    """One of the items. An item may be a space itself, whose parameters are then conditional."""
    return _listed("choice", items)


def ordinal(items: Iterable[Any]) -> dict[str, Any]:
    """As `choice`, where neighbours are alike."""
    return _listed("ordinal", items)


def grid_search(items: Iterable[Any]) -> dict[str, Any]:
    """Each of the items, once for every sample."""
    return _listed("grid_search", items)


def expr(formula: str) -> dict[str, Any]:
    """The value of a formula over other parameters, such as "{batch} * 2"."""
    return {"expr": formula}


def const(value: Any) -> dict[str, Any]:
    """`value` as it is, even if it looks like a distribution."""
    return {"const": value}
