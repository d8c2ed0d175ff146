"""The sampled pass, against a fine-step solution through the same density waves."""

import math

import numpy as np
import pytest
from scipy.integrate import solve_ivp
from scipy.optimize import minimize_scalar

from flightsw.binding import ffi, lib
from ground import load_scenario
from ground.physics.planet import true_planet
from ground.physics.thermal import panel_values
from tests.native.cartesian import Model

SCENARIO = load_scenario("odyssey", ["gravity.field=j2", "gravity.sun=false"])
PANEL, REST_K = ffi.new("ab_panel *", panel_values(SCENARIO)), 230
ORBITS = [(10038, 3478, 93.7, 30, 70), (28000, 3490, 60, 10, 150), (4200, 3500, 93, 0, 40)]


def drawn_structure(seed):
    random, air = np.random.default_rng(seed), SCENARIO.atmosphere
    return {
        "stretch": math.exp(random.normal(0, 0.15)),
        "gradient_per_km": random.normal(0, 2e-4),
        "wind_km_s": random.normal(0, 0.06),
        "wave_amplitude": 0.06,
        "wavelength_km": (20 * 20 ** ((np.arange(8) + random.random(8)) / 8)).tolist(),
        "wave_phase_rad": random.uniform(0, math.tau, 8).tolist(),
        "latitudes": {
            "count": len(air.latitude_deg),
            "latitude_rad": np.radians(air.latitude_deg).tolist(),
            "factor": list(air.latitude_factor),
        },
    }


def peak_c(heat_rates, step_s):
    heating = {"count": len(heat_rates), "step_s": step_s, "heat_rate_w_cm2": list(heat_rates)}
    return lib.ab_panel_peak_c(PANEL, ffi.new("ab_heating *", heating | {"rest_k": REST_K}), 1)


def sampled(orbit, structure):
    planet = true_planet(SCENARIO)
    flown, samples = ffi.new("ab_pass *"), ffi.new("ab_samples *")
    drag, air = ffi.new("ab_drag *", (11 / 461, 2.2, 1)), ffi.new("ab_structure *", structure)
    lib.ab_sample_pass(planet.pointer, drag, air, ffi.new("ab_orbit *", orbit), 0, flown, samples)
    heat = np.array(list(samples.heat_rate_w_cm2)[: samples.count])
    return {
        "drag_mps": flown.drag_delta_v_mps,
        "heat_rate": flown.peak_heat_rate_w_cm2,
        "centroid_s": flown.centroid_s,
        "temperature_c": peak_c(heat.reshape(-1, 8).mean(axis=1), 8),
        "drop_km": orbit[0] - flown.next.apoapsis_radius_km,
    }


def fine_step(orbit, structure):
    """DOP853 in steps of at most 2 s, with the waves in the force and the panel as a state."""
    model, air = Model(SCENARIO), SCENARIO.atmosphere
    smooth = model.fly(orbit)
    lowest_s = minimize_scalar(
        lambda t: model.height_km(*smooth.states(t)[:3]),
        bounds=(0.4 * smooth.duration_s, 0.6 * smooth.duration_s),
    ).x

    def airflow(state):
        spin = SCENARIO.planet.spin_rad_s
        return state[3:6] + spin * np.array([state[1], -state[0], 0])

    wavenumbers = math.tau / np.array(structure["wavelength_km"])
    lowest_speed = np.linalg.norm(airflow(smooth.states(lowest_s)))

    def waves(time_s):
        phases = np.multiply.outer(lowest_speed * (time_s - lowest_s), wavenumbers)
        return 1 + 0.06 * np.sin(phases + structure["wave_phase_rad"]).sum(axis=-1)

    def calm(time_s, state):
        """Return the dynamic pressure in Pa and the heat rate in W/m2, without the waves."""
        above_km = model.height_km(*state[:3]) - smooth.altitude_km
        latitude = abs(math.degrees(math.asin(state[2] / np.linalg.norm(state[:3]))))
        density = model.exponential(smooth.altitude_km + above_km / structure["stretch"])[0]
        density *= np.interp(latitude, air.latitude_deg, air.latitude_factor)
        density *= math.exp(structure["gradient_per_km"] * lowest_speed * (time_s - lowest_s))
        speed = 1e3 * (np.linalg.norm(airflow(state)) - structure["wind_km_s"])
        pressure = density * speed**2 / 2
        return pressure, pressure * (speed + air.gas_constant_j_kg_k * air.temperature_k / speed)

    def rates(time_s, state):
        pressure, heat = np.multiply(calm(time_s, state), waves(time_s))
        drag, flow, position = pressure * 2.2 * 11 / 461, airflow(state), state[:3]
        push = model.j2(position) - model.mu * position / np.linalg.norm(position) ** 3
        push -= drag / 1e3 * flow / np.linalg.norm(flow)
        warming = (0.9 * heat - 2 * 0.8 * 5.670374e-8 * (state[8] ** 4 - 230**4)) / 1800
        return [*state[3:6], *push, drag, drag * (time_s - lowest_s), warming]

    half_s = 500 if orbit[0] > 5000 else 1000
    span = lowest_s - half_s, lowest_s + half_s
    start = [*smooth.states(span[0])[:6], 0, 0, 230]
    path = solve_ivp(rates, span, start, "DOP853", max_step=2, rtol=1e-9, atol=1e-9)
    window, points = np.linspace(-19.5, 19.5, 391), zip(path.t, path.y.T, strict=True)
    heats = [calm(time_s, state)[1] * waves(time_s + window).mean() for time_s, state in points]
    end = path.y[:, -1]
    lost_km = model.orbit_of(smooth.states(span[1]))[0] - model.orbit_of(end)[0]
    return {
        "drag_mps": end[6],
        "heat_rate": max(heats) / 1e4,
        "centroid_s": lowest_s + end[7] / end[6],
        "temperature_c": path.y[8].max() - 273.15,
        "drop_km": orbit[0] - smooth.next[0] + lost_km,
    }


def errors(orbit, seed):
    ours, fine = (solve(orbit, drawn_structure(seed)) for solve in (sampled, fine_step))
    shares = "drag_mps", "heat_rate", "drop_km"
    return {k: abs(ours[k] - fine[k]) / (fine[k] if k in shares else 1) for k in ours}


@pytest.mark.parametrize(("seed", "orbit"), list(enumerate(ORBITS)))
def test_the_sampled_pass_agrees_with_a_fine_step_solution(seed, orbit):
    allowed = {"heat_rate": 0.01, "centroid_s": 0.5, "temperature_c": 1}
    found = errors(orbit, seed)
    assert {key: error for key, error in found.items() if error > allowed.get(key, 0.005)} == {}


@pytest.mark.parametrize(
    ("heat_rate", "width_s", "celsius"), [(0.25, 64, 78), (0.45, 64, 147), (0.25, 130, 114)]
)
def test_a_bell_curve_warms_the_panel_as_a_fine_integration_does(heat_rate, width_s, celsius):
    flown = ffi.new("ab_pass *", {"peak_heat_rate_w_cm2": heat_rate, "width_s": width_s})
    heating = ffi.new("ab_heating *")
    lib.ab_bell_heating(flown, REST_K, heating)
    assert lib.ab_panel_peak_c(PANEL, heating, 1) == pytest.approx(celsius, abs=1)
    factor = 1 / lib.ab_panel_load(PANEL, heating, 100)
    assert lib.ab_panel_peak_c(PANEL, heating, factor) == pytest.approx(100, abs=0.05)
