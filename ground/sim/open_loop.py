"""Open-loop verification: burns chosen on the surrogate are replayed in the integrator."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from flightsw.binding import dtype_of, ffi, lib, pointer
from flightsw.model import Model
from ground.physics.planet import true_planet
from ground.scenario import Scenario
from ground.sim.fleet import Fleet

Records = NDArray[np.void]


class Replay(NamedTuple):
    """One campaign on the surrogate and in the integrator, with a row for each pass."""

    records: Records  # the `ab_record`s of the flight on the surrogate
    physics: Records  # the integrator's `ab_pass` for the same burns

    @property
    def final_gap_km(self) -> float:
        ends = self.records["pass"][-1]["next"], self.physics[-1]["next"]
        return float(ends[0]["apoapsis_radius_km"] - ends[1]["apoapsis_radius_km"])


def replay_open_loop(
    scenario: Scenario, surrogate: Model, policy: Model | None, cases: int, seed: int
) -> list[Replay]:
    """Fly `cases` cases, then replay them. `policy` flies unguarded; None is the corridor law."""
    features = policy.metadata.features if policy else ()
    fleet = Fleet(scenario, cases, seed, features, guard=not policy, surrogate=surrogate.network)
    epochs_s = fleet.members["truth"]["time_s"].copy()
    steps = []

    def record_step(inputs: NDArray[np.float32]) -> Any:
        steps.append(fleet.members["record"].copy())
        return policy.evaluate(inputs) if policy else None

    passes = fleet.finish(record_step)["passes"]
    flown = np.stack([*steps[1:], fleet.members["record"]], axis=1, dtype=dtype_of("ab_record"))
    planet = true_planet(scenario)
    return [
        Replay(records[:count], _propagate(planet.pointer, records[:count], epoch_s))
        for records, count, epoch_s in zip(flown, passes, epochs_s, strict=True)
        if count > 0
    ]


def _propagate(planet: object, records: Records, time_s: float) -> Records:
    passes = np.zeros(len(records), dtype_of("ab_pass"))
    results, rows = pointer("ab_pass", passes), pointer("ab_record", records)
    orbit = rows[0].orbit
    for number, record in enumerate(rows):
        burnt = lib.ab_burn(planet, ffi.addressof(orbit), record.delivered_delta_v_mps)
        lib.ab_propagate(
            planet, ffi.addressof(record.drag), ffi.addressof(burnt), time_s, results + number
        )
        orbit, time_s = results[number].next, time_s + results[number].duration_s
    return passes
