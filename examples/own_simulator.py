"""A simulator of your own as the truth: J2, an exponential atmosphere that varies, and RK4.

    aerobrake run reference --truth examples.own_simulator:Simulator --cases 2

docs/own-simulator.md describes the protocol."""

import math
from random import Random

from ground.simulators import Controls, Start, State

STEP_RAD = 0.02  # the longest step, as a share of sqrt(r^3 / mu)
VARIABILITY = 0.01  # the sigma of ln(density), which is drawn again at each apoapsis


class Simulator:
    turns_panels = True  # with a fit to a flat plate's drag, and no lift

    def __init__(self, start: Start) -> None:
        self.planet, self.air = start.scenario.planet, start.scenario.atmosphere
        self.j2_km2 = start.gravity.j2 * start.gravity.radius_km**2
        vehicle = start.scenario.vehicle
        plate = vehicle.drag_coefficient == "plate"  # its coefficient is about 2.3
        self.drag_area_m2 = vehicle.area_m2 * (2.3 if plate else vehicle.drag_coefficient)
        self.random, self.density_scale, self.climbing = Random(start.seed), 1.0, False
        self.time_s, self.panel_share = start.time_s, start.panel_share
        self.y = [*start.position_km.tolist(), *start.velocity_km_s.tolist()]

    def advance(self, time_s: float, controls: Controls) -> State:
        while self.time_s < time_s:
            step_s = STEP_RAD * math.sqrt(math.hypot(*self.y[:3]) ** 3 / self.planet.mu_km3_s2)
            end_s = min(self.time_s + step_s, time_s)
            self.step(end_s - self.time_s, controls)
            self.time_s = end_s
            climbing = sum(r * v for r, v in zip(self.y[:3], self.y[3:], strict=True)) > 0
            if self.climbing and not climbing:
                self.density_scale = self.random.lognormvariate(0, VARIABILITY)
            self.climbing = climbing
        density, drag_mps2, _ = self.flow(self.y, controls)
        return State(self.y[:3], self.y[3:], drag_mps2, density_kg_m3=density)

    def step(self, h: float, controls: Controls) -> None:
        rates = [self.rates(self.y, controls)]
        for share in 0.5, 0.5, 1:
            ahead = [y + share * h * k for y, k in zip(self.y, rates[-1], strict=True)]
            rates.append(self.rates(ahead, controls))
        stages = zip(self.y, *rates, strict=True)
        self.y = [y + h * (a + 2 * b + 2 * c + d) / 6 for y, a, b, c, d in stages]

    def flow(self, state: list[float], controls: Controls) -> tuple[float, float, list[float]]:
        """Return the density, the drag in m/s², and the direction of the airspeed."""
        (x, y, z, vx, vy, vz), planet, air = state, self.planet, self.air
        r, bulge_km = math.hypot(x, y, z), planet.equatorial_radius_km - planet.polar_radius_km
        height_km = r - planet.equatorial_radius_km + bulge_km * (z / r) ** 2
        folds = (air.reference_altitude_km - height_km) / air.scale_height_km
        density = self.density_scale * air.density_kg_m3 * math.exp(folds)
        airspeed = vx + planet.spin_rad_s * y, vy - planet.spin_rad_s * x, vz
        speed = math.hypot(*airspeed)
        sine = abs(math.sin(math.radians(controls.panel_angle_deg)))
        shed = self.panel_share * (1 - 0.8 * sine - 0.2 * sine**3)
        drag_mps2 = 0.5e6 * density * speed**2 * self.drag_area_m2 * (1 - shed) / controls.mass_kg
        return density, drag_mps2, [v / speed for v in airspeed]

    def rates(self, state: list[float], controls: Controls) -> list[float]:
        x, y, z = state[:3]
        r2 = x * x + y * y + z * z
        central, oblate = -self.planet.mu_km3_s2 / r2**1.5, 1.5 * self.j2_km2 / r2
        across = central * (1 + oblate * (1 - 5 * z * z / r2))
        gravity = across * x, across * y, (across + 2 * central * oblate) * z
        _, drag_mps2, ahead = self.flow(state, controls)
        return state[3:] + [
            g + (thrust_n / controls.mass_kg - drag_mps2 * u) / 1e3
            for g, thrust_n, u in zip(gravity, controls.thrust_n, ahead, strict=True)
        ]
