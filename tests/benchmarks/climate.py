"""Across Venus's terminator and through a Mars season: `climate [CASES [SEED]]`, with no link.

Each atmosphere is flown unknown on board, and again with its table on board. It exits 1 if an
unknown one costs more than twice the accepted risk, or if under 99% of its cases reach the target.
"""

import math
import sys
import tempfile
from pathlib import Path

import numpy as np

from flightsw.binding import OUTCOMES, ffi, lib
from ground.machine import core_count
from ground.models.guidance import resolve
from ground.scenario import load_scenario
from ground.sim.world import World
from sil.bench.case import Setup
from sil.bench.unlinked import fly_scores, recorder
from tests.benchmarks.scoring import SEED
from tests.ground.climate_tables import rows, write

# With these nodes, Magellan's periapsis crosses the terminator about halfway through the campaign.
CROSSINGS = {"night into day": [80, 100], "day into night": [250, 270]}
SEASONS_DEG = {"odyssey-full": (270, 325), "mro": (25, 105)}  # the Ls that each campaign spans


def venus_table(path):
    """Magellan's day side and the default night side, with the Sun taken to be on the equator."""

    def offset(altitude_km, latitude_deg, local_time_h, _):
        cosine = -math.cos(math.radians(latitude_deg)) * math.cos(math.tau * local_time_h / 24)
        night = min(max(0.5 - cosine / (2 * math.sin(math.radians(7.5))), 0), 1)
        day = math.log(8e-9 / 1e-7) + (139 - altitude_km) / 4 - (100 - altitude_km) / 7
        return day + night * math.log(0.5) * (altitude_km - 116) / 19

    axes = range(-90, 91, 10), np.arange(0, 24, 0.25).tolist(), [0]
    return write(path, rows(axes, offset, heights=[116, 160, 250]))


def mars_table(path, first_deg, last_deg, factor):
    """Odyssey's mean profile, which changes by `factor` between two values of Ls and then back."""

    def offset(*place):
        turn = np.interp(place[-1], [first_deg, last_deg], [0, math.log(factor)], period=360)
        return turn.item()

    seasons = sorted({first_deg, last_deg, (first_deg + 180) % 360})
    return write(path, rows(([0], [0], seasons), offset))


def campaigns(folder):
    """Yield a name, a scenario whose atmosphere is unknown on board, and one that knows it."""
    table = venus_table(folder / "venus.csv")
    for name, raan_deg in CROSSINGS.items():
        # A table fixes the true scale height, so the default atmosphere is flown as well.
        start = {"start.raan_deg": raan_deg}
        yield f"magellan, {name}, default", load_scenario("magellan", start), None
        known = load_scenario("magellan", start | {"atmosphere.file": table})
        unknown = load_scenario("magellan", start | {"truth.atmosphere_file": table})
        yield f"magellan, {name}, table", unknown, known
    for name, seasons in SEASONS_DEG.items():
        for factor in 3, 1 / 3:
            table = mars_table(folder / f"{name} {factor:.1f}.csv", *seasons, factor)
            level = {"atmosphere.latitude_deg": [], "atmosphere.latitude_factor": []}
            unknown = load_scenario(name, level | {"truth.atmosphere_file": table})
            yield (
                f"{name}, × {factor:.2g}",
                unknown,
                load_scenario(name, {"atmosphere.file": table}),
            )


def ends_of(setup):
    """Describe the first and last periapsis of case 0, to show what the campaign passes through."""
    world = World(setup.scenario)
    with recorder(setup) as fly:
        case = fly(0)
    first, last = (
        lib.ab_periapsis_point(
            world.pointer.planet,
            ffi.new("ab_orbit *", record["orbit"].tolist()),
            case.draws[lib.AB_DRAW_EPOCH_J2000_S] + record["time_s"],
        )
        for record in case.records[[0, -1]]
    )
    zeniths = [math.degrees(math.acos(place.cos_zenith)) for place in (first, last)]
    return "solar zenith angle {:.0f}° to {:.0f}°, ".format(*zeniths) + (
        f"Ls {first.ls_deg:.0f}° to {last.ls_deg:.0f}°"
    )


def meets_goal(label, setup, cases):
    scores = fly_scores(setup, range(cases), core_count())
    reached = np.mean(scores["outcome"] == lib.AB_OUTCOME_REACHED)
    risk, accepted = scores["expected_losses"].mean(), setup.scenario.limits.loss_chance
    counts = zip(OUTCOMES, np.bincount(scores["outcome"]).tolist(), strict=False)
    print(
        f"    {label}: {reached:.1%} reached { {name: n for name, n in counts if n} }, "
        f"{scores['lost'].sum()} lost, risk {1e3 * risk:.2f} in 1,000 ({1e3 * accepted:g} "
        f"accepted), {scores['days'].mean():.1f} days",
        flush=True,
    )
    return reached >= 0.99 and risk <= 2 * accepted


def main(cases="1000", seed=SEED):
    def setup(scenario):
        return Setup(scenario, int(seed), resolve("ppo", scenario), backend="native")

    met = []
    with tempfile.TemporaryDirectory() as folder:
        for name, unknown, known in campaigns(Path(folder)):
            print(f"{name}: {ends_of(setup(unknown))}")
            met.append(meets_goal("unknown on board", setup(unknown), int(cases)))
            if known:
                meets_goal("table on board", setup(known), int(cases))
    sys.exit(not all(met))


if __name__ == "__main__":
    main(*sys.argv[1:])
