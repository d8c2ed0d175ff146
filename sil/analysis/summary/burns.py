"""What was spent before each pass. Each series adds up to its case's own total in `cases`."""

import numpy as np

from ground.physics.rocket import STANDARD_GRAVITY_MPS2
from ground.physics.trajectory import Floats
from ground.scenario import Scenario
from sil.bench.results import Columns
from sil.bench.results.stretches import Stretches

BURN_COLUMNS = ("delta_v_mps", "delivered_delta_v_mps", "alarm_delta_v_mps")


def alarm_mps(passes: Columns) -> Floats:
    """Delivered before each pass by burns that raised the alarm, and were then made again."""
    return passes.get("alarm_delta_v_mps", np.zeros(len(passes["pass"])))


def trim_mps(cases: Columns, passes: Columns, telemetry: Stretches) -> Floats:
    """The trim ΔV commanded before each pass, counted as `cases` counts it.

    A burn that raised the alarm is stored only as it was delivered. So the rest of the case's
    total is shared among those burns by their size, or with none falls to its last pass."""
    counted = (passes["delivered_delta_v_mps"] != 0) & ~telemetry.passes_in("exit")
    plain, weights = np.abs(passes["delta_v_mps"]) * counted, np.abs(alarm_mps(passes))
    row = np.searchsorted(cases["case"], passes["case"])

    def total(values: Floats) -> Floats:
        return np.asarray(np.bincount(row, values)[row], np.float64)

    weights += (total(weights) == 0) & (passes["pass"] == cases["passes"][row])
    rest = cases["delta_v_mps"][row] - total(plain)
    return np.asarray(plain + rest * weights / total(weights))


def propellant_kg(scenario: Scenario, case: Columns, passes: Columns) -> Floats:
    """Used by one case before each of its passes, and then by its end, with the exit burn."""
    so_far_mps = np.cumsum(np.abs(passes["delivered_delta_v_mps"]) + np.abs(alarm_mps(passes)))
    mass_kg = case["start_mass_kg"] * case["start_mass_scale"]
    exhaust_mps = scenario.vehicle.isp_s * STANDARD_GRAVITY_MPS2
    return np.append(-mass_kg * np.expm1(-so_far_mps / exhaust_mps), case["propellant_kg"])
