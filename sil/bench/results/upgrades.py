"""When a table from an earlier release is read, add the columns that it lacks."""

from collections.abc import Callable, Collection

import numpy as np

from sil.bench.results.columns import Columns

Upgrade = Callable[[Columns], Columns]  # takes a table, and returns the columns to add or replace


def _lost(cases: Columns) -> Columns:
    """Add `lost`, and count `lifetime` and `out_of_propellant` as losses, as old runs did not."""
    uncounted = np.isin(cases["outcome"], ("lifetime", "out_of_propellant"))
    return {
        "lost": uncounted | np.isin(cases["outcome"], ("overheated", "too_low")),
        "expected_losses": cases["expected_losses"] + uncounted,
    }


def _stop_reason(cases: Columns) -> Columns:
    return {"stop_reason": np.full(len(cases["outcome"]), "none", object)}


# Keyed by table, then by the missing column that triggers the upgrade. Applied oldest first.
UPGRADES: dict[str, dict[str, Upgrade]] = {
    "cases": {"lost": _lost, "stop_reason": _stop_reason},
    "baselines": {"stop_reason": _stop_reason},
    "scores": {"stop_reason": _stop_reason},
}


def upgrades_for(table: str, stored: Collection[str]) -> list[Upgrade]:
    return [upgrade for name, upgrade in UPGRADES.get(table, {}).items() if name not in stored]
