"""One orbit, apoapsis to apoapsis, beside heyoka on the same forces and one core.

heyoka gets every advantage: scaled units, fast math, no heat to integrate, a Sun in straight
flight, the better of two batch sizes, and the loosest tolerance at which its worst apoapsis error
is no more than ours or a metre, whichever is larger.
"""

import math
import time

import heyoka as hy
import numpy as np

import ground
from flightsw.binding import ISA, ffi, lib, names
from ground.physics.gravity import built_in
from ground.physics.planet import drag_values, epoch_s, true_planet
from ground.schema.bodies import FIELDS
from tests.conftest import SHARED
from tests.native.cartesian import Model
from tests.native.comparisons import MCD_COLUMNS, level

ORBITS = 512
CHECKED = 32


def campaign_orbits(periapsis_radius_km):
    low = [4906, periapsis_radius_km - 3, 88.6, 0, 70]
    high = [10038, periapsis_radius_km + 3, 98.6, 360, 90]
    return np.random.default_rng(0).uniform(low, high, (ORBITS, 5))


def best_us(works, seconds=3.0):
    """The least time an orbit for each work. They take turns, so that a busy spell hits all."""
    best, end = dict.fromkeys(works, math.inf), time.perf_counter() + seconds
    while time.perf_counter() < end:
        for name, work in works.items():
            start = time.perf_counter()
            work()
            best[name] = min(best[name], (time.perf_counter() - start) / ORBITS * 1e6)
    return best


def harmonics(x, y, z, r2):
    """Cunningham's recursion for the 4x4 field, in the planet's frame and its radii."""
    xs, ys, zs, per_r2 = x / r2, y / r2, z / r2, 1 / r2
    v, w = {(0, 0): r2**-0.5}, {(0, 0): hy.expression(0.0)}
    for m in range(6):
        if m:
            v[m, m] = (2 * m - 1) * (xs * v[m - 1, m - 1] - ys * w[m - 1, m - 1])
            w[m, m] = (2 * m - 1) * (xs * w[m - 1, m - 1] + ys * v[m - 1, m - 1])
        for n in range(m + 1, 6):
            for u in (v, w):
                older = (n + m - 1) / (n - m) * (per_r2 * u[n - 2, m]) if n > m + 1 else 0.0
                u[n, m] = (2 * n - 1) / (n - m) * (zs * u[n - 1, m]) - older
    ax, ay, az = [], [], []
    for n in range(2, 5):
        for m in range(n + 1):
            norm = (2 - (m == 0)) * (2 * n + 1) * math.factorial(n - m) / math.factorial(n + m)
            cs = complex(built_in(FIELDS["gmm3"]).coefficients[n, m]) * math.sqrt(norm)
            c, s, up, down = cs.real, cs.imag, 0.5 if m else 1.0, (n - m + 2) * (n - m + 1) / 2
            ax += [-up * c * v[n + 1, m + 1], -up * s * w[n + 1, m + 1]]
            ay += [-up * c * w[n + 1, m + 1], up * s * v[n + 1, m + 1]]
            az += [-(n - m + 1) * c * v[n + 1, m], -(n - m + 1) * s * w[n + 1, m]]
            if m:
                ax += [down * c * v[n + 1, m - 1], down * s * w[n + 1, m - 1]]
                ay += [-down * c * w[n + 1, m - 1], down * s * v[n + 1, m - 1]]
    return hy.sum(ax), hy.sum(ay), hy.sum(az)


