"""One pass with scripted commands to the panels: by the truth, and by DOP853 in fine steps."""

import math

import numpy as np
from scipy.integrate import solve_ivp

from flightsw.binding import ffi, lib
from ground.sim.world import World
from ground.simulators.start import elements
from tests.native.cartesian import Model
from tests.native.comparisons import level

HALF_WINDOW_S = 600
# Leave only what `fine_step` models: J2, an exponential atmosphere, and the waves along the pass.
PLAIN = (
    "gravity={field='j2', sun=false}",
    "truth={gravity_rms=[0, 0], scale_height_km=0, drag_coefficient_sigma=0}",
    "variation={scale_height_share=0, gradient_per_1000_km=0, wind_mps=0}",
    "panel.rest_temperature_k=230",
)
EXACT_DRIVE = "steering={case_sigma_deg=0, pass_sigma_deg=0, share_sigma=0}"
# Each script is a starting angle, and the command at each time from periapsis.
SCRIPTS = {
    "face-on": (90, lambda _: 90),
    "feathered": (0, lambda _: 0),
    "held at 45": (45, lambda _: 45),
    "shedding the peak": (90, lambda time_s: 15 if -110 < time_s < 30 else 90),
    "closing": (90, lambda time_s: 90 if time_s < -45 else 0),
    "opening": (0, lambda time_s: 0 if time_s < -45 else 90),
}
# The apoapsis and periapsis radii in km, and other settings.
ORBITS = {
    "Mars, 28,000 km": (28_000, 3478),
    "Mars, 10,000 km": (10_038, 3478),
    "Mars, 5,000 km": (5000, 3478),
    "Venus, 70,000 km": (
        70_000,
        6185,
        "planet.name=venus",
        "atmosphere.night_factor=1",
        "vehicle.mass_kg=650",
    ),
}


class Scripted:
    """The first pass of a case, with no flight software. `heat_rate` is its face-on peak."""

    def __init__(self, orbit, heat_rate, *settings, case=0):
        far, near, *others = ORBITS[orbit]
        start = f"start={{apoapsis_radius_km={far}, periapsis_radius_km={near}}}"
        target = f"target.apoapsis_radius_km={far - 100}"
        self.scenario = level("odyssey-steered", *others, *PLAIN, start, target, *settings)
        self.world, self.case, self.density_scale = World(self.scenario), case, 1
        for _ in range(2):
            self.begin(90, 1)
            self.density_scale *= heat_rate / self.flown.peak_heat_rate_w_cm2

    def begin(self, start_deg, planned_share, passes=0):
        truth = self.truth = self.world.start(7, self.case)
        truth.score.passes = passes  # which selects the random draws
        truth.draws[lib.AB_DRAW_DENSITY_SCALE] = self.density_scale
        self.orbit, self.apoapsis_s = elements(truth.orbit), truth.time_s
        period_s = lib.ab_period_s(self.world.pointer.planet, ffi.addressof(truth.orbit))
        middle_s = round(truth.time_s + period_s / 2)
        decision = {
            "status": lib.AB_CALL_DECIDED,
            "drag_start_s": middle_s - HALF_WINDOW_S,
            "periapsis_time_s": middle_s,
            "drag_end_s": middle_s + HALF_WINDOW_S,
            "panel_start_deg": start_deg,
            "predicted_drag_share": planned_share,
        }
        self.flyby = ffi.new("ab_flyby *")
        self.flown = getattr(self.flyby.record, "pass")
        lib.ab_world_begin(
            self.world.pointer, truth, ffi.new("ab_decision *", decision), self.flyby
        )

    def tick(self, command_deg):
        assert lib.ab_world_tick(self.world.pointer, self.truth, self.flyby, command_deg)
        return self.flyby.steered.sample

    def fly(self, script, planned_share):
        start_deg, command = SCRIPTS[script]
        self.begin(start_deg, planned_share)
        self.commands = [command(second) for second in range(-HALF_WINDOW_S, HALF_WINDOW_S)]
        for command_deg in self.commands:
            self.tick(command_deg)
        record = ffi.new("ab_record *")
        lib.ab_world_end(self.world.pointer, self.truth, self.flyby, record)
        return record


def plate(speed_ratio, angle_deg):
    """Return C_D, C_L and the heating, by Schaaf and Chambré's formulas."""
    sin, cos = math.sin(math.radians(angle_deg)), math.cos(math.radians(angle_deg))
    x, root = speed_ratio * sin, math.sqrt(math.pi)
    bell, wetted = math.exp(-x * x), 1 + math.erf(x)
    normal = (1.1 * x / root + 0.45) * bell + (1.1 * (x * x + 0.5) + 0.45 * root * x) * wetted
    normal, heating = normal / speed_ratio**2, bell + root * x * wetted
    axial = 0.9 * heating * cos / (root * speed_ratio)
    return normal * sin + axial * cos, normal * cos - axial * sin, heating


