"""An independent, straightforward model of the same physics, to check the integrator against.

Cartesian states in time, scipy's DOP853, geodetic height by iteration, and harmonics in spherical
coordinates. Only constants and coefficients are shared with the product.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy.integrate import solve_ivp
from scipy.optimize import minimize_scalar
from scipy.spatial.transform import Rotation
from scipy.special import sph_legendre_p_all

from ground.physics.planet import known_field, planet_values


class Flown(NamedTuple):
    status: str
    next: np.ndarray
    duration_s: float
    altitude_km: float
    heat_rate: float
    heat_load: float
    pressure: float
    deceleration: float
    drag_mps: float
    states: object  # the state as a function of elapsed seconds


class Model:
    def __init__(self, scenario, field=None, air=None, density_scale=1.0):
        """`air` maps a height in km to the density and the temperature."""
        self.scenario, self.planet = scenario, scenario.planet
        self.mu, self.values = scenario.planet.mu_km3_s2, planet_values(scenario)
        self.air, self.density_scale = air or self.exponential, density_scale
        self.field = field = field or known_field(scenario)
        size = scenario.gravity.degree + 1
        self.n, self.m = np.indices((size, size))
        # From scipy's unit-norm harmonics with the Condon-Shortley sign to geodesy's.
        norm = (-1.0) ** self.m * np.sqrt(4 * np.pi * np.where(self.m, 2, 1))
        self.coefficients = norm * field.coefficients[:size, :size].conj() if self.field else None

    def exponential(self, height_km):
        air = self.scenario.atmosphere
        folds = (air.reference_altitude_km - height_km) / air.scale_height_km
        return air.density_kg_m3 * math.exp(min(folds, 30)), air.temperature_k

    def height_km(self, x, y, z):
        a, across = self.planet.equatorial_radius_km, math.hypot(x, y)
        e2, sine = 1 - (self.planet.polar_radius_km / a) ** 2, 0.0
        for _ in range(4):
            latitude = math.atan2(z + e2 * a * sine / math.sqrt(1 - e2 * sine**2), across)
            sine = math.sin(latitude)
        return across * math.cos(latitude) + z * sine - a * math.sqrt(1 - e2 * sine**2)

    def flow(self, state):
        """Drag in km/s2, heat rate in W/cm2 and dynamic pressure in Pa."""
        x, y, z, vx, vy, vz = state[:6]
        spin, vehicle = self.planet.spin_rad_s, self.scenario.vehicle
        wind = np.array([vx + spin * y, vy - spin * x, vz]) * 1e3
        speed = math.hypot(*wind)
        density, temperature = self.air(self.height_km(x, y, z))
        ratio = speed / math.sqrt(2 * self.scenario.atmosphere.gas_constant_j_kg_k * temperature)
        cd = vehicle.drag_coefficient
        if cd == "plate":
            cd = (2 - 0.9) * (2 + 1 / ratio**2) + 0.9 * math.sqrt(math.pi) / ratio
        pressure = self.density_scale * density * speed**2 / 2
        drag = wind * (-pressure * cd * vehicle.area_m2 / vehicle.mass_kg / speed / 1e3)
        return drag, pressure * speed * (1 + 1 / (2 * ratio**2)) / 1e4, pressure

    def j2(self, position):
        r = math.hypot(*position)
        k = 1.5 * self.scenario.gravity.j2 * self.mu * self.planet.equatorial_radius_km**2 / r**5
        polar = 5 * (position[2] / r) ** 2
        return k * position * (polar - 1, polar - 1, polar - 3)

    def harmonics(self, time_s, position):
        x, y, z = position
        r, colatitude, azimuth = (
            math.hypot(x, y, z),
            math.atan2(math.hypot(x, y), z),
            math.atan2(y, x),
        )
        at_j2000_deg, a_day_deg = self.planet.meridian_deg
        longitude = azimuth - math.radians(at_j2000_deg + a_day_deg * time_s / 86400)
        size = len(self.n)
        legendre, slope = sph_legendre_p_all(size - 1, size - 1, colatitude, diff_n=1)[..., :size]
        waves = self.coefficients * (self.field.radius_km / r) ** self.n
        waves = waves * np.exp(1j * longitude * self.m[0])
        up = -((self.n + 1) * legendre * waves.real).sum()
        south = (slope * waves.real).sum()
        east = -(self.m * legendre * waves.imag).sum() / math.sin(colatitude)
        out = up * math.sin(colatitude) + south * math.cos(colatitude)
        c, s = math.cos(azimuth), math.sin(azimuth)
        north = up * math.cos(colatitude) - south * math.sin(colatitude)
        return self.mu / r**2 * np.array([out * c - east * s, out * s + east * c, north])

    def sun_km(self, time_s):
        values, e = self.values, self.values["sun_eccentricity"]
        mean = anomaly = values["sun_anomaly_at_j2000_rad"] + values["sun_motion_rad_s"] * time_s
        for _ in range(10):
            anomaly = mean + e * math.sin(anomaly)
        major, minor = np.array(values["sun_major_axis_km"]), np.array(values["sun_minor_axis_km"])
        return major * (math.cos(anomaly) - e) + minor * math.sin(anomaly)

    def rates(self, elapsed_s, state, time_s):
        position = state[:3]
        drag, heat, _ = self.flow(state.tolist())
        push = drag - self.mu / math.hypot(*position) ** 3 * position
        push += self.harmonics(time_s + elapsed_s, position) if self.field else self.j2(position)
        if self.scenario.gravity.sun:
            sun = self.sun_km(time_s + elapsed_s)
            near = sun - position
            push += 1.32712440018e11 * (near / math.hypot(*near) ** 3 - sun / math.hypot(*sun) ** 3)
        return [*state[3:6], *push, heat, 1e3 * math.hypot(*drag)]

    def state_of(self, orbit, delta_v_mps=0.0):
        far, near, inclination, raan, aop = orbit
        turn = Rotation.from_euler("ZXZ", [raan, inclination, aop], degrees=True)
        speed = math.sqrt(self.mu * (2 / far - 2 / (far + near))) + delta_v_mps / 1e3
        return turn.apply([[-far, 0, 0], [0, -speed, 0]]).ravel()

    def orbit_of(self, state):
        position, velocity = state[:3], state[3:6]
        momentum = np.cross(position, velocity)
        apse = np.cross(velocity, momentum) / self.mu - position / np.linalg.norm(position)
        e, p = np.linalg.norm(apse), momentum @ momentum / self.mu
        normal = momentum / np.linalg.norm(momentum)
        raan = math.atan2(normal[0], -normal[1])
        node = np.array([math.cos(raan), math.sin(raan), 0])
        aop = math.atan2(np.cross(node, apse) @ normal, node @ apse)
        inclination = math.atan2(math.hypot(*normal[:2]), normal[2])
        return np.array([p / (1 - e), p / (1 + e), *np.degrees([inclination, raan, aop]) % 360])

    def fly(self, orbit, time_s=0.0, delta_v_mps=0.0):
        """Propagate from apoapsis to the next apoapsis, or until impact is certain."""
        period_s = math.tau * math.sqrt(((orbit[0] + orbit[1]) / 2) ** 3 / self.mu)

        def apoapsis(elapsed_s, state, _):
            return state[:3] @ state[3:6] if elapsed_s > 10 else -1

        def ground(_, state, __):
            """Impact. Under 100 km and 2 km/s counts too: that fall is certain, and stiff."""
            height_km = self.height_km(*state[:3])
            return min(height_km, max(height_km - 100, math.hypot(*state[3:6]) - 2))

        apoapsis.terminal, apoapsis.direction, ground.terminal = True, -1, True
        path = solve_ivp(
            self.rates,
            (0, 2 * period_s),
            [*self.state_of(orbit, delta_v_mps), 0, 0],
            method="DOP853",
            rtol=1e-12,
            atol=[1e-9] * 3 + [1e-12] * 3 + [1e-7] * 2,
            args=(time_s,),
            events=[apoapsis, ground],
            dense_output=True,
        )

        def peak(of):
            best = np.argmax([of(state) for state in path.y.T])
            span = path.t[max(best - 1, 0)], path.t[min(best + 1, len(path.t) - 1)]
            return -minimize_scalar(lambda t: -of(path.sol(t)), bounds=span).fun

        end = path.y[:, -1]
        return Flown(
            status="impact" if len(path.t_events[1]) else "ok",
            next=self.orbit_of(end),
            duration_s=path.t[-1],
            altitude_km=-peak(lambda state: -self.height_km(*state[:3])),
            heat_rate=peak(lambda state: self.flow(state)[1]),
            heat_load=end[6],
            pressure=peak(lambda state: self.flow(state)[2]),
            deceleration=peak(lambda state: 1e3 * math.hypot(*self.flow(state)[0])),
            drag_mps=end[7],
            states=path.sol,
        )
