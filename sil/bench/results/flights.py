"""The data that the statistics need from a batch of cases, common to runs and sweeps."""

from typing import NamedTuple

import numpy as np

from sil.bench.results.columns import Columns, rows_of
from sil.bench.results.stretches import Stretches

# The report diagnoses why a case failed from these columns of its last pass.
ENDING_COLUMNS = (
    "case",
    "delta_v_mps",
    "delivered_delta_v_mps",
    "peak_heat_rate_w_cm2",
    "predicted_heat_rate_w_cm2",
    "periapsis_altitude_km",
    "apoapsis_radius_km",
    "periapsis_radius_km",
    "believed_periapsis_radius_km",
    "timing_error_s",
    "timing_sigma_s",
)


class Flights(NamedTuple):
    cases: Columns
    events: Columns
    telemetry: Stretches
    endings: Columns  # for each failed case: its last pass's row, and the epoch when the case began

    @classmethod
    def of(cls, tables: dict[str, Columns]) -> "Flights":
        cases, passes = tables["cases"], tables["passes"]
        return cls(cases, tables["events"], Stretches.of(passes), endings_of(cases, passes))


def endings_of(cases: Columns, passes: Columns) -> Columns:
    failed = (cases["outcome"] != "reached") & (cases["passes"] > 0)
    last = np.searchsorted(passes["case"], cases["case"][failed], "right") - 1
    endings = rows_of({name: passes[name] for name in ENDING_COLUMNS if name in passes}, last)
    return endings | {"start_epoch_j2000_s": cases["start_epoch_j2000_s"][failed]}