class Peer:
    """The scenario's forces in heyoka, with the field's radius and mu as 1."""

    def __init__(self, scenario, orbits):
        self.model, self.time_s = Model(scenario), epoch_s(scenario)
        self.values = self.model.values
        self.km = self.values["gravity_radius_km"]
        self.km_s = math.sqrt(self.model.mu / self.km)
        self.s = self.km / self.km_s
        self.units = np.repeat([self.km, self.km_s], 3)
        self.starts = np.array([self.model.state_of(orbit) for orbit in orbits]) / self.units
        variables = hy.make_vars("x", "y", "z", "vx", "vy", "vz")
        self.r, self.v = np.array(variables[:3]), np.array(variables[3:])
        self.r2 = hy.sum(list(self.r * self.r))
        push = self.gravity() + self.drag(scenario) + (self.sun() if scenario.gravity.sun else 0.0)
        self.system = list(zip(variables, [*self.v, *push], strict=True))
        self.climb = hy.sum(list(self.r * self.v)) - 1e-12  # negative at the start

    def gravity(self):
        (x, y, z), r2, central = self.r, self.r2, -(self.r2**-1.5)
        if not self.values["gravity_degree"]:
            k = 1.5 * self.values["j2"] * r2**-2.5
            level = central + k * (5 * (z * z / r2) - 1)
            return np.array([level * x, level * y, (level - 2 * k) * z])
        spin = self.values["spin_rad_s"]
        turn = (self.values["meridian_at_j2000_rad"] + spin * self.time_s) % math.tau
        c, s = (f(turn + spin * self.s * hy.time) for f in (hy.cos, hy.sin))
        ax, ay, az = harmonics(c * x + s * y, c * y - s * x, z, r2)
        return self.r * central + np.array([c * ax - s * ay, s * ax + c * ay, az])

    def drag(self, scenario):
        (x, y, z), (vx, vy, vz), values = self.r, self.v, self.values
        a, spin = values["equatorial_radius_km"] / self.km, values["spin_rad_s"] * self.s
        e2 = 1 - (values["polar_radius_km"] / values["equatorial_radius_km"]) ** 2
        r, s = hy.sqrt(self.r2), z * z / self.r2
        # The height to the third power of the flattening, with a / r as at the passes.
        near = e2 * a / (3480 / self.km)
        series = np.polynomial.Polynomial([1, -e2 / 2, -(e2**2) / 8, -(e2**3) / 16])
        series -= e2 * near / 2 * np.polynomial.Polynomial([0, 1, -1]) * [1 + near, e2 - 2 * near]
        k = (a * series.coef).tolist()
        height_km = self.km * (r - (k[0] + s * (k[1] + s * (k[2] + s * k[3]))))
        folds = (values["reference_altitude_km"] - height_km) / values["scale_height_km"]
        wind = np.array([vx + spin * y, vy - spin * x, vz])
        speed, thermal = (
            hy.sqrt(hy.sum(list(wind * wind))),
            values["thermal_speed_km_s"] / self.km_s,
        )
        cd = scenario.vehicle.drag_coefficient
        plate = 2.2 * speed + 0.9 * math.sqrt(math.pi) * thermal + 1.1 * thermal**2 / speed
        scale = (
            0.5e3
            * self.km
            * values["density_kg_m3"]
            * drag_values(scenario)["area_over_mass_m2_kg"]
        )
        return wind * (-scale * hy.exp(folds) * (plate if cd == "plate" else cd * speed))

    def sun(self):
        now, later = (self.model.sun_km(self.time_s + t) / self.km for t in (0, 15_000))
        sun = now + (later - now) * (self.s / 15_000) * hy.time
        near, mu = sun - self.r, self.values["sun_mu_km3_s2"] / self.model.mu
        far = hy.sum(list(sun * sun)) ** -1.5
        return near * (mu * hy.sum(list(near * near)) ** -1.5) - sun * (mu * far)

    def scalar(self, tolerance, quick_to_build=False):
        event = hy.t_event(self.climb, direction=hy.event_direction.negative)
        options = {"compact_mode": True, "opt_level": 0} if quick_to_build else {"fast_math": True}
        solver = hy.taylor_adaptive(
            self.system, self.starts[0], tol=tolerance, t_events=[event], **options
        )

        def fly(count=ORBITS):
            ends = np.empty((count, 6))
            for i in range(count):
                solver.time, solver.state[:] = 0.0, self.starts[i]
                solver.reset_cooldowns()
                solver.propagate_until(1e3)
                ends[i] = solver.state
            return ends

        return fly

    def batch(self, tolerance, size):
        event = hy.t_event_batch(self.climb, direction=hy.event_direction.negative)
        groups = self.starts.reshape(-1, size, 6).transpose(0, 2, 1).copy()
        solver = hy.taylor_adaptive_batch(
            self.system, groups[0], tol=tolerance, t_events=[event], fast_math=True
        )
        state, stopped = solver.state, hy.taylor_outcome(-1)

        def fly():
            ends = np.empty_like(groups)
            for group, end in zip(groups, ends, strict=True):
                state[:], until, flying = group, [1e3] * size, size
                solver.set_time(0.0)
                solver.reset_cooldowns()
                while flying:  # one lane's event stops them all
                    solver.propagate_until(until)
                    for lane, result in enumerate(solver.propagate_res):
                        if result[0] == stopped:
                            until[lane], flying = solver.time[lane], flying - 1
                end[:] = state
            return ends.transpose(0, 2, 1).reshape(-1, 6)

        return fly

    def error_m(self, ends, exact_km):
        return 1e3 * abs(np.linalg.norm(ends[:CHECKED, :3], axis=1) * self.km - exact_km).max()


