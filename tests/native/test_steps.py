"""Steps in density during a pass."""

import math

import numpy as np
import pytest
from numpy.testing import assert_allclose

from flightsw.binding import ffi, lib
from ground.physics.planet import true_planet
from tests.native.flight import STILL, Flight
from tests.native.test_pass import ORBITS, SCENARIO, drawn_structure


def drag_by_second(structure):
    """Return the pass, each sample's time from periapsis, and its deceleration."""
    planet, flown, samples = true_planet(SCENARIO), ffi.new("ab_pass *"), ffi.new("ab_samples *")
    drag, air = ffi.new("ab_drag *", (11 / 461, 2.2, 1)), ffi.new("ab_structure *", structure)
    orbit = ffi.new("ab_orbit *", ORBITS[0])
    lib.ab_sample_pass(planet.pointer, drag, air, orbit, 0, flown, samples)
    times_s = samples.start_s + 0.5 + np.arange(samples.count) - flown.periapsis_s
    return flown, times_s, np.array(list(samples.drag_mps2)[: samples.count])


@pytest.mark.parametrize(("factor", "widths"), [(2, -1.0), (0.5, 1.5)])
def test_a_step_takes_ten_seconds_and_lasts_for_the_rest_of_the_pass(factor, widths):
    plain, times_s, before = drag_by_second(drawn_structure(1))
    step = {"log_step": math.log(factor), "step_widths": widths}
    stepped, _, after = drag_by_second(drawn_structure(1) | step)
    risen = np.clip((times_s - widths * plain.width_s) / 10, 0, 1)
    assert_allclose(after, before * factor**risen, rtol=1e-4)
    more_mps = stepped.drag_delta_v_mps - plain.drag_delta_v_mps
    assert more_mps == pytest.approx((after - before).sum(), rel=1e-3)


def test_steps_come_at_their_chance_and_within_two_widths_of_periapsis():
    flight = Flight("odyssey", *STILL, "variation={step_chance=0.3, step_factor=2}")
    decision, ratios = flight.decide(), []
    start = ffi.buffer(flight.truth)[:]
    for key in range(1000):
        ffi.buffer(flight.truth)[:] = start
        flight.truth.key = key
        lib.ab_world_step(flight.world.pointer, flight.truth, decision, flight.record)
        ratios.append(flight.record.drag.density_scale / flight.record.true_density_scale)
    extra = np.array(ratios)[np.array(ratios) > 1.005] - 1
    assert len(extra) == pytest.approx(300, abs=45)  # 3 sigma
    # A doubling at z widths adds the share of a bell curve that lies beyond z: 98% to 2%.
    assert np.percentile(extra, [0, 25, 50, 75, 100]) == pytest.approx(
        [0.02, 0.16, 0.5, 0.84, 0.98], abs=0.1
    )
