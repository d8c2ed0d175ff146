"""Density by latitude, local time and season: the grid of an atmosphere table that gives them."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from flightsw.errors import InputError
from ground.tables import Column, Table

MAX_NODES, MAX_PROFILES, MAX_CELLS = 1000, 20_000, 1_000_000

Floats = NDArray[np.float64]


class Axis(NamedTuple):
    name: str
    low: float
    high: float
    wraps: bool
    headings: tuple[str, ...]  # those of the GRAM programs, then the Mars Climate Database's

    @property
    def column(self) -> Column:
        return Column(self.name, math.nan, (self.name, *self.headings), ranked=True)


AXES = (
    Axis("latitude_deg", -90, 90, False, ("LatPC", "North latitude (degrees)")),
    Axis("local_time_h", 0, 24, True, ("LocalSolarTime_hr", "LTST", "Local time (Martian hour)")),
    Axis(
        "ls_deg", 0, 360, True, ("LongitudeOfTheSun_deg", "Ls", "Areocentric longitude (degrees)")
    ),
)
AXIS_NAMES = ", ".join(axis.name for axis in AXES)


@dataclass(frozen=True)
class Climatology:
    """ln(density / the mean profile's) on a grid. An axis that the file lacks has one node."""

    path: Path
    altitude_km: Floats
    nodes: tuple[Floats, ...]  # ascending, for each of AXES
    offsets: Floats  # indexed by each of AXES, and then by altitude

    def at_altitude(self, altitude_km: float) -> Floats:
        weights = interpolation_matrix(self.altitude_km, np.array([altitude_km]))
        offsets: Floats = self.offsets @ weights[0]
        return offsets

    def closed(self) -> "Climatology":
        """Return the same grid with a node at both ends of each axis that has more than one."""
        nodes, offsets = list(self.nodes), self.offsets
        for index, (axis, given) in enumerate(zip(AXES, self.nodes, strict=True)):
            if len(given) > 1 and np.ptp(given) < axis.high - axis.low:
                nodes[index] = np.union1d(given, [axis.low, axis.high])
                matrix = interpolation_matrix(
                    given, nodes[index], axis.high if axis.wraps else None
                )
                offsets = np.moveaxis(np.tensordot(matrix, offsets, (1, index)), 0, index)
        return replace(self, nodes=tuple(nodes), offsets=offsets)

    def spans(self) -> list[tuple[float, float]]:
        """Return the range that each axis covers. A range may run past its axis's wrap."""
        return [_span(axis, nodes) for axis, nodes in zip(AXES, self.nodes, strict=True)]

    def is_global(self) -> bool:
        lengths = np.ptp(self.spans(), axis=1)
        return bool((lengths >= [axis.high - axis.low for axis in AXES]).all())

    def require_cover(self, places: Floats, needed_by: str) -> None:
        """Refuse places that the grid does not cover. Each row has a value for each of AXES."""
        for axis, (low, high), values in zip(AXES, self.spans(), places.T, strict=True):
            turned = low + (values - low) % axis.high if axis.wraps else values
            if (outside := (turned < low) | (turned > high)).any():
                cell = _cell([each.name for each in AXES], places[outside.argmax()].round(1))
                end = high - axis.high if high > axis.high else high
                raise InputError(
                    f"{self.path}: {needed_by} {cell}, but the table covers only {axis.name} = "
                    f"{low:g} to {end:g}; add rows beyond that range"
                )


def interpolation_matrix(nodes: Floats, points: Floats, period: float | None = None) -> Floats:
    """Return the matrix that takes values at `nodes` to their linear interpolants at `points`."""
    return np.transpose(
        [np.interp(points, nodes, row, period=period) for row in np.eye(len(nodes))]
    )


def _span(axis: Axis, nodes: Floats) -> tuple[float, float]:
    """Latitude is covered for one step beyond each end node. An axis that wraps is covered except
    in a gap of over half a turn. A single node stands for the whole axis."""
    if len(nodes) == 1:
        return axis.low, axis.high
    if not axis.wraps:
        return max(2 * nodes[0] - nodes[1], axis.low), min(2 * nodes[-1] - nodes[-2], axis.high)
    gaps = np.diff(nodes, append=nodes[0] + axis.high)
    if gaps.max() <= axis.high / 2:
        return axis.low, axis.high
    first = nodes[(gaps.argmax() + 1) % len(nodes)]
    return first, first + axis.high - gaps.max()


def is_grid(table: Table) -> bool:
    """Whether the table has profiles for several places or seasons, each across its middle height.

    A GRAM profile along a trajectory has the same columns, but only one place at each height."""
    places = np.nan_to_num([table[axis.name] for axis in AXES])
    if not np.ptp(places, axis=1).any():
        return False
    place = np.unique(places, axis=1, return_inverse=True)[1].ravel()
    above = table["height_km"] > np.median(np.unique(table["height_km"]))
    return len(np.intersect1d(place[above], place[~above])) > 1


def arrange(table: Table, height: str) -> tuple[tuple[Floats, ...], NDArray[np.intp]]:
    """Return the nodes of each of AXES, and the table's row for each cell of the grid. The cells
    are indexed by each of AXES, and then by the column `height`."""
    for axis in (axis for axis in AXES if axis.name in table.found):
        within = (table[axis.name] >= axis.low) & (table[axis.name] <= axis.high)
        table.require(axis.name, within, f"expected {axis.low} to {axis.high}")
    names = [*(axis.name for axis in AXES), height]
    nodes, indices = zip(
        *(np.unique(np.nan_to_num(table[name]), return_inverse=True) for name in names), strict=True
    )
    order, shape = np.lexsort(indices[::-1]), tuple(map(len, nodes))
    cells, headings = np.transpose(indices)[order], [table.found.get(name, "") for name in names]

    def named(cell: Sequence[int]) -> str:
        return _cell(headings, [values[i] for values, i in zip(nodes, cell, strict=True)])

    if max(shape) > MAX_NODES:
        many = f"{max(shape):,} values of {headings[shape.index(max(shape))]}"
        raise InputError(f"{table.path}: {many}; expected a grid with at most {MAX_NODES:,}")
    if len(order) > MAX_CELLS or len(order) > MAX_PROFILES * shape[-1]:
        raise InputError(
            f"{table.path}: {len(order):,} rows at {shape[-1]:,} heights; expected a grid of at "
            f"most {MAX_CELLS:,} rows, and {MAX_PROFILES:,} at each height"
        )
    if len(repeats := np.flatnonzero(~np.diff(cells, axis=0).any(axis=1))):
        first, second = order[repeats[0] : repeats[0] + 2]
        raise InputError(
            f"{table.where(second)}: {named(cells[repeats[0]])} is also on line "
            f"{table.lines[first]}; expected each cell of the grid once. Its axes can "
            f"only be the height, {AXIS_NAMES}, so average over any other column"
        )
    if len(order) < math.prod(shape):
        full = itertools.product(*map(range, shape))
        pairs = itertools.zip_longest(full, map(tuple, cells.tolist()))
        missing = next(wanted for wanted, given in pairs if wanted != given)
        sizes = " × ".join(f"{n} {name}" for n, name in zip(shape, headings, strict=True) if name)
        raise InputError(
            f"{table.path}: no row for {named(missing)}; expected a full grid of {sizes}, "
            f"but it has {len(order):,} of those {math.prod(shape):,} rows"
        )
    return nodes[:-1], order.reshape(shape)


def _cell(headings: Sequence[str], values: Sequence[float] | Floats) -> str:
    pairs = zip(headings, values, strict=True)
    return ", ".join(f"{heading} = {value:.10g}" for heading, value in pairs if heading)
