import csv
import io
import math

import numpy as np
import pytest

import ground
from flightsw.errors import InputError
from ground.flown.mission import read_burns, read_epoch_s
from ground.orbit_files.reading import read_orbits
from tests.native.cartesian import Model
from tests.native.comparisons import level

HEADER = "apoapsis_radius_km,periapsis_radius_km,inclination_deg,raan_deg,aop_deg"


def test_burns_and_dates_reach_the_physics(aerobrake, tmp_path):
    (tmp_path / "orbits.csv").write_text(
        f"name,{HEADER},delta_v_mps,epoch_utc\n"
        "a,9000,3560,93,30,80,-0.5,2002-01-01T06:00:00\n"
        "b,9000,3300,93,30,80,,\n"
    )
    done = aerobrake("propagate", "odyssey", tmp_path / "orbits.csv")
    flown, crashed = csv.DictReader(io.StringIO(done.stdout))
    exact = Model(level("odyssey")).fly((9000, 3560, 93, 30, 80), 730.75 * 86400 + 64.184, -0.5)
    assert float(flown["periapsis_altitude_km"]) == pytest.approx(exact.altitude_km, abs=0.002)
    assert float(flown["next_apoapsis_radius_km"]) == pytest.approx(exact.next[0], abs=0.005)
    assert (flown["periapsis_radius_km"], flown["status"], crashed["status"]) == (
        "3560",
        "ok",
        "impact",
    )


def test_the_columns_are_those_of_abts_and_two_more(aerobrake, shared):
    lines = aerobrake("propagate", "reference", shared / "abts_orbits.csv").stdout.splitlines()
    header = (shared / "abts_orbits.csv").read_text().splitlines()[0]
    assert lines[0] == f"{header},duration_s,status" and len(lines) == 13


def test_bad_input_prints_no_results(aerobrake, tmp_path):
    done = aerobrake("propagate", "reference", tmp_path / "absent.csv")
    assert (done.returncode, done.stdout) == (2, "") and "absent.csv" in done.stderr


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("9000000,3480000,93,30,80,", "apoapsis_radius_km = 9000000.0: .* in metres"),
        ("9000,110,93,30,80,", "periapsis_radius_km = 110.0: .* not an altitude"),
        ("3480,9000,93,30,80,", "expected at least periapsis_radius_km"),
        ("9000,3480,-93,30,80,", "inclination_deg = -93.0: expected 0 to 180"),
        ("9000,3480,93,30,80,01/02/2002", "epoch_utc = '01/02/2002': ambiguous"),
    ],
)
def test_common_input_mistakes_are_reported_with_their_line(tmp_path, row, cause):
    (tmp_path / "orbits.csv").write_text(f"{HEADER},epoch_utc\n9000,3480,93,30,80,\n{row}\n")
    with pytest.raises(InputError, match=f"line 3: .*{cause}"):
        read_orbits(tmp_path / "orbits.csv", ground.load_scenario("reference"))


@pytest.mark.parametrize(
    ("orbits", "burns", "cause"),
    [
        (np.ones((3, 4)), 0, r"shape \(3, 4\)"),
        ([[9000, math.nan, 0, 0, 0]], 0, r"orbits\[0, 1\] is NaN"),
        (np.ones((3, 5)), [1, 2], "expected one number, or 3"),
        ([["high", "low"]], 0, "expected numbers"),
        ("orbits.csv", 0, "orbits.csv: No such file"),
    ],
)
def test_the_python_call_checks_its_arrays(orbits, burns, cause):
    with pytest.raises(InputError, match=cause):
        ground.propagate("reference", orbits, burns)


def test_large_burns_end_in_a_named_status():
    orbits = np.asfortranarray([[9000, 3480, 93, 30, 80]] * 4)
    status = ground.propagate("reference", orbits, [-5000, -30, 600, 5000])["status"]
    assert status.tolist() == ["impact", "impact", "circular", "escape"]
    assert ground.propagate("reference", orbits[:0])["status"].shape == (0,)


def test_a_burn_and_a_date_under_other_headings_are_flown_and_shown(aerobrake, tmp_path):
    path, orbit = tmp_path / "orbits.csv", [10038, 3478, 93, 115, 80]
    path.write_text(f"{HEADER},dV (m/s),date\n10038,3478,93,115,80,1,2035-01-01 02:00 UTC+2\n")
    (row,) = csv.DictReader(io.StringIO(aerobrake("propagate", "odyssey", path).stdout))
    assert (row["delta_v_mps"], row["epoch_utc"]) == ("1", "2035-01-01T00:00:00.000Z")
    flown = ground.propagate("odyssey", [orbit], 1, 12783.5 * 86400 + 69.184)
    assert float(row["heat_load_j_cm2"]) == pytest.approx(flown["heat_load_j_cm2"][0])
    path.write_text(f"{HEADER},kick,when\n10038,3478,93,115,80,1,2035-01-01\n")
    note = "no burn and the date 2001-12-18T17:00:00.000Z; not read: kick, when"
    assert note in aerobrake("propagate", "odyssey", path).stderr


@pytest.mark.parametrize(
    "heading", ["dv", "Δv (km/s)", "burn", "detla_v_mps", "abm_dv_mps", "time_s", "MJD", "TDB"]
)
def test_a_burn_or_date_in_ambiguous_units_is_refused(tmp_path, heading):
    (tmp_path / "orbits.csv").write_text(f"{HEADER},{heading}\n9000,3480,93,30,80,1\n", "utf-8")
    with pytest.raises(InputError, match=r"did you mean (delta_v_mps|epoch_utc)"):
        read_orbits(tmp_path / "orbits.csv", ground.load_scenario("reference"))


def test_the_dates_of_flown_states_give_their_epoch(tmp_path):
    path = tmp_path / "states.csv"
    path.write_text("elapsed_s,Date\n0,\n3600,2000-01-01T13:00\n7200,2000-01-01T14:00\n")
    assert read_epoch_s(path) == pytest.approx(64.184)
    path.write_text("elapsed_s,Date\n3600,2000-01-01T13:00\n7200,2000-01-01T15:00\n")
    with pytest.raises(InputError, match=r"line 3.*keep step"):
        read_epoch_s(path)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("7,-0.00055,\n9,0.0003,\n", "in km/s"),
        ("7,0.55,down\n9,0.3,up\n", "'direction' is not read"),
    ],
)
def test_flown_burns_are_signed_and_in_metres_per_second(tmp_path, text, cause):
    (tmp_path / "burns.csv").write_text(f"after_periapsis,dv_mps,direction\n{text}")
    with pytest.raises(InputError, match=cause):
        read_burns(tmp_path / "burns.csv")


def test_a_time_beside_a_date_is_not_dropped(tmp_path):
    (tmp_path / "orbits.csv").write_text(f"{HEADER},date,time\n9000,3480,93,30,80,2002-01-01,6:00")
    with pytest.raises(InputError, match="'time'; did you mean epoch_utc"):
        read_orbits(tmp_path / "orbits.csv", ground.load_scenario("reference"))


def test_a_threaded_batch_matches_single_propagations():
    orbits = [[6000 + number, 3490, 93, 0, number % 360] for number in range(6000)]
    many = ground.propagate("reference", orbits)["next_apoapsis_radius_km"]
    for row in 0, 2499, 2500, 5999:
        (single,) = ground.propagate("reference", [orbits[row]])["next_apoapsis_radius_km"]
        assert many[row] == single
