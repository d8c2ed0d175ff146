"""Reading atmosphere tables by latitude, local time and season."""

import math
import random

import numpy as np
import pytest
from numpy.testing import assert_allclose

from flightsw.errors import InputError
from ground.physics import climatology
from ground.physics.atmosphere import read_profile, read_profiles
from tests.ground.climate_tables import HEADER, HEIGHTS, rows, write

MARS = 3396.2, 3376.2
SMALL = [-60, 0, 60], [0, 8, 16], [90, 270]
ROWS = rows(SMALL)


def read(tmp_path, table, header=HEADER, order=None):
    return read_profile(write(tmp_path / "air.csv", table, header), order, 150, 110, MARS)


def densities(mean):
    """Return the density of each cell, in the order of `rows`."""
    grid = mean.climatology
    return np.exp(mean.at(grid.altitude_km).log_density + grid.offsets).ravel()


@pytest.mark.parametrize(
    ("header", "order"),
    [
        (HEADER, None),
        ("Height_km,Latitude_deg,LocalSolarTime_hr,LongitudeOfTheSun_deg,Density_kgm3", None),
        ("HgtELPS,LatPC,LTST,Ls,Denkgm3", None),
        (
            "Altitude (km),North latitude (degrees),Local time (Martian hour),"
            "Areocentric longitude (degrees),Density (kg/m3)",
            None,
        ),
        ("", HEADER.split(",")),
    ],
)
def test_a_grid_is_read_in_any_row_order_under_any_known_heading(tmp_path, header, order):
    mean = read(tmp_path, random.Random(1).sample(ROWS, len(ROWS)), header, order)
    assert [nodes.tolist() for nodes in mean.climatology.nodes] == list(SMALL)
    assert_allclose(densities(mean), [row[-1] for row in ROWS])


def test_one_column_is_enough_and_a_truth_file_is_not_taken_for_a_set(tmp_path):
    table = [(h, ls, rho) for h, _, _, ls, rho in rows(([0], [0], [90, 270]))]
    path = write(tmp_path / "air.csv", table, "altitude_km,ls_deg,density_kg_m3")
    (mean,) = read_profiles(path, None, 150, 110, MARS)
    assert_allclose(densities(mean), [row[-1] for row in table])


def test_a_gram_grid_on_heights_above_the_areoid_is_moved_to_the_ellipsoid(tmp_path):
    table = [
        (h, h + lat / 60, lat, 1e-7 * math.exp((100 - h - lat / 60) / 7))
        for lat in (-60, 0, 60)
        for h in HEIGHTS
    ]
    mean = read(tmp_path, table, "Height_km,PlanetoGraphicHeight_km,Latitude_deg,Density_kgm3")
    assert_allclose(densities(mean), [1e-7 * math.exp((100 - h) / 7) for h in HEIGHTS] * 3)


@pytest.mark.parametrize("runs", [1, 3])
def test_a_profile_along_a_trajectory_is_not_a_grid(tmp_path, runs):
    table = [(h, h / 10, h // 50, 90, rho) for h, *_, rho in rows(([0], [0], [0]))]
    mean = read(tmp_path, table * runs)
    assert mean.climatology is None
    assert_allclose(np.exp(mean.at(HEIGHTS).log_density), [row[-1] for row in table])


@pytest.mark.parametrize(
    ("table", "cause"),
    [
        (ROWS[:9] + ROWS[10:], "altitude_km = 120; .* 125 of those 126 rows"),
        (ROWS[:-1], "no row for latitude_deg = 60, local_time_h = 16, ls_deg = 270, .* = 200;"),
        (ROWS[7:], "no row for latitude_deg = -60, local_time_h = 0, ls_deg = 90, .* = 80;"),
        ([*ROWS, ROWS[8]], "line 128: .*ls_deg = 270, altitude_km = 100 is also on line 10"),
        ([*ROWS, (80, 120, 0, 90, 1e-6)], "line 128: latitude_deg = 120.0: expected -90 to 90"),
        ([*ROWS, (80, 0, 0, "", 1e-6)], "line 128: ls_deg = nan: expected 0 to 360"),
        ([*ROWS[:-1], (200, 60, 16, 270, 1e-6)], "line 127: .*fall with height"),
        (rows(SMALL, heights=[20, 40, 60]), "spans 20 to 60 km"),
    ],
)
def test_a_mistake_in_a_grid_is_named(tmp_path, table, cause):
    with pytest.raises(InputError, match=cause):
        read(tmp_path, table)


def test_a_grid_that_is_too_large_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(climatology, "MAX_PROFILES", 17)
    with pytest.raises(InputError, match=r"126 rows at 7 heights; .* 17 at each height"):
        read(tmp_path, ROWS)