def one_at_a_time(scenario, orbits, coarse=False):
    planet, drag = true_planet(scenario), ffi.new("ab_drag *", drag_values(scenario))
    each, flown = [ffi.new("ab_orbit *", list(orbit)) for orbit in orbits], ffi.new("ab_pass *")
    time_s = epoch_s(scenario)

    def fly():
        for orbit in each:
            if coarse:
                lib.ab_propagate_coarse(planet.pointer, orbit, time_s, flown)
            else:
                lib.ab_propagate(planet.pointer, drag, orbit, time_s, flown)

    return fly


def compare(title, scenario, orbits, batch_sizes, scalar_goal=None):
    peer = Peer(scenario, orbits)
    exact_km = np.array([peer.model.fly(o, peer.time_s).next[0] for o in orbits[:CHECKED]])
    ours_km = ground.propagate(scenario, orbits[:CHECKED])["next_apoapsis_radius_km"]
    ours_m = 1e3 * abs(ours_km - exact_km).max()
    tolerance = next(
        tolerance
        for tolerance in 10 ** -np.arange(6, 16, 0.5)
        if peer.error_m(peer.scalar(tolerance, True)(CHECKED), exact_km) <= max(ours_m, 1)
    )
    batches = {size: peer.batch(tolerance, size) for size in batch_sizes}
    works = {**batches, "many": lambda: ground.propagate(scenario, orbits)}
    if scalar_goal:
        works |= {"scalar": peer.scalar(tolerance), "one": one_at_a_time(scenario, orbits)}
    us = best_us(works)
    size = min(batches, key=us.get)
    theirs_m = peer.error_m(batches[size](), exact_km)
    print(
        f"{title}: worst error {ours_m:.2f} m; heyoka {theirs_m:.2f} m at tolerance {tolerance:.0e}"
    )
    print(
        f"  ground.propagate {us['many']:.2f} us, heyoka in batches of {size} {us[size]:.2f} us: "
        f"{us[size] / us['many']:.1f}x (goal 3x)"
    )
    if scalar_goal:
        print(
            f"  one orbit through the binding {us['one']:.2f} us, heyoka scalar "
            f"{us['scalar']:.1f} us: {us['scalar'] / us['one']:.1f}x (goal {scalar_goal}x)"
        )


def costs(orbits):
    changes = {"4x4 and the Sun": []}
    if SHARED.is_dir():
        field = f"gravity.file={SHARED / 'gmm3_120_sha.tab'}"
        changes |= {f"degree {n}": [field, f"gravity.degree={n}"] for n in (20, 80, 120)}
        changes["4x4, the Sun and an atmosphere table"] = [
            f"atmosphere.file={SHARED / 'MCDMeanAtmosphere.dat'}",
            MCD_COLUMNS,
        ]
    works = {
        title: one_at_a_time(ground.load_scenario("odyssey", settings), orbits)
        for title, settings in changes.items()
    }
    works["ab_propagate_coarse, 4x4 and the Sun"] = one_at_a_time(
        ground.load_scenario("odyssey"), orbits, True
    )
    print("One orbit through the binding:")
    for title, us in best_us(works).items():
        print(f"  {title}: {us:.2f} us")


def main():
    print(f"Kernel: {names('ab_isa')[ISA]}; heyoka {hy.__version__}")
    compare("J2", ground.load_scenario("reference"), campaign_orbits(3483), (8, 16), scalar_goal=10)
    odyssey = level("odyssey")
    compare("4x4 and the Sun", odyssey, campaign_orbits(3479), (8,))
    costs(campaign_orbits(3479))


if __name__ == "__main__":
    main()
