"""Gravity fields: the built-in one, PDS SHADR files, and the terms that the C sums."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from flightsw.binding import lib
from flightsw.errors import InputError
from ground.tables import Column, read_table


@dataclass(frozen=True)
class Field:
    radius_km: float
    coefficients: NDArray[np.complex128]  # [n, m] is C + iS, fully normalised

    @property
    def j2(self) -> float:
        return float(-np.sqrt(5) * self.coefficients[2, 0].real)


# GMM-3 (NASA GSFC; Genova et al. 2016) to degree and order 4.
GMM3 = Field(
    3396.0,
    np.array(
        [
            [*row, *[0] * (5 - len(row))]
            for row in [
                [],
                [],
                [-8.7502113e-04, 5.9031496e-10 - 4.9433617e-11j, -8.4635904e-05 + 4.8934626e-05j],
                [
                    -1.1896035e-05,
                    3.8042981e-06 + 2.5177322e-05j,
                    -1.5948009e-05 + 8.3615176e-06j,
                    3.5054186e-05 + 2.5574571e-05j,
                ],
                [
                    5.1294073e-06,
                    4.2162333e-06 + 3.7633848e-06j,
                    -9.5253939e-07 - 8.9808128e-06j,
                    6.4568895e-06 - 1.9319621e-07j,
                    3.0971854e-07 - 1.2873047e-05j,
                ],
            ]
        ]
    ),
)


def read_shadr(path: Path, degree: int, planet_radius_km: float, planet_mu_km3_s2: float) -> Field:
    """A PDS spherical-harmonics table, cut to `degree`."""
    names = ["degree", "order", "C", "S"]
    columns = [*map(Column, names), Column("sigma_C", 0), Column("sigma_S", 0)]
    table = read_table(path, columns, [column.name for column in columns])
    radius_km, mu_km3_s2, _, _, _, normalised = (table[column.name][0] for column in columns)
    header = f"{path}, line {table.lines[0]}"
    for what, found, expected in [
        ("radius", radius_km, planet_radius_km),
        ("GM", mu_km3_s2, planet_mu_km3_s2),
    ]:
        if abs(found / expected - 1) > 0.02:
            hint = "is it a SHADR file of this planet, in km?"
            raise InputError(
                f"{header}: the {what} is {found:g}; expected about {expected:g}: {hint}"
            )
    if normalised != 1:
        raise InputError(f"{header}: the normalisation flag is {normalised:g}; expected 1")

    rows = table.rows(slice(1, None))
    n, m = rows["degree"], rows["order"]
    rows.require("degree", (n >= 0) & (n == n.round()), "expected a whole number")
    rows.require("order", (m >= 0) & (m <= n) & (m == m.round()), "expected 0 to the degree")
    if degree > n.max(initial=0):
        raise InputError(
            f"{path}: it goes to degree {n.max(initial=0):g}; degree {degree} is asked"
        )
    rows = rows.rows(np.flatnonzero((n >= 2) & (n <= degree)))
    for name in "CS":
        rows.require(name, abs(rows[name]) < 0.01, "expected a normalised coefficient, under 0.01")
    place = rows["degree"].astype(int), rows["order"].astype(int)
    counts = np.zeros((degree + 1, degree + 1), int)
    np.add.at(counts, place, 1)
    if len(wrong := np.argwhere((counts != np.tri(degree + 1))[2:])):
        n, m = wrong[0] + (2, 0)
        raise InputError(f"{path}: {counts[n, m]} rows of degree {n}, order {m}; expected one")
    coefficients = np.zeros(counts.shape, complex)
    coefficients[place] = rows["C"] + 1j * rows["S"]
    return Field(float(radius_km), coefficients)


def terms(field: Field, degree: int) -> NDArray[np.float64]:
    """All of the field but J2, laid out as native/orbit/forces.h describes."""
    n, m = np.indices((degree + 1, degree + 1), float)
    # The leading coefficient of the normalised A_nm: down the diagonal, then along each order.
    diagonal = np.sqrt((2 * n + 1) / np.maximum(2 * n, 1) * np.where(n == 1, 2, 1))[:, 0].cumprod()
    growth = np.sqrt(np.where(n > m, (4 * n * n - 1) / np.maximum(n * n - m * m, 1), 1))
    scaled = field.coefficients[: degree + 1, : degree + 1] * diagonal * growth.cumprod(axis=0)
    scaled[2, 0] = 0
    by_z = np.roll(scaled * (n - m), 1, axis=1)
    beta = (n * n - m * m) / (4 * n * n - 1)
    parts = [part for x in (scaled, (n + 1) * scaled, by_z) for part in (x.real, x.imag)]
    table: NDArray[np.float64] = np.stack([beta.T, *(part.T for part in parts)], -1)[(n >= m).T]
    assert table.shape[1] == lib.AB_TERM_SIZE
    return table.ravel()
