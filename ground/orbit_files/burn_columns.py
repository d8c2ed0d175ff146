"""Sanity checks on a table's column of burns, which must be signed and in m/s."""

import re
from collections.abc import Sequence

import numpy as np

from flightsw.errors import InputError
from ground.tables import Table, heading_key, listed, number

LARGEST_TRIM_MPS = 50  # `may_be_burns` rules out a column with a larger value
LEAST_TRIM_MPS = 0.005  # if all burns are under this, refuse them as probably given in km/s

# Patterns for headings that end in a unit other than speed, or that name a burn's direction.
_OTHER_UNITS = re.compile(r"(?i)[\W_](km|deg|°|c|k|(?<!m.)s|h|pa|kg|%|\w*[ms][23²³])\W*$")
_DIRECTION = re.compile("direction|dir$|^sense|^(burn|dv)?sign$|updown")


def check_burns(table: Table, name: str) -> None:
    """Refuse burns that look like km/s, or that are unsigned beside a column of directions."""
    burns_mps = np.nan_to_num(table[name])
    if not burns_mps.any():
        return
    if (largest_mps := abs(burns_mps).max()) < LEAST_TRIM_MPS:
        raise InputError(
            f"{table.path}: the largest {table.found[name]} is {largest_mps:g}; are the burns in "
            "km/s? Expected m/s"
        )
    directions = [heading for heading in table.unused if _DIRECTION.search(heading_key(heading))]
    if directions and burns_mps.min() >= 0:
        raise InputError(
            f"{table.path}: no burn is negative, and the column '{listed(directions[:1])}' is not "
            "read; give a burn that lowers periapsis a minus sign, and remove that column"
        )


def may_be_burns(heading: str, cells: Sequence[str]) -> bool:
    """Guess if a column holds burns: small numbers, some ≤ 0, with no non-speed unit named."""
    try:
        values = np.array(
            [number(cell, decimal_comma=True) if cell.strip() else 0 for cell in cells]
        )
    except ValueError:
        return False
    counts = len(values) > 1 and (np.diff(values) == 1).all()
    small = 0 < abs(values).max() < LARGEST_TRIM_MPS
    return bool(small and values.min() <= 0 and not counts and not _OTHER_UNITS.search(heading))
