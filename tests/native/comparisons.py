"""Comparisons of the integrator with the Cartesian model, for tests and the accuracy benchmark."""

import numpy as np

import ground
from flightsw.binding import dtype_of, ffi, lib
from ground.physics.planet import drag_values, epoch_s, true_planet
from ground.sim.fleet import Fleet
from tests.native.cartesian import Model

MCD_COLUMNS = "atmosphere.columns=['altitude_m', 'density_kg_m3', 'pressure', 'temperature_k']"
# Settings that reduce `odyssey` to what the Cartesian model has: smooth passes, on-board models.
KNOWN = (
    "variation={scale_height_share=0, gradient_per_1000_km=0, pass_wave_share=0, wind_mps=0}",
    "truth={gravity_rms=[0, 0], scale_height_km=0}",
    "accelerometer.count_mm_s=0",
    "flight={fix_interval_passes=1, zonal_degree=4}",
)
AT_VENUS = [
    "planet.name=venus",
    "start={apoapsis_radius_km=14000, periapsis_radius_km=6185}",
    "target.apoapsis_radius_km=13900",
]


def level(name, *settings):
    """Load a scenario with the same density at every latitude."""
    no_latitudes = ["atmosphere.latitude_deg=[]", "atmosphere.latitude_factor=[]"]
    return ground.load_scenario(name, [*no_latitudes, *settings])


def fly(scenario, orbit, isa=None, coarse=False, **drag):
    """Propagate one orbit, and return the `ab_pass` as a numpy record."""
    planet, flown = true_planet(scenario), ffi.new("ab_pass *")
    if isa is not None:
        planet.pointer.isa = isa
    start = ffi.new("ab_orbit *", list(orbit)), epoch_s(scenario), flown
    if coarse:
        lib.ab_propagate_coarse(planet.pointer, *start)
    else:
        lib.ab_propagate(planet.pointer, ffi.new("ab_drag *", drag_values(scenario) | drag), *start)
    return np.frombuffer(ffi.buffer(flown), dtype_of("ab_pass"))[0]


def allowed_km(orbit, exact):
    """Return the error allowed: the larger of 2 m and 2e-5 of the drop in apoapsis."""
    return max(2e-3, 2e-5 * (orbit[0] - exact.next[0]))


def open_loop_error_km(name, seed, *settings):
    """Fly a campaign, then replay its burns and densities in the Cartesian model. Return the
    difference in the final apoapsis, and the number of passes."""
    scenario = ground.load_scenario(name, settings)
    fleet, records = Fleet(scenario, 1, seed, guard=True), []
    start_s = fleet.members["truth"]["time_s"][0]
    fleet.rest()
    while not fleet.members["truth"]["score"]["outcome"][0]:
        fleet.step(None)
        if fleet.members["truth"]["score"]["passes"][0] > len(records):
            records.append(fleet.members["record"][0].copy())
    model, orbit, time_s = Model(scenario), records[0]["orbit"].tolist(), start_s
    for record in records:
        lighter = (
            record["drag"]["area_over_mass_m2_kg"] / drag_values(scenario)["area_over_mass_m2_kg"]
        )
        model.density_scale = record["drag"]["density_scale"] * lighter
        flown = model.fly(orbit, time_s, record["delivered_delta_v_mps"])
        orbit, time_s = flown.next, time_s + flown.duration_s
    return records[-1]["pass"]["next"]["apoapsis_radius_km"] - orbit[0], len(records)
