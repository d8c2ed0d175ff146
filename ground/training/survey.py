"""Sample passes that are typical of a scenario, to fit the surrogate and to measure its error."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from flightsw.binding import STATUSES, dtype_of, ffi, lib, names, pointer
from ground.scenario import Scenario
from ground.sim.fleet import Fleet
from ground.training.session import private_seed

OUTPUTS = names("ab_surrogate_output")
ELEMENTS = dtype_of("ab_orbit").names or ()
FLIGHTS = 64
HOTTEST = 1.5  # fit up to this × the survival limit, so that unsafe passes are predicted too
LEAST_DRAG_MPS = 1e-3  # below this drag, ln(apoapsis drop) is dominated by integration error

Records = NDArray[Any]


def column(passes: Records, name: str) -> NDArray[np.float64]:
    """Return one field of each `ab_pass`, or one element of the orbit that follows it."""
    return np.asarray((passes["next"] if name in ELEMENTS else passes)[name])


def difference(passes: Records, others: Records, name: str) -> NDArray[np.float64]:
    change = column(passes, name) - column(others, name)
    return (change + 180) % 360 - 180 if name.endswith("_deg") else change


@dataclass(frozen=True)
class Survey:
    """A sample of orbits just after their burns, with the on-board model of the planet."""

    config: Any  # an `ab_flight_config *`
    orbits: Records
    drags: Records
    times_s: NDArray[np.float64]

    def _rows(self) -> list[tuple[Any, Any, Any]]:
        planet = ffi.addressof(self.config.planet)
        drags, orbits = pointer("ab_drag", self.drags), pointer("ab_orbit", self.orbits)
        return [(planet, drags + row, orbits + row) for row in range(len(self.orbits))]

    def where(self, chosen: NDArray[Any]) -> "Survey":
        return Survey(self.config, self.orbits[chosen], self.drags[chosen], self.times_s[chosen])

    def in_vacuum(self) -> "Survey":
        drags = self.drags.copy()
        drags["density_scale"] = 0
        return Survey(self.config, self.orbits, drags, self.times_s)

    def propagate(self) -> Records:
        passes = np.zeros(len(self.orbits), dtype_of("ab_pass"))
        first = pointer("ab_pass", passes)
        for row, arguments in enumerate(self._rows()):
            lib.ab_propagate(*arguments, self.times_s[row], first + row)
        return passes

    def encode(self) -> NDArray[np.float32]:
        inputs = np.zeros((len(self.orbits), lib.AB_SURROGATE_INPUTS), np.float32)
        for row, arguments in enumerate(self._rows()):
            row_inputs = pointer("float", inputs[row])
            lib.ab_surrogate_encode(*arguments, self.times_s[row], row_inputs)
        return inputs

    def decode(self, outputs: NDArray[np.float32]) -> Records:
        passes = np.zeros(len(self.orbits), dtype_of("ab_pass"))
        first, inputs = pointer("ab_pass", passes), self.encode()
        for row, arguments in enumerate(self._rows()):
            ends = pointer("float", inputs[row]), pointer("float", outputs[row])
            lib.ab_surrogate_decode(*arguments, *ends, first + row)
        return passes


def _flown(scenario: Scenario, count: int, seed: int, flights: int) -> Survey:
    """Return the estimated states of whole randomised cases, flown by the corridor law."""
    fleet = Fleet(scenario, flights, private_seed(seed, 0), (), randomised=True, guard=True)
    flight, first_cases = fleet.members["flight"], fleet.members["number"].copy()
    states: list[tuple[Records, ...]] = []
    while len(states) * flights < count or (fleet.members["number"] == first_cases).any():
        states.append(
            (flight["orbit"].copy(), flight["prediction"]["drag"].copy(), flight["time_s"].copy())
        )
        fleet.step(None)
    return Survey(fleet.config, *map(np.concatenate, zip(*states, strict=True)))


def _scatter(survey: Survey, actions_mps: tuple[float, ...], random: np.random.Generator) -> None:
    """Perturb the states, to cover those that another law or an untrained policy would reach."""
    count, orbits = len(survey.orbits), survey.orbits
    rows = survey._rows()

    def altitudes_km() -> NDArray[np.float64]:
        return np.array(
            [lib.ab_periapsis_site(planet, orbit, 0).altitude_km for planet, _, orbit in rows]
        )

    wanted_km = altitudes_km() + random.normal(0, 1.5, count)
    wanted_km += random.uniform(0, 40, count) * (random.random(count) < 0.15)
    height_km = orbits["apoapsis_radius_km"] - orbits["periapsis_radius_km"]
    orbits["apoapsis_radius_km"] += height_km * random.uniform(-0.1, 0.1, count)
    orbits["aop_deg"] += random.normal(0, 10, count)
    orbits["periapsis_radius_km"] += wanted_km - altitudes_km()
    survey.drags["density_scale"] *= random.lognormal(0, 0.2, count)
    survey.times_s[:] += random.uniform(0, 1e5, count)  # about a day, or one turn of Mars
    for (planet, _, orbit), burn_mps in zip(rows, random.choice(actions_mps, count), strict=True):
        orbit[0] = lib.ab_burn(planet, orbit, burn_mps)


def survey_of(scenario: Scenario, count: int, seed: int, flights: int = FLIGHTS) -> Survey:
    """Sample `count` passes, then drop those that crash, are too hot or high, or have no drag."""
    random = np.random.default_rng(seed)
    flown = _flown(scenario, count, seed, flights)
    survey = flown.where(random.choice(len(flown.orbits), count, replace=False))
    _scatter(survey, scenario.flight.actions_mps, random)
    passes = survey.propagate()
    limits = scenario.limits
    usable = (
        (passes["status"] == STATUSES.index("ok"))
        & (passes["peak_heat_rate_w_cm2"] < HOTTEST * limits.heat_rate_w_cm2)
        & (passes["periapsis_altitude_km"] < limits.highest_altitude_km + 10)
        & (passes["drag_delta_v_mps"] > LEAST_DRAG_MPS)
    )
    return survey.where(usable)


def survivable_survey(scenario: Scenario, count: int, seed: int, flights: int = FLIGHTS) -> Survey:
    """Like `survey_of`, but only the passes within the survival limit."""
    survey = survey_of(scenario, count, seed, flights)
    return survey.where(
        survey.propagate()["peak_heat_rate_w_cm2"] <= scenario.limits.heat_rate_w_cm2
    )


def surrogate_errors(physics: Records, surrogate: Records) -> dict[str, dict[str, float]]:
    """Return the surrogate's RMS and largest errors in the orbit, altitude and peak heat rate."""
    errors = {
        name: difference(surrogate, physics, name) for name in (*ELEMENTS, "periapsis_altitude_km")
    }
    errors["peak_heat_rate_share"] = (
        surrogate["peak_heat_rate_w_cm2"] / physics["peak_heat_rate_w_cm2"] - 1
    )
    return {
        name: {"rms": float(np.sqrt(np.mean(error**2))), "worst": float(np.abs(error).max())}
        for name, error in errors.items()
    }
