"""Basilisk (AVS Lab, University of Colorado) as the truth: `aerobrake run --truth basilisk`.

It supplies the integrator, the gravity, the Sun, radiation pressure, drag, thrust and the
accelerometer. The modules are updated directly, with no task scheduler, so that steps can vary.
It has no free-molecular plate, so the coefficients of a turned panel are ours."""

import math

import numpy as np
from Basilisk.architecture import messaging
from Basilisk.simulation import (
    dragDynamicEffector,
    eclipse,
    exponentialAtmosphere,
    extForceTorque,
    gravityEffector,
    imuSensor,
    planetEphemeris,
    radiationPressure,
    spacecraft,
    sphericalHarmonicsGravityModel,
)

from flightsw.binding import ffi, lib
from ground.physics import body
from ground.physics.trajectory import osculating
from ground.simulators import Atmosphere, Controls, Start, State

STEP_RAD = 0.02  # a coasting step / sqrt(r^3 / mu); the error is then about 1 m an orbit
PLANETS_STEP_S = 20  # the shortest time for which the planet's orientation is held
REFLECTION = 1.3  # the coefficient of radiation pressure; our assumption
BIAS_CORRELATION = 0.99  # of the accelerometer's bias on successive passes, as in our own truth


class Basilisk:
    turns_panels = True

    def __init__(self, start: Start) -> None:
        scenario = start.scenario
        self._planet, self._device = scenario.planet, scenario.accelerometer
        self._drag_share = scenario.errors.drag_share
        self._panel_share, gas = start.panel_share, scenario.atmosphere
        self._thermal_speed_m_s = math.sqrt(2 * gas.gas_constant_j_kg_k * gas.temperature_k)
        self._epoch_s = self._now_s = self._held_until_s = start.time_s
        self._random = np.random.default_rng(start.seed)
        self._bias_mps2: float = self._random.normal(0, 1e-3 * self._device.bias_mm_s2)
        self._air: Atmosphere | None = None
        self._controls = Controls(start.mass_kg)
        self._position_m = (1e3 * start.position_km).tolist()
        self._velocity_m_s = (1e3 * start.velocity_km_s).tolist()

        self._craft = spacecraft.Spacecraft()
        hub = self._craft.hub
        hub.mHub = start.mass_kg
        hub.r_CN_NInit, hub.v_CN_NInit = self._position_m, self._velocity_m_s
        self._engine = extForceTorque.ExtForceTorque()
        self._craft.addDynamicEffector(self._engine)
        self._add_planet(start)
        self._add_drag()
        self._sunlight = self._add_sun(start) if scenario.gravity.sun else []
        self._add_accelerometer(start.seed)
        self._turn_planet(start.time_s)
        for module in (*self._sunlight, self._atmosphere, self._drag, self._craft, self._imu):
            module.SelfInit()
            module.Reset(0)
        self._state = self._craft.scStateOutMsg.addSubscriber()()  # a live view of the message
        self._step(start.time_s)

    def set_atmosphere(self, atmosphere: Atmosphere) -> None:
        self._air = atmosphere
        self._atmosphere.scaleHeight = 1e3 * atmosphere.scale_height_km
        self._drag.coreParams.projectedArea = atmosphere.drag_area_m2
        device, normal = self._device, self._random.normal
        fresh = normal(0, 1e-3 * device.bias_mm_s2 * math.sqrt(1 - BIAS_CORRELATION**2))
        self._bias_mps2 = BIAS_CORRELATION * self._bias_mps2 + fresh
        thrusters = normal(device.thruster_share, device.thruster_sigma)
        self._set_errors((1 + thrusters) * normal(1, self._drag_share))

    def advance(self, time_s: float, controls: Controls) -> State:
        if controls != self._controls:
            self._controls = controls
            self._craft.hub.mHub, self._engine.extForce_N = controls.mass_kg, controls.thrust_n
            self._craft.updateSCMassProps(self._now_s - self._epoch_s)  # else it lags by a step
            if any(controls.thrust_n):
                self._set_errors(1)
        began_s = self._now_s
        while self._now_s < time_s:
            radius_km = math.hypot(*self._position_m) / 1e3
            step_s = max(STEP_RAD * math.sqrt(radius_km**3 / self._planet.mu_km3_s2), 1)
            self._step(min(self._now_s + step_s, time_s))
        (x, y, z), (vx, vy, vz) = self._position_m, self._velocity_m_s
        (drag_x,), (drag_y,), (drag_z,) = self._drag.forceExternal_B
        return State(
            (x / 1e3, y / 1e3, z / 1e3),
            (vx / 1e3, vy / 1e3, vz / 1e3),
            math.hypot(drag_x, drag_y, drag_z) / controls.mass_kg,
            self._drag.getDensity(),
            accelerometer_mps2=self._read_accelerometer(time_s - began_s),
        )

    def _step(self, end_s: float) -> None:
        now_ns, end_ns = self._nanoseconds(self._now_s), self._nanoseconds(end_s)
        if end_s > self._held_until_s or not end_ns:
            self._held_until_s = max(end_s, self._now_s + PLANETS_STEP_S)
            self._turn_planet((self._now_s + self._held_until_s) / 2)
            for module in self._sunlight:
                module.UpdateState(now_ns)
        self._set_flow(end_s)
        self._atmosphere.UpdateState(now_ns)
        self._drag.UpdateState(now_ns)
        if self._panel_share and self._air:
            self._turn_panels(self._air)
        self._craft.UpdateState(end_ns)
        self._now_s = end_s
        self._position_m, self._velocity_m_s = self._state.r_BN_N, self._state.v_BN_N

    def _nanoseconds(self, time_s: float) -> int:
        return round(1e9 * (time_s - self._epoch_s))

    def _add_planet(self, start: Start) -> None:
        field = sphericalHarmonicsGravityModel.SphericalHarmonicsGravityModel()
        coefficients = start.gravity.coefficients.copy()
        coefficients[0, 0] = 1
        rows = [row[: degree + 1] for degree, row in enumerate(coefficients)]
        field.cBar = [row.real.tolist() for row in rows]
        field.sBar = [row.imag.tolist() for row in rows]
        field.maxDeg = start.gravity.degree
        planet = gravityEffector.GravBodyData()
        planet.planetName, planet.isCentralBody = "planet", True
        planet.mu = field.muBody = 1e9 * self._planet.mu_km3_s2
        planet.radEquator = field.radEquator = 1e3 * start.gravity.radius_km
        planet.gravityModel = field
        self._orientation = messaging.SpicePlanetStateMsgPayload()
        self._orientation.PlanetName = "custom"  # so that the shadow takes `rEqCustom`
        self._orientations = messaging.SpicePlanetStateMsg()
        self._write_orientation = self._orientations.addAuthor()
        planet.planetBodyInMsg.subscribeTo(self._orientations)
        self._craft.gravField.addGravBody(planet)
        self._bodies = [planet]  # Basilisk does not keep the Python objects alive

    def _turn_planet(self, time_s: float) -> None:
        """Hold the planet at its angle at `time_s`. Given a rate, Basilisk would extrapolate the
        rotation matrix linearly, which in a long step stretches it and weakens the central term."""
        angle = body.meridian_rad(self._planet, time_s)
        cos, sin = math.cos(angle), math.sin(angle)
        self._orientation.J20002Pfix = [[cos, sin, 0], [-sin, cos, 0], [0, 0, 1]]
        self._write_orientation(self._orientation, 0, 0)

    def _add_sun(self, start: Start) -> list[planetEphemeris.SysModel]:
        """Add the Sun's gravity and its radiation pressure, with the planet's shadow. Seen from the
        planet, the Sun follows the planet's own ellipse, which Basilisk's ephemeris propagates."""
        values = body.sun_values(self._planet, start.time_s)
        major, minor = (np.array(values[f"sun_{name}_axis_km"]) for name in ("major", "minor"))
        e, motion = values["sun_eccentricity"], values["sun_motion_rad_s"]
        perihelion = np.concatenate([(1 - e) * major, motion / (1 - e) * minor])
        (*_, tilt_deg, node_deg, argument_deg), turn = osculating(perihelion, body.SUN_MU_KM3_S2)
        mean = values["sun_anomaly_at_j2000_rad"] + motion * start.time_s
        orbit = planetEphemeris.ClassicElements()
        orbit.a, orbit.e = 1e3 * math.hypot(*major), e
        orbit.i, orbit.Omega = math.radians(tilt_deg), math.radians(node_deg)
        orbit.omega = math.radians(argument_deg) + turn
        # The equation of the centre, to e^2.
        orbit.f = (mean + 2 * e * math.sin(mean) + 1.25 * e * e * math.sin(2 * mean)) % math.tau
        ephemeris = planetEphemeris.PlanetEphemeris()
        ephemeris.setPlanetNames(planetEphemeris.StringVector(["sun"]))
        ephemeris.planetElements = planetEphemeris.classicElementVector([orbit])
        positions = ephemeris.planetOutMsgs[0]

        sun = gravityEffector.GravBodyData()
        sun.planetName, sun.mu = "sun", 1e9 * body.SUN_MU_KM3_S2
        sun.planetBodyInMsg.subscribeTo(positions)
        self._craft.gravField.addGravBody(sun)
        self._bodies.append(sun)

        shadow = eclipse.Eclipse()
        shadow.rEqCustom = 1e3 * self._planet.equatorial_radius_km
        shadow.sunInMsg.subscribeTo(positions)
        shadow.addPlanetToModel(self._orientations)
        shadow.addSpacecraftToModel(self._craft.scStateOutMsg)
        pressure = radiationPressure.RadiationPressure()
        pressure.area, pressure.coefficientReflection = start.scenario.vehicle.area_m2, REFLECTION
        pressure.sunEphmInMsg.subscribeTo(positions)
        pressure.sunEclipseInMsg.subscribeTo(shadow.eclipseOutMsgs[0])
        self._craft.addDynamicEffector(pressure)
        return [ephemeris, shadow, pressure]

    def _add_drag(self) -> None:
        self._atmosphere = exponentialAtmosphere.ExponentialAtmosphere()
        self._atmosphere.scaleHeight = 1
        self._atmosphere.envMinReach = -math.inf  # heights are from `Atmosphere.radius_km`
        self._atmosphere.addSpacecraftToModel(self._craft.scStateOutMsg)
        self._wind, self._winds = messaging.WindMsgPayload(), messaging.WindMsg()
        self._write_wind = self._winds.addAuthor()
        self._drag = dragDynamicEffector.DragDynamicEffector()
        self._drag.coreParams.dragCoeff = 1  # `Atmosphere.drag_area_m2` includes it
        self._drag.atmoDensInMsg.subscribeTo(self._atmosphere.envOutMsgs[0])
        self._drag.windVelInMsg.subscribeTo(self._winds)
        self._craft.addDynamicEffector(self._drag)

    def _set_flow(self, end_s: float) -> None:
        """Set the density and the wind for the step that ends at `end_s`."""
        air, atmosphere = self._air, self._atmosphere
        second = math.floor(self._now_s - air.start_s) if air else -1
        if not (air and 0 <= second < len(air.radius_km) and end_s - self._now_s <= 1):
            if atmosphere.baseDensity:
                atmosphere.baseDensity = atmosphere.planetRadius = 0
            return
        atmosphere.baseDensity = air.density_kg_m3[second]
        atmosphere.planetRadius = 1e3 * air.radius_km[second]
        (x, y, _), (vx, vy, vz) = self._position_m, self._velocity_m_s
        spin = self._planet.spin_rad_s
        ux, uy = vx + spin * y, vy - spin * x
        share = 1e3 * air.tailwind_km_s / math.hypot(ux, uy, vz)
        self._wind.v_air_N = [share * ux - spin * y, share * uy + spin * x, share * vz]
        self._write_wind(self._wind, 0, 0)

    def _turn_panels(self, air: Atmosphere) -> None:
        """Set the drag's area for the panels' angle, and add their lift to the thrust. The lift is
        at right angles to the flow, and away from the planet."""
        controls, density = self._controls, self._drag.getDensity()
        if not density:
            self._engine.extForce_N = controls.thrust_n
            return
        flow = np.subtract(self._velocity_m_s, self._wind.v_air_N)
        squared = flow @ flow
        ratio = math.sqrt(squared) / self._thermal_speed_m_s
        face_on = ffi.new("ab_plate *", lib.ab_plate_at(ratio, 90))
        loads = lib.ab_turned_loads(face_on, ratio, self._panel_share, controls.panel_angle_deg)
        self._drag.coreParams.projectedArea = loads.drag * air.drag_area_m2
        up = self._position_m - flow * (flow @ self._position_m / squared)
        lift_n = density * squared / 2 * loads.lift * air.drag_area_m2
        self._engine.extForce_N = (controls.thrust_n + lift_n / math.hypot(*up) * up).tolist()

    def _add_accelerometer(self, seed: int) -> None:
        device, self._imu = self._device, imuSensor.ImuSensor()
        self._imu.RNGSeed = seed
        self._imu.scStateInMsg.subscribeTo(self._craft.scStateOutMsg)
        self._imu.PMatrixAccel = 1e-3 * device.noise_mm_s2 * np.eye(3)
        self._reading = self._imu.sensorOutMsg.addSubscriber()()
        self._scale = 1 + self._random.normal(0, device.scale_share)
        self._set_errors(1)

    def _set_errors(self, gain: float) -> None:
        """Set the bias and the scale. `gain` stands for the attitude thrusters, in a pass."""
        self._imu.senTransBias = [self._bias_mps2, 0, 0]
        self._imu.accelScale = [self._scale * gain, 1, 1]

    def _read_accelerometer(self, seconds: float) -> float:
        """Point the instrument's x axis as `State` describes, and return its mean reading."""
        (x, y, _), (vx, vy, vz) = self._position_m, self._velocity_m_s
        if not any(self._controls.thrust_n):
            spin = self._planet.spin_rad_s
            vx, vy, vz = -vx - spin * y, spin * x - vy, -vz
        self._imu.setBodyToPlatformDCM(math.atan2(vy, vx), math.atan2(-vz, math.hypot(vx, vy)), 0)
        self._imu.UpdateState(self._nanoseconds(self._now_s))
        return float(self._reading.DVFramePlatform[0] / seconds) if seconds else 0.0
