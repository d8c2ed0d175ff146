"""Distinguish a Monte Carlo set of profiles from a table by season, local time or place."""

import re
from functools import partial

import numpy as np
from numpy.typing import NDArray

from flightsw.errors import InputError
from ground.physics.climatology import AXES, AXIS_NAMES
from ground.tables import Column, Table, heading_key, listed, number, read_table

# Patterns for headings that give a physical condition, and for those that number the runs.
_CONDITION = "^ls|season|solarlon|^lt?st|localt|^lat|^lon|dust|month|^sol$|date|^hour|^f107"
_RUN_NUMBER = "run|case|seed|sample|member|monte|^mc|^nr1$|^id$|profile|trial|reali[sz]|index"


def require_one_condition(table: Table, starts: NDArray[np.intp]) -> None:
    """Refuse profiles that differ in season, time or place, since passes draw them at random.

    They are detected by a column that is constant within each profile but differs between them,
    and is not a run number."""
    keys = [*map(heading_key, table.unused)]
    steady = [
        heading
        for (heading, cells), key in zip(table.unused.items(), keys, strict=True)
        if len(set(cells[: starts[0]])) == 1 and key and keys.count(key) == 1
        if re.search(_CONDITION, key) or not re.search(_RUN_NUMBER, key)
    ]
    labels = {table.found.get(axis.name, ""): np.nan_to_num(table[axis.name]) for axis in AXES}
    if steady:
        codes: dict[str, float] = {}
        columns = [Column(heading, 0, parse=partial(_label, codes)) for heading in steady]
        height = Column("height_km", aliases=(table.found["height_km"],), ranked=True)
        read = read_table(table.path, [height, *columns])
        labels |= {heading: read[heading] for heading in steady}
    for heading, values in labels.items():
        changes = 1 + np.flatnonzero(np.diff(values))
        counts = np.array_equal(values[starts], values[0] + np.arange(1, len(starts) + 1))
        numbers_them = counts and not re.search(_CONDITION, heading_key(heading))
        if len(changes) and np.isin(changes, starts).all() and not numbers_them:
            raise InputError(
                f"{table.where(changes[0])}: {listed([heading])} changes from one profile to the "
                "next, so they are not Monte Carlo runs of one atmosphere, to be drawn at random "
                f"on each pass. Keep the rows of one of them, or give a grid by {AXIS_NAMES}"
            )


def _label(codes: dict[str, float], text: str) -> float:
    """Parse a cell as a number. Words get codes 1e6 apart, so they never look like run numbers."""
    try:
        return number(text, decimal_comma=True)
    except ValueError:
        return codes.setdefault(text.strip(), -1e6 * (1 + len(codes)))
