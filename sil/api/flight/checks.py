"""Check the numbers that a user passes, and name the one that is wrong."""

import math
from collections.abc import Collection, Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from flightsw.errors import InputError


def require_finite(names: Iterable[str], values: Collection[Any]) -> None:
    if _all_finite(values):
        return
    for name, value in zip(names, values, strict=True):
        if not _all_finite([value]):
            raise InputError(f"{name} = {value!r:.60}: expected a finite number")


def _all_finite(values: Iterable[Any]) -> bool:
    try:
        return all(map(math.isfinite, values))
    except (TypeError, OverflowError):
        return False


def finite_array(name: str, values: ArrayLike, length: int | None = None) -> NDArray[np.float64]:
    """Return `values` as a one-dimensional array, of `length` numbers if that is given."""
    try:
        array = np.asarray(values, np.float64)
        if array.ndim == 1 and length in (None, len(array)) and np.isfinite(array).all():
            return array
    except (TypeError, ValueError, OverflowError):
        pass
    how_many = f"{length} " * bool(length)
    raise InputError(f"{name} = {values!r:.60}: expected a sequence of {how_many}finite numbers")