def fine_step(flown, start_deg):
    """Solve the orbit that `flown` last flew, with a drive that moves smoothly, and with the waves,
    the lift and the panel's temperature in the equations."""
    scenario, air = flown.scenario, flown.flyby.density.structure
    model = Model(scenario, density_scale=flown.flyby.density.density_scale)
    share = scenario.steering.panel_area_m2 / scenario.vehicle.area_m2
    gas, spin = scenario.atmosphere, scenario.planet.spin_rad_s
    thermal_km_s = math.sqrt(2 * gas.gas_constant_j_kg_k * gas.temperature_k) / 1e3
    first_s = flown.flyby.decision.drag_start_s - flown.apoapsis_s
    angles = [start_deg]
    for command in [start_deg, *flown.commands]:  # 1 s late, at 1 degree a second
        angles.append(min(max(command, angles[-1] - 1), angles[-1] + 1))
    angles, times_s = np.array(angles), first_s + np.arange(len(angles))
    wavenumbers = math.tau / np.array(list(air.wavelength_km))
    phases = np.array(list(air.wave_phase_rad))

    def airflow(state):
        return state[3:6] + spin * np.array([state[1], -state[0], 0])

    def coast(time_s, state):
        return [
            *state[3:6],
            *model.j2(state[:3]) - model.mu * state[:3] / math.hypot(*state[:3]) ** 3,
        ]

    def rates(time_s, state):
        drag, heat, _ = model.flow(state.tolist())
        waves = np.sin(lowest_km_s * (time_s - lowest_s) * wavenumbers + phases).sum()
        waves, flow = max(1 + air.wave_amplitude * waves, 0), airflow(state)
        ratio = math.hypot(*flow) / thermal_km_s
        face_drag, _, face_heat = plate(ratio, 90)
        turned_drag, lift, turned_heat = plate(ratio, np.interp(time_s, times_s, angles))
        up = state[:3] - flow * (flow @ state[:3]) / (flow @ flow)
        push = waves * math.hypot(*drag) * share * lift / face_drag * up / math.hypot(*up)
        drag = drag * waves * (1 - share + share * turned_drag / face_drag)
        absorbed = 0.9e4 * heat * waves * turned_heat / face_heat
        warming = (absorbed - 2 * 0.8 * 5.670374e-8 * (state[7] ** 4 - 230**4)) / 1800
        return [
            *state[3:6],
            *coast(time_s, state)[3:] + drag + push,
            1e3 * math.hypot(*drag),
            warming,
        ]

    def apoapsis(_, state):
        return state[:3] @ state[3:6]

    def solve(of, start_s, end_s, state, **options):
        return solve_ivp(of, (start_s, end_s), state, "DOP853", rtol=1e-11, atol=1e-9, **options)

    # The waves' phases are defined at the lowest point, which is taken from the truth's own path.
    lowest_s, apoapsis.terminal, apoapsis.direction = flown.flown.periapsis_s, True, -1
    entry = solve(coast, 0, first_s, model.state_of(flown.orbit)).y[:, -1]
    lowest_km_s = math.hypot(*airflow(solve(coast, first_s, lowest_s, entry).y[:, -1]))
    lowest_km_s -= flown.flown.drag_delta_v_mps / 2e3  # half of the drag comes before it
    path = solve_ivp(
        rates, times_s[[0, -1]], [*entry, 0, 230], "DOP853", max_step=4, rtol=1e-8, atol=1e-6
    )
    climb = solve(coast, times_s[-1], 3 * lowest_s, path.y[:6, -1], events=apoapsis)
    return path.y[6, -1], path.y[7].max() - 273.15, model.orbit_of(climb.y[:, -1]), climb.t[-1]


def errors(flown, script, planned_share):
    """Return the truth's errors. Those of the drag, the drop and the time are fractions of the
    drag, of the drop, and of the half period's change."""
    record = flown.fly(script, planned_share)
    drag_mps, celsius, orbit, duration_s = fine_step(flown, SCRIPTS[script][0])
    ours, drop_km = flown.flown, flown.orbit[0] - orbit[0]
    sooner_s = 0.75 * duration_s * drop_km / (orbit[0] + orbit[1])  # by Kepler's third law
    return {
        "drag": ours.drag_delta_v_mps / drag_mps - 1,
        "temperature_k": record.peak_panel_temperature_c - celsius,
        "drop": (orbit[0] - ours.next.apoapsis_radius_km) / drop_km,
        "time": (duration_s - ours.duration_s) / sooner_s,
        "periapsis_km": ours.next.periapsis_radius_km - orbit[1],
        "aop_deg": math.remainder(ours.next.aop_deg - orbit[4], 360),
    }
