"""A sweep's cases, flown the quickest way that gives the same passes and events as the link."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

import numpy as np

from flightsw.binding import dtype_of, ffi, lib, pointer
from flightsw.loadout import networks_of
from ground.models.piloting import pilot_of
from ground.sim.world import World
from sil.bench.case import RESTARTING_FAULTS, CaseResult, Setup
from sil.bench.harness import Harness
from sil.bench.unlinked import _OwnSide, flies_in_c

Recorder = Callable[[int], CaseResult]  # from a case's number


@contextmanager
def recorder(setup: Setup, core: int | None) -> Iterator[Recorder]:
    """A team's law, which may crash or keep state, and the faults that kill the executive, need a
    flight process as in `run`. It shares `core` with this one."""
    if flies_in_c(setup):
        yield _in_c(setup)
    elif setup.guidance.law or setup.fault_names & RESTARTING_FAULTS:
        with Harness(setup, core) as harness:
            yield harness.fly
    else:
        yield _in_this_process(setup)


def _in_this_process(setup: Setup) -> Recorder:
    harness = Harness(setup)

    def fly(case: int) -> CaseResult:
        harness.flight = harness.flight or _OwnSide(setup)  # it is dropped after a failure
        return harness.fly(case)

    return fly


def _in_c(setup: Setup) -> Recorder:
    """The loop of `ab_fly_case`, but that it keeps each pass's record."""
    world = World(setup.scenario)
    pilot = pilot_of(setup.guidance, setup.scenario, setup.guard, "native")
    state, decision = ffi.new("ab_flight_state *"), ffi.new("ab_decision *")
    records = np.zeros(world.max_passes + 1, dtype_of("ab_record"))
    rows, networks = pointer("ab_record", records), networks_of(pilot)

    def fly(case: int) -> CaseResult:
        truth = world.start(setup.seed, case)
        sensors, score, passes = ffi.addressof(truth, "sensors"), truth.score, 0
        decide = partial(lib.ab_model_decide, pilot.config, state, networks, sensors, decision)
        step = partial(lib.ab_world_step, world.pointer, truth, decision)
        lib.ab_flight_start(pilot.config, ffi.addressof(truth, "briefing"), state)
        while score.outcome == lib.AB_OUTCOME_FLYING:
            decide()
            passes += step(rows + passes)
        row = np.frombuffer(ffi.buffer(ffi.addressof(score))[:], dtype_of("ab_score"))[0]
        draws, untimed = np.array(list(truth.draws)), np.zeros(passes, np.float32)
        return CaseResult(case, row, draws, records[:passes].copy(), untimed, untimed, (), ())

    return fly
