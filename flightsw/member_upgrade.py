"""The members of version 1's configuration and state that need more than a copy.

The numbers here are those of version 2, and stay as they are when a default changes."""

import math

import numpy as np

from flightsw.binding import lib

Members = dict[str, list[float]]  # by path; a single number is a list of one

SAFE_S, DESCENT_STEPS = 30 * 86_400.0, 6  # a scenario's defaults
WORK_FACTOR, MOST_WORK = 10 / 7, 10**9  # a decision may make 10 predictions, and made 7

# Version 1 has no specification of the hardware. Its orbit filter assumed errors of 1.5% in the
# accelerometer's gain and 0.7% in each drag. These give the same, with the filter's floor of 0.5%.
SCALE_SHARE, DRAG_SHARE = 0.014, 0.005
BURN_MPS, BIAS_MPS2, GAUGE_SHARE = 0.002, 0.0005, 0.005  # as in the scenario `odyssey`

OLD_STATES, PERIAPSIS = 6, 2  # of the orbit filter
NEW_STATE_SIGMAS = 4, 0.8  # BIAS and CLIMATE, as in `start` of orbit_filter.c
UNPROVEN_SHARE = 1 / 60  # as in estimator.c; the next pass that is measured proves more
LONG_AGO_S = -1e11


def upgraded_config(config: Members, state: Members) -> Members:
    """`state` is empty for a table, which therefore trusts the gauge as version 1 did."""
    (count_mps,), (work_cap,) = config["count_mps"], config["work_cap"]
    (propellant_kg,) = state.get("briefing.propellant_kg", [0])
    return config | {
        "limits.safe_s": [SAFE_S],
        "descent_steps": [DESCENT_STEPS],
        "work_cap": [min(math.ceil(WORK_FACTOR * work_cap), MOST_WORK)],
        "hardware.burn_mps": [BURN_MPS],
        # With more noise than this, a flat record in vacuum would be taken for a dead sensor.
        "hardware.noise_mps2": [count_mps / 4],
        "hardware.bias_mps2": [BIAS_MPS2 if count_mps else 0],
        "hardware.scale_share": [SCALE_SHARE],
        "hardware.drag_share": [DRAG_SHARE],
        "hardware.gauge_kg": [GAUGE_SHARE * propellant_kg],
    }


def upgraded_state(state: Members) -> Members:
    """Version 1 kept no schedule, so none is in force until the next decision."""
    filters = "navigator.filter.covariance", "navigator.rival.covariance"
    variance = state[filters[0]][PERIAPSIS * OLD_STATES + PERIAPSIS]
    # If the last pass measured no density, all of the error in periapsis is taken to be newer.
    measured = state["felt.peak_mps2"][0] > 0 and variance > 0
    return state | {
        **{path: _with_new_states(state[path]) for path in filters},
        "navigator.measured_sigma_km": [math.sqrt(variance) if measured else 0],
        "navigator.passes_unseen": state["navigator.passes_drowned"],
        "estimator.proven_share": [UNPROVEN_SHARE],
        "descent.time_s": [LONG_AGO_S],
        "call": [lib.AB_CALL_QUERY],
    }


def _with_new_states(covariance: list[float]) -> list[float]:
    """They start at their priors, and are not correlated with the others."""
    grown = np.diag(np.square([0] * OLD_STATES + [*NEW_STATE_SIGMAS]))
    grown[:OLD_STATES, :OLD_STATES] = np.reshape(covariance, (OLD_STATES, OLD_STATES))
    return [float(value) for value in grown.flat]
