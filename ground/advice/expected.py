"""Predict each pass's drag in two ways: from the atmosphere model, and from the period's change."""

from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

import numpy as np

from flightsw.binding import lib
from ground.advice.history import DRAG, MADE, TIME
from ground.advice.track import Track
from ground.physics.trajectory import Floats
from ground.scenario import Scenario
from ground.tables import Table


@dataclass(frozen=True)
class Expected:
    """The predictions, with one value for each pass. A value is NaN if it cannot be computed."""

    passes: list[Any]  # each pass's `ab_pass`, at the scenario's density
    drag_mps: Floats  # the drag ΔV that the atmosphere model predicts
    peak_mps2: Floats
    timed_drag_mps: Floats  # the drag ΔV implied by the change in the orbital period
    burn_km: Floats  # how far the burn before the pass raised periapsis


def expected_of(history: Table, scenario: Scenario, planet: Any, states: Table) -> Expected:
    count, mu = len(history.lines), scenario.planet.mu_km3_s2
    steady = {DRAG.name: _running_median(history[DRAG.name])}
    track = Track(scenario, planet, states, replace(history, columns=history.columns | steady))
    orbits, passes = zip(*islice(track.mean_passes(), count), strict=True)
    drag_mps, peak_mps2 = np.transpose(
        [
            [each.drag_delta_v_mps, each.peak_deceleration_mps2]
            if each.status == lib.AB_STATUS_OK
            else [np.nan, np.nan]
            for each in passes
        ]
    )
    far_km, near_km = np.array(orbits)[:, :2].T
    axis_km = (far_km + near_km) / 2
    slow_km_s = np.sqrt(mu * near_km / (axis_km * far_km))  # at apoapsis, by vis-viva
    # ΔP = 3 P a v Δv / μ, for period P and speed v. A burn at apoapsis acts on half an orbit, so
    # it changes the time from the previous periapsis to the next by ΔP / 2.
    per_speed = 3e-3 * 2 * np.pi * np.sqrt(axis_km**3 / mu) * axis_km / mu
    burn_s = per_speed * slow_km_s * history[MADE.name]
    periods_s = np.concatenate(
        [[np.nan], np.diff(history[TIME.name]), [track.period_after_s(count - 1)]]
    )
    shortened_s = (burn_s + np.append(burn_s[1:], 0)) / 2 - np.diff(periods_s)
    timed_mps = shortened_s / (per_speed * slow_km_s * far_km / near_km)
    burn_km = 4e-3 * axis_km**2 * slow_km_s / mu * history[MADE.name]
    return Expected([*passes], drag_mps, peak_mps2, timed_mps, burn_km)


def _running_median(values: Floats) -> Floats:
    """Return a 5-point running median, so that one bad drag does not skew the rebuilt orbits."""
    return np.median(np.lib.stride_tricks.sliding_window_view(np.pad(values, 2, "reflect"), 5), 1)
