"""A helper for each distribution. Each gives the plain dict that an experiment file would hold."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any


def _listed(kind: str, items: Iterable[Any]) -> dict[str, Any]:
    # A set's order differs between processes, so the same call would not resume.
    # Of a dict, such as another distribution, only the keys would be left.
    if isinstance(items, (str, bytes, set, frozenset, Mapping)):
        raise ValueError(f"{kind}: got {items!r}, expected a list")
    return {kind: list(items)}


def _given(**options: Any) -> dict[str, Any]:
    return {
        key: value for key, value in options.items() if value is not None and value is not False
    }


def uniform(
    low: float, high: float, *, round: float | None = None, clip: bool = False
) -> dict[str, Any]:
    """A number from `low` up to, but not including, `high`.

    With `round`, it is rounded to a multiple of that. `clip` then keeps it within the two ends.
    """
    return {"uniform": [low, high], **_given(round=round, clip=clip)}


def loguniform(
    low: float, high: float, *, round: float | None = None, clip: bool = False
) -> dict[str, Any]:
    """As `uniform`, with each factor of ten equally likely."""
    return {"loguniform": [low, high], **_given(round=round, clip=clip)}


def randint(low: int, high: int) -> dict[str, Any]:
    """An integer from `low` up to, but not including, `high`."""
    return {"randint": [low, high]}


def lograndint(low: int, high: int) -> dict[str, Any]:
    """As `randint`, on a logarithmic scale."""
    return {"lograndint": [low, high]}


def quniform(low: float, high: float, step: float, *, from_low: bool = False) -> dict[str, Any]:
    """A multiple of `step`, or with `from_low`, `low` plus one; both ends are included."""
    return {"quniform": [low, high, step], **_given(from_low=from_low)}


def qloguniform(low: float, high: float, step: float) -> dict[str, Any]:
    """As `quniform`, on a logarithmic scale."""
    return {"qloguniform": [low, high, step]}


def qrandint(low: int, high: int, step: int = 1, *, from_low: bool = False) -> dict[str, Any]:
    """As `quniform`, for integers."""
    return {"qrandint": [low, high, step], **_given(from_low=from_low)}


def qlograndint(low: int, high: int, step: int = 1) -> dict[str, Any]:
    """As `qrandint`, on a logarithmic scale."""
    return {"qlograndint": [low, high, step]}


def randn(mean: float = 0, deviation: float = 1, *, round: float | None = None) -> dict[str, Any]:
    """A number from the normal distribution; with `round`, rounded to a multiple of that."""
    return {"randn": [mean, deviation], **_given(round=round)}


def lognormal(
    mean: float = 0, deviation: float = 1, *, round: float | None = None
) -> dict[str, Any]:
    """A number whose natural logarithm is normal, with this mean and deviation."""
    return {**randn(mean, deviation, round=round), "log": True}


def beta(
    a: float, b: float, low: float = 0, high: float = 1, *, round: float | None = None
) -> dict[str, Any]:
    """A number from the beta distribution, stretched from `low` to `high`."""
    return {**uniform(low, high, round=round), "beta": [a, b]}


def exponential(scale: float) -> dict[str, Any]:
    """A number from the exponential distribution whose mean is `scale`."""
    return {"exponential": scale}


def choice(items: Iterable[Any], *, weights: Iterable[float] | None = None) -> dict[str, Any]:
    """One of the items, with even odds or by `weights`.

    An item may be a space itself, whose parameters are then conditional.
    """
    return {**_listed("choice", items), **({} if weights is None else _listed("weights", weights))}


def ordinal(items: Iterable[Any], *, weights: Iterable[float] | None = None) -> dict[str, Any]:
    """As `choice`, where neighbours are alike."""
    return {**_listed("ordinal", items), **({} if weights is None else _listed("weights", weights))}


def grid_search(items: Iterable[Any]) -> dict[str, Any]:
    """Each of the items, or each value of a range such as `randint`, once for every sample."""
    return {"grid_search": items} if isinstance(items, dict) else _listed("grid_search", items)


def expr(formula: str) -> dict[str, Any]:
    """The value of a formula over other parameters, such as "{batch} * 2"."""
    return {"expr": formula}


def const(value: Any) -> dict[str, Any]:
    """`value` as it is, even if it looks like a distribution."""
    return {"const": value}
