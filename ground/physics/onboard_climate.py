"""Reduce the grid of `atmosphere.file` to the flight software's small `ab_climate_table`.

The nodes and values minimise the squared error in ln(density), weighted by the time that periapsis
is forecast to spend near each node. The weights are a product of one for each axis, so each axis
can be fitted by itself."""

import itertools
import math
import sys
from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np

from flightsw.binding import ffi, lib
from ground.physics.climate import require_sun
from ground.physics.climatology import Floats, interpolation_matrix
from ground.physics.planet import mean_profile, middle_km, planet_values
from ground.physics.track import campaign_places
from ground.schema.scenario import Scenario

ELSEWHERE_SHARE = 0.05  # the weight that is spread evenly, for a campaign that strays
SLOWEST_PACE = 0.5  # the weights also follow a campaign at this share of the forecast heat rate
MOST_CANDIDATES = 121  # an axis with more nodes than this is resampled evenly
MOST_MODES = 8  # the principal components of the other axes by which an axis's nodes are chosen
WARNING_ERROR = 0.1  # RMS in ln(density) along the campaign; near the pass-to-pass variability


def onboard_climate(scenario: Scenario) -> dict[str, Any]:
    """Return the fields of an `ab_climate_table`, which is empty if there is no grid."""
    profile = mean_profile(scenario)
    if profile is None or profile.climatology is None:
        return {}
    require_sun(scenario.planet, profile.climatology)
    grid, planet = profile.climatology.closed(), ffi.new("ab_planet *", planet_values(scenario))
    offsets = grid.at_altitude(middle_km(scenario))
    places = np.vstack([campaign_places(scenario, planet, pace) for pace in (1, SLOWEST_PACE)])
    nodes, values = reduced(grid.nodes, offsets, places)
    errors = _at(nodes, values, places) - _at(grid.nodes, offsets, places)
    if (error := math.sqrt(np.mean(errors**2))) > WARNING_ERROR:
        _warn(
            f"{grid.path.name}: the on-board table has room for {lib.AB_CLIMATE_CELLS} cells, and "
            f"misses this grid by {error:.0%} RMS along the campaign. The flight software will "
            "meet that as variability, and fly higher"
        )
    return {
        "counts": list(values.shape),
        "nodes": np.hstack(nodes).tolist(),
        "log_density": values.ravel().tolist(),
        "densest": float(values.max()),
    }


def reduced(
    nodes: Sequence[Floats], offsets: Floats, places: Floats
) -> tuple[list[Floats], Floats]:
    """Return the nodes and values of the on-board table that best fits a grid near `places`."""
    fine = [
        x if len(x) <= MOST_CANDIDATES else np.linspace(x[0], x[-1], MOST_CANDIDATES) for x in nodes
    ]
    offsets = _along_axes([*map(interpolation_matrix, nodes, fine)], offsets)
    roots = [np.sqrt(_weights(x, visited)) for x, visited in zip(fine, places.T, strict=True)]
    options = []
    for axis, x in enumerate(fine):
        others = [np.diag(root if i != axis else np.ones(len(x))) for i, root in enumerate(roots)]
        rows = np.moveaxis(_along_axes(others, offsets), axis, 0).reshape(len(x), -1)
        modes, sizes, _ = np.linalg.svd(rows, full_matrices=False)
        options.append(_best_nodes(x, (modes * sizes)[:, :MOST_MODES], roots[axis] ** 2))
    best = min(
        (choice for choice in itertools.product(*options) if _fits([len(x) for _, x in choice])),
        key=lambda choice: sum(error for error, _ in choice),
    )
    chosen = [x for _, x in best]
    least_squares = [
        np.linalg.pinv(root[:, None] * interpolation_matrix(few, x)) * root
        for few, x, root in zip(chosen, fine, roots, strict=True)
    ]
    return chosen, _along_axes(least_squares, offsets)


def _fits(counts: list[int]) -> bool:
    return bool(sum(counts) <= lib.AB_CLIMATE_NODES and math.prod(counts) <= lib.AB_CLIMATE_CELLS)


def _weights(nodes: Floats, visited: Floats) -> Floats:
    evenly = np.linspace(nodes[0], nodes[-1], 1000)
    often, anywhere = (interpolation_matrix(nodes, x).mean(axis=0) for x in (visited, evenly))
    weights: Floats = (1 - ELSEWHERE_SHARE) * often + ELSEWHERE_SHARE * anywhere + 1e-9
    return weights


def _best_nodes(nodes: Floats, rows: Floats, weights: Floats) -> list[tuple[float, Floats]]:
    """For each number of nodes, return the least squared error and the nodes that give it.

    One node holds the mean. More are a shortest path from end to end, by dynamic programming, where
    a step costs the squared error of its chord at the nodes that it skips."""
    count = len(nodes)
    chords = np.full((count, count), np.inf)
    for i, j in itertools.combinations(range(count), 2):
        share = (nodes[i:j, None] - nodes[i]) / (nodes[j] - nodes[i])
        misses = rows[i] + share * (rows[j] - rows[i]) - rows[i:j]
        chords[i, j] = (weights[i:j] @ misses**2).sum()
    options = [((weights @ (rows - weights @ rows) ** 2).sum(), nodes[:1])]
    errors, paths = chords[0], [[0, j] for j in range(count)]
    for _ in range(min(count, lib.AB_MOST_ONBOARD_NODES) - 1):
        options.append((errors[-1], nodes[paths[-1]]))
        totals = errors[:, None] + chords
        errors, paths = totals.min(axis=0), [[*paths[i], j] for j, i in enumerate(totals.argmin(0))]
    return options


def _along_axes(matrices: Sequence[Floats], values: Floats) -> Floats:
    product: Floats = np.einsum("ai,bj,ck,ijk->abc", *matrices, values, optimize=True)
    return product


def _at(nodes: Sequence[Floats], values: Floats, places: Floats) -> Floats:
    matrices = map(interpolation_matrix, nodes, places.T)
    found: Floats = np.einsum("pi,pj,pk,ijk->p", *matrices, values, optimize=True)
    return found


@cache  # warn only once of each thing
def _warn(text: str) -> None:
    print(f"warning: {text}", file=sys.stderr)
