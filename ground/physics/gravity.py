"""Build spherical-harmonic gravity fields, and tabulate their terms for the C integrator."""

import math
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import chain, islice, permutations, product
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from flightsw.binding import lib
from flightsw.errors import InputError
from ground.schema.bodies import BODIES, is_body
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

# A parsed file: (radius and GM in either order, normalisation flag, rows of n, m, C, S).
# Header lines become empty rows, so that errors give the file's own line numbers.
Parts = tuple[list[str], str, Iterator[str]]

# Whether the terms are fully normalised, by the flag of PDS and GMAT, or by ICGEM's keyword.
_NORMALISED = {"1": True, "fully_normalized": True, "0": False, "unnormalized": False}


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


def built_in(values: dict[str, Any]) -> Field:
    """Return the field in a shipped body's `[field]` table, whose rows begin at degree 2."""
    size = lib.AB_BUILT_IN_DEGREE + 1
    coefficients = np.zeros((size, size), complex)
    for n, (cosines, sines) in enumerate(zip(values["cosines"], values["sines"], strict=True), 2):
        coefficients[n, : n + 1] = np.array(cosines) + 1j * np.array(sines)
    return Field(values["radius_km"], coefficients)


def oblate(radius_km: float, j2: float) -> Field:
    coefficients = np.zeros((3, 3), complex)
    coefficients[2, 0] = -j2 / np.sqrt(5)
    return Field(radius_km, coefficients)


def read_field(path: Path, degree: int | None, radius_km: float, mu_km3_s2: float) -> Field:
    """Read a PDS, Tudat, GMAT or ICGEM file, and check that it has this planet's radius and mu.

    The field is truncated at `degree`, or by default at the highest that the C supports."""
    lines = read_lines(path)
    head = list(islice(lines, MAX_TITLE_LINES))
    text = "".join(head)
    parser = _gmat if "RECOEF" in text else _icgem if "end_of_head" in text else _shadr
    constants, flag, body = parser(head, lines)
    field_radius_km = _radius_km(path, constants, radius_km, mu_km3_s2)
    flag = re.sub(r"[.,]0*([eEdD][-+]?0+)?$", "", flag.strip())
    if flag not in _NORMALISED:
        raise InputError(
            f"{path}: the normalisation flag is {flag[:20]}; expected 1 for fully normalised "
            "terms, or 0 for unnormalised ones"
        )
    names = ["degree", "order", "C", "S"]
    rows = read_table(path, [*map(Column, names)], names, lines=body)
    field = Field(field_radius_km, _coefficients(rows, degree, _NORMALISED[flag]))
    _check_j2(path, field, flag, {"equatorial_radius_km": radius_km, "mu_km3_s2": mu_km3_s2})
    return field


def _check_j2(path: Path, field: Field, flag: str, planet: dict[str, float]) -> None:
    """Detect a wrong or missing normalisation flag, by comparing J2 with the shipped body's. C20 is
    −J2 when unnormalised, and −J2 / √5 when normalised."""
    for name in (name for name in BODIES if is_body(name, planet)):
        ratio = field.j2 / built_in(BODIES[name]["field"]).j2
        for factor, cause in (
            (5**0.5, "the terms look unnormalised, but the file does not say so"),
            (5**-0.5, f"the terms look normalised, but the normalisation flag is {flag}"),
            (-1, "is J2 given in place of C20?"),
            (-(5**0.5), "is J2 given in place of C20?"),
        ):
            if math.isclose(ratio, factor, rel_tol=0.05):
                raise InputError(f"{path}: its J2 is {ratio:.2f} times {name.title()}'s; {cause}")


def _shadr(head: list[str], rest: Iterator[str]) -> Parts:
    """Parse a PDS SHADR file, or a Tudat one (no flag). The first numeric row is the header."""
    index, _, cells = next(rows_of_numbers(head), (0, "", []))
    flag = cells[5] if len(cells) > 5 else "1"
    return cells[:2], flag, chain([""] * (index + 1), head[index + 1 :], rest)


def _gmat(head: list[str], rest: Iterator[str]) -> Parts:
    """Parse a GMAT .cof file. Its fixed-width columns may touch, and zonal terms have no S.

    After degree and order, POTFIELD has a body flag, GM, radius and the normalisation flag."""

    def row(line: str) -> str:
        if not line.startswith("RECOEF"):
            return ""
        values = re.sub(r"(?<=\d)(?=[-+])", " ", line[14:]).split()
        return ",".join([line[6:11], line[11:14], *values, "0"][:4])

    header = next((line for line in head if line.startswith("POTFIELD")), "")
    cells = header[14:].split()
    return cells[1:3], cells[3] if len(cells) > 3 else "1", map(row, chain(head, rest))


def _icgem(head: list[str], rest: Iterator[str]) -> Parts:
    """Parse an ICGEM .gfc file: keywords, then rows that begin with `gfc`."""
    keywords = dict(re.findall(r"^(?:\w+_(?=gravity))?(\w+)[ \t]+(\S+)", "".join(head), re.M))
    rows = (line.split() for line in chain(head, rest))
    return (
        [keywords.get(key, "") for key in ("gravity_constant", "radius")],
        keywords.get("norm", "fully_normalized"),
        (",".join(row[1:5]) if row[:1] == ["gfc"] else "" for row in rows),
    )


def _radius_km(path: Path, constants: list[str], radius_km: float, mu_km3_s2: float) -> float:
    """Return the field's radius. `constants` holds radius and GM, in either order, in km or m."""
    with suppress(ValueError):
        values = [number(text, decimal_comma=True) for text in constants]
        for (radius, mu), length, volume in product(permutations(values, 2), (1, 1e3), (1, 1e9)):
            if np.allclose([radius / length, mu / volume], [radius_km, mu_km3_s2], rtol=0.02):
                return radius / length
    raise InputError(
        f"{path}: expected a header with the radius and GM of this planet, about {radius_km:g} km "
        f"and {mu_km3_s2:g} km3/s2 or the same in metres; found {listed(constants) or 'none'}"
    )


def _coefficients(rows: Table, degree: int | None, normalised: bool) -> NDArray[np.complex128]:
    n, m = rows["degree"], rows["order"]
    rows.require("degree", (n >= 0) & (n == n.round()), "expected a whole number")
    rows.require("order", (m >= 0) & (m <= n) & (m == m.round()), "expected 0 to the degree")
    degree = degree or int(np.clip(n.max(), 2, lib.AB_MAX_DEGREE))
    if degree > n.max():
        raise InputError(f"{rows.path}: it goes to degree {n.max():g}; expected {degree}")
    rows = rows.rows(np.flatnonzero((n >= 2) & (n <= degree)))
    if not normalised:
        factors = [*map(_normalising_factor, rows["degree"], rows["order"])]
        rows = replace(rows, columns=rows.columns | {name: rows[name] * factors for name in "CS"})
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


def _normalising_factor(n: float, m: float) -> float:
    """Return normalised / unnormalised = √((n + m)! / ((2 − δ₀ₘ)(2n + 1)(n − m)!))."""
    log_factorials = math.lgamma(n + m + 1) - math.lgamma(n - m + 1)
    return math.exp(log_factorials / 2) / math.sqrt((2 if m else 1) * (2 * n + 1))


def terms(field: Field, degree: int) -> NDArray[np.float64]:
    """Return every term except J2, in the layout that native/orbit/forces.h describes."""
    n, m = np.indices((degree + 1, degree + 1), float)
    # Leading coefficients of the normalised derived Legendre functions A_nm: n = m, then n > m.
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
