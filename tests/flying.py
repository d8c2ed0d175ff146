"""Helpers for flying a case over the link."""

import numpy as np
import psutil

from ground.models.guidance import resolve
from ground.scenario import load_scenario
from sil.bench.harness import Harness, Setup

SEED = 2027


def setup_of(scenario="odyssey", *settings, guidance="ppo", **options):
    scenario = load_scenario(scenario, settings)
    return Setup(scenario, SEED, resolve(guidance, scenario), **options)


def steered(*settings, passes=8, **options):
    """A steered campaign of about ten passes. `passes` is not on board, so builds are shared."""
    short = "target.apoapsis_radius_km=9700", f"limits.max_passes={passes}"
    return setup_of("odyssey-steered", *short, *settings, **{"backend": "native"} | options)


def fly(setup, cases=(0,), log=False):
    with Harness(setup) as harness:
        return [harness.fly(case, log) for case in cases]


def same_flight(one, other):
    return one.score == other.score and np.array_equal(one.records, other.records)


def events_of(result, kind):
    return [(event.pass_number, event.name) for event in result.events if event.kind == kind]


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True
