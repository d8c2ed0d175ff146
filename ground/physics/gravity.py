"""Gravity fields: the built-in one, users' files, and the terms that the C sums."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, islice, permutations, product
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from flightsw.binding import lib
from flightsw.errors import InputError
from ground.tables import (
    MAX_TITLE_LINES,
    Column,
    Table,
    listed,
    number,
    read_lines,
    read_table,
    rows_of_numbers,
)

# Of a file: its radius and GM, its normalisation, and its lines with all but n, m, C, S blanked.
Parts = tuple[list[str], str, Iterator[str]]


@dataclass(frozen=True)
class Field:
    radius_km: float
    coefficients: NDArray[np.complex128]  # [n, m] is C + iS, fully normalised

    @property
    def degree(self) -> int:
        return len(self.coefficients) - 1

    @property
    def j2(self) -> float:
        return float(-np.sqrt(5) * self.coefficients[2, 0].real)

    def cut(self, degree: int | None) -> "Field":
        size = (degree or self.degree) + 1
        return Field(self.radius_km, self.coefficients[:size, :size])


# GMM-3 (NASA GSFC; Genova et al. 2016) to degree and order 4.
GMM3_MU_KM3_S2 = 42828.37285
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


# Its zonal terms of degrees 5 to 12. They move periapsis steadily, and drag does not show that.
GMM3_ZONALS = (
    *(-1.7266824e-06, 1.3464881e-06, 1.0603021e-06, 1.4442442e-07),
    *(-2.8733161e-07, 7.2681066e-07, -2.6615298e-07, 2.6027840e-07),
)


def oblate(radius_km: float, j2: float) -> Field:
    """The field of J2 alone."""
    coefficients = np.zeros((3, 3), complex)
    coefficients[2, 0] = -j2 / np.sqrt(5)
    return Field(radius_km, coefficients)


def read_field(path: Path, degree: int | None, radius_km: float, mu_km3_s2: float) -> Field:
    """A PDS, Tudat, GMAT or ICGEM file of the planet with that radius and mu, cut to `degree`.

    With no `degree`, as much of it as the C can sum.
    """
    lines = read_lines(path)
    head = list(islice(lines, MAX_TITLE_LINES))
    text = "".join(head)
    dialect = _gmat if "RECOEF" in text else _icgem if "end_of_head" in text else _shadr
    constants, normalised, body = dialect(head, lines)
    field_radius_km = _radius_km(path, constants, radius_km, mu_km3_s2)
    if normalised not in ("1", "fully_normalized"):
        raise InputError(
            f"{path}: the normalisation flag is {normalised[:20]}; expected fully normalised terms"
        )
    names = ["degree", "order", "C", "S"]
    rows = read_table(path, [*map(Column, names)], names, lines=body)
    return Field(field_radius_km, _coefficients(rows, degree))


def _shadr(head: list[str], rest: Iterator[str]) -> Parts:
    """The first row of numbers holds the constants. Tudat's files have only the first two."""
    index, _, cells = next(rows_of_numbers(head), (0, "", []))
    flag = re.sub(r"[.,]0*$", "", cells[5].strip()) if len(cells) > 5 else "1"
    return cells[:2], flag, chain([""] * (index + 1), head[index + 1 :], rest)


def _gmat(head: list[str], rest: Iterator[str]) -> Parts:
    """A .cof file: its columns are of fixed width and may touch, and zonal terms have no S."""

    def row(line: str) -> str:
        if not line.startswith("RECOEF"):
            return ""
        values = re.sub(r"(?<=\d)(?=[-+])", " ", line[14:]).split()
        return ",".join([line[6:11], line[11:14], *values, "0"][:4])

    header = next((line for line in head if line.startswith("POTFIELD")), "")
    return header[14:].split()[1:3], "1", map(row, chain(head, rest))


def _icgem(head: list[str], rest: Iterator[str]) -> Parts:
    """A .gfc file: keywords, then rows that begin with `gfc`."""
    keywords = dict(re.findall(r"^(?:\w+_(?=gravity))?(\w+)[ \t]+(\S+)", "".join(head), re.M))
    rows = (line.split() for line in chain(head, rest))
    return (
        [keywords.get(key, "") for key in ("gravity_constant", "radius")],
        keywords.get("norm", "fully_normalized"),
        (",".join(row[1:5]) if row[:1] == ["gfc"] else "" for row in rows),
    )


def _radius_km(path: Path, constants: list[str], radius_km: float, mu_km3_s2: float) -> float:
    """The field's radius, from it and GM in either order, each in km or in m."""
    with suppress(ValueError):
        values = [number(text, decimal_comma=True) for text in constants]
        for (radius, mu), length, volume in product(permutations(values, 2), (1, 1e3), (1, 1e9)):
            if np.allclose([radius / length, mu / volume], [radius_km, mu_km3_s2], rtol=0.02):
                return radius / length
    raise InputError(
        f"{path}: expected a header with the radius and GM of this planet, about {radius_km:g} km "
        f"and {mu_km3_s2:g} km3/s2 or the same in metres; found {listed(constants) or 'none'}"
    )


def _coefficients(rows: Table, degree: int | None) -> NDArray[np.complex128]:
    n, m = rows["degree"], rows["order"]
    rows.require("degree", (n >= 0) & (n == n.round()), "expected a whole number")
    rows.require("order", (m >= 0) & (m <= n) & (m == m.round()), "expected 0 to the degree")
    degree = degree or int(np.clip(n.max(), 2, lib.AB_MAX_DEGREE))
    if degree > n.max():
        raise InputError(f"{rows.path}: it goes to degree {n.max():g}; degree {degree} is asked")
    rows = rows.rows(np.flatnonzero((n >= 2) & (n <= degree)))
    for name in "CS":
        rows.require(name, abs(rows[name]) < 0.01, "expected a normalised coefficient, under 0.01")
    place = rows["degree"].astype(int), rows["order"].astype(int)
    counts = np.zeros((degree + 1, degree + 1), int)
    np.add.at(counts, place, 1)
    if len(wrong := np.argwhere((counts != np.tri(degree + 1))[2:])):
        n, m = wrong[0] + (2, 0)
        raise InputError(f"{rows.path}: {counts[n, m]} rows of degree {n}, order {m}; expected one")
    coefficients = np.zeros(counts.shape, complex)
    coefficients[place] = rows["C"] + 1j * rows["S"]
    return coefficients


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
