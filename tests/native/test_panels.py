"""The truth's steered vehicle: the plate, the drive, and a pass against a fine-step solution."""

import numpy as np
import pytest

from flightsw.binding import ffi, lib
from ground import load_scenario
from ground.sim.world import World
from ground.simulators.start import elements
from tests.native.flight import Flight
from tests.native.turned import EXACT_DRIVE, Scripted, errors

ORBIT = "Mars, 10,000 km"


@pytest.mark.parametrize(
    ("angle_deg", "drag_area_m2", "heating"),
    [(90, 25.2, 1), (60, 22.2, 0.866), (30, 15.6, 0.5), (10, 10.9, 0.174), (0, 8.75, 0.015)],
)
def test_the_plate_gives_odysseys_drag_and_heating(angle_deg, drag_area_m2, heating):
    """The values were worked out separately, for 7.26 m² of panel and 3.74 m² of body."""
    face_on = ffi.new("ab_plate *", lib.ab_plate_at(18.9, 90))
    loads = lib.ab_turned_loads(face_on, 18.9, 7.26 / 11, angle_deg)
    assert 11 * face_on.drag * loads.drag == pytest.approx(drag_area_m2, abs=0.05)
    assert loads.heating == pytest.approx(heating, abs=5e-4)


@pytest.mark.parametrize(("angle_deg", "mirrored_deg"), [(-4, 4), (94, 86)])
def test_past_either_end_only_the_lift_changes_sign(angle_deg, mirrored_deg):
    face_on = ffi.new("ab_plate *", lib.ab_plate_at(18.9, 90))
    past, within = (lib.ab_turned_loads(face_on, 18.9, 0.6, a) for a in (angle_deg, mirrored_deg))
    assert (past.drag, -past.lift, past.heating) == (within.drag, within.lift, within.heating)
    assert within.lift > 0


@pytest.mark.parametrize(
    ("orbit", "script", "planned_share"),
    [
        (ORBIT, "shedding the peak", 0.6),
        ("Mars, 5,000 km", "face-on", 0.35),
        ("Mars, 5,000 km", "opening", 0.7),
        ("Venus, 70,000 km", "closing", 1),
    ],
)
def test_a_deep_steered_pass_agrees_with_a_fine_step_solution(orbit, script, planned_share):
    allowed = {"temperature_k": 1, "time": 0.01, "periapsis_km": 0.06, "aop_deg": 0.06}
    found = errors(Scripted(orbit, 1.0, EXACT_DRIVE), script, planned_share)
    assert {key: e for key, e in found.items() if not abs(e) < allowed.get(key, 0.005)} == {}


@pytest.mark.parametrize("delay_s", [0, 1, 2])
def test_the_drive_follows_late_and_at_its_rate(delay_s):
    flown = Scripted(ORBIT, 0.3, f"steering={{rate_deg_s=2, delay_s={delay_s}}}")
    flown.begin(60, 1)
    travel_deg = flown.truth.score.panel_travel_deg
    angles = [flown.tick(command).angle_deg for command in [55] * 4 + [1000] * 30]
    assert angles[: delay_s + 6] == [60] * delay_s + [58, 56, 55, 55, 57, 59]
    assert angles[-1] == 90
    assert flown.truth.score.panel_travel_deg - travel_deg == 5 + 35


def test_the_errors_of_the_angle_and_the_share_have_their_stated_sizes():
    """The angle to the flow is recovered from the panel's heating, which goes as its sine."""
    flown = Scripted(ORBIT, 0.1)
    world, record, angles, drag_shares = flown.world.pointer, ffi.new("ab_record *"), [], []
    for flown.case in range(300):
        for number in 0, 1:
            flown.begin(30, 1, passes=number)
            lib.ab_world_end(world, flown.truth, flown.flyby, record)
            sine = record.peak_panel_heat_rate_w_cm2 / flown.flown.peak_heat_rate_w_cm2
            angles.append(np.degrees(np.arcsin(sine)))
        flown.begin(0, 1)
        face_on_mps = flown.flown.drag_delta_v_mps
        lib.ab_world_end(world, flown.truth, flown.flyby, record)
        drag_shares.append(flown.flown.drag_delta_v_mps / face_on_mps)
    covariance = np.cov(np.reshape(angles, (-1, 2)).T)
    assert np.mean(angles) == pytest.approx(30, abs=0.3)
    assert np.diag(covariance) == pytest.approx([1**2 + 2**2] * 2, rel=0.25)
    assert covariance[0, 1] == pytest.approx(1**2, abs=0.7)  # the part that lasts for the case
    assert np.std(drag_shares) == pytest.approx(0.1 * 7.26 / 11, rel=0.15)


def test_with_no_area_to_turn_the_drive_changes_nothing():
    one, other = Flight("odyssey"), Flight("odyssey", "steering.panel_area_m2=0")
    other.world.pointer.drive = {"rate_deg_s": 0.3, "pass_sigma_deg": 5, "share_sigma": 0.3}
    assert one.finish() == other.finish() == "reached"
    scores = [ffi.buffer(ffi.addressof(flight.truth, "score"))[:] for flight in (one, other)]
    assert scores[0] == scores[1]
    assert other.truth.score.panel_travel_deg == 0


def test_panels_that_stay_face_on_fly_as_fixed_panels_do():
    flight, records = Flight("odyssey").step(passes=12), []
    steered = World(load_scenario("odyssey", ["steering.panel_area_m2=7.26", EXACT_DRIVE]))
    decision, before = flight.decide(), ffi.buffer(flight.truth)[:]
    for world in flight.world, steered:
        ffi.buffer(flight.truth)[:] = before
        lib.ab_world_step(world.pointer, flight.truth, decision, flight.record)
        flown = flight.flown
        records.append(
            [
                flown.drag_delta_v_mps,
                flight.record.peak_panel_heat_rate_w_cm2,
                flown.heat_load_j_cm2,
                flown.duration_s,
                *elements(flown.next),
            ]
        )
    assert records[1] == pytest.approx(records[0], rel=1e-6)
