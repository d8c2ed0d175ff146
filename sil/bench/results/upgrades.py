"""The columns that an earlier release did not write, made as its tables are read."""

from collections.abc import Callable, Collection

import numpy as np

from sil.bench.results.columns import Columns

Upgrade = Callable[[Columns], Columns]  # from a whole table, the columns to add or replace


def _lost(cases: Columns) -> Columns:
    """The risk of such a run left out the lifetime rule and an empty tank."""
    uncounted = np.isin(cases["outcome"], ("lifetime", "out_of_propellant"))
    return {
        "lost": uncounted | np.isin(cases["outcome"], ("overheated", "too_low")),
        "expected_losses": cases["expected_losses"] + uncounted,
    }


def _stop_reason(cases: Columns) -> Columns:
    """Such a run recorded no reason for stopping."""
    return {"stop_reason": np.full(len(cases["outcome"]), "none", object)}


# By table, and by the column whose absence calls for it. Oldest first: each sees those before it.
UPGRADES: dict[str, dict[str, Upgrade]] = {
    "cases": {"lost": _lost, "stop_reason": _stop_reason},
    "baselines": {"stop_reason": _stop_reason},
    "scores": {"stop_reason": _stop_reason},
}


def upgrades_for(table: str, stored: Collection[str]) -> list[Upgrade]:
    return [upgrade for name, upgrade in UPGRADES.get(table, {}).items() if name not in stored]
