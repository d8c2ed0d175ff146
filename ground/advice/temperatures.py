"""Check a history's panel temperatures against its drag, and say how they are used."""

import math
from collections.abc import Iterator
from statistics import median
from typing import Any

import numpy as np

from flightsw.binding import ffi, lib
from flightsw.errors import InputError
from ground.advice.history import DRAG, PANEL, REST, TIME
from ground.advice.panels import SHARE, exposures
from ground.physics.thermal import ZERO_C_K, panel_values
from ground.scenario import Scenario
from ground.sim.onboard import estimator_values
from ground.tables import Table

PANEL_SLACK_K = 40  # our assumption of the largest error of a one-node thermal model
MOST_REST_ERROR_K = 100  # the flight software ignores a resting reading this far from its model
LEAST_RISE_K = 20  # a smaller rise, both read and modelled, says little about its heating
# The largest factor between the heating that the temperatures show and that which the drag shows.
# Our assumption: no drag coefficient is wrong by more.
MOST_HEATING_RATIO = 2
UNEXPECTED_SIGMAS = 3


def temperature_notes(
    history: Table, scenario: Scenario, planet: Any, measured: dict[int, Any]
) -> Iterator[str]:
    """`measured` has, for each row with a good drag, its `ab_pass` at the scenario's density."""
    used = bool(scenario.thermocouple.noise_k)
    if np.isnan([history[PANEL.name], history[REST.name]]).all():
        if used:
            yield f"{history.path} gives no {PANEL.name}, so heating is inferred from drag alone."
        return
    panel = ffi.new("ab_panel *", panel_values(scenario))
    rests_k = np.array([lib.ab_panel_rest_k(panel, planet, time) for time in history[TIME.name]])
    if used:
        read_k = history[REST.name] + ZERO_C_K
        near = f"expected within {MOST_REST_ERROR_K} K of panel.rest_temperature_k; is it in °C?"
        history.require(REST.name, ~(abs(read_k - rests_k) >= MOST_REST_ERROR_K), near)
        rests_k = np.where(np.isnan(read_k), rests_k, read_k)
    excess_k, ratios, heating = [], [], ffi.new("ab_heating *")
    per_drag = exposures(history) / history.columns.get(SHARE.name, 1)  # 1 for fixed panels
    for row, mean_pass in measured.items():
        if not per_drag[row] > 0:
            continue
        lib.ab_bell_heating(mean_pass, rests_k[row], heating)
        scale = history[DRAG.name][row] / mean_pass.drag_delta_v_mps * per_drag[row]
        read_c, model_c = history[PANEL.name][row], lib.ab_panel_peak_c(panel, heating, scale)
        if math.isfinite(read_c) and max(read_c, model_c) + ZERO_C_K > rests_k[row] + LEAST_RISE_K:
            excess_k.append(read_c - model_c)
            ratios.append(1 / (scale * lib.ab_panel_load(panel, heating, read_c)))
    if not used:
        yield from _only_checked(history, excess_k)
    elif ratios:
        yield from _used(history, scenario, median(ratios))


def _only_checked(history: Table, excess_k: list[float]) -> Iterator[str]:
    """With no declared sensor, a cool reading must not let the advice fly deeper."""
    remedy = "fit [panel] to the vehicle and set thermocouple.noise_k"
    if excess_k:
        usual_k = median(excess_k)
        found = (
            f"{history.path}: {PANEL.name} is typically {abs(usual_k):.0f} K "
            f"{'above' if usual_k > 0 else 'below'} what the scenario's [panel] gives for this drag"
        )
        if usual_k > PANEL_SLACK_K:
            raise InputError(
                f"{found}, so the predicted heating would be too low; is it in °C? If so, {remedy}"
            )
        yield f"{found}."
    yield (
        "The scenario has no [thermocouple], so the temperatures do not change the advice, and "
        f"heating is inferred from drag alone. To use them, {remedy}."
    )


def _used(history: Table, scenario: Scenario, ratio: float) -> Iterator[str]:
    found = f"{history.path}: {PANEL.name} shows {ratio:.2f} times the heating that the drag does"
    if abs(math.log(ratio)) > math.log(MOST_HEATING_RATIO):
        raise InputError(f"{found}; is it in °C? If so, fit [panel] and [vehicle] to the vehicle")
    sigma = estimator_values(scenario)["heating_share"]
    if abs(math.log(ratio)) > UNEXPECTED_SIGMAS * sigma:
        yield (
            f"{found}, which is more than the flight software expects (estimator.heating_share = "
            f"{sigma:.2g}), so it may follow them only in part. Check [panel] and [vehicle]."
        )
    if np.isnan(history[REST.name]).all():
        yield (
            f"{history.path} gives no {REST.name}, so each pass is taken to begin at the "
            "scenario's. Any error in that, or bias of the sensor, then counts as heating."
        )
