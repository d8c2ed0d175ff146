import numpy as np
import pytest
from numpy.testing import assert_allclose

from ground.physics.planet import drag_values, epoch_s, true_planet
from ground.physics.trajectory import sample_pass
from tests.native.cartesian import Model
from tests.native.comparisons import level


@pytest.mark.parametrize("orbit", [(30_000, 3480, 93, 30, 80), (3800, 3500, 40, 200, 10)])
def test_samples_lie_on_the_cartesian_path(orbit):
    scenario = level("odyssey")
    time_s = epoch_s(scenario)
    exact = Model(scenario).fly(orbit, time_s)
    times_s, states = sample_pass(true_planet(scenario), drag_values(scenario), orbit, time_s, 20)
    assert_allclose(times_s[[0, -1]] - time_s, [0, exact.duration_s], atol=0.01)
    assert np.diff(times_s).max() <= 20
    error = states - exact.states(times_s - time_s)[:6].T
    assert abs(error[:, :3]).max() < 0.005 and abs(error[:, 3:]).max() < 5e-6
