"""Cases flown for their scores alone, which are those that the link would give, bit for bit.

scores = fly_scores(Setup(scenario, 2027, resolve("ppo", scenario), backend="native"), range(1000))
"""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from flightsw.binding import dtype_of, ffi, lib
from flightsw.checkpoint import Saved
from flightsw.executive import Executive
from flightsw.injection import Reset
from flightsw.loadout import networks_of
from ground.models.piloting import pilot_of
from ground.sim.world import World
from sil.bench.case import RESTARTING_FAULTS, Setup
from sil.bench.flight_side import FlightSide
from sil.bench.harness import Harness
from sil.bench.link import Link

Scorer = Callable[[int], np.void]  # from a case's number to its `ab_score`


def fly_scores(setup: Setup, cases: Iterable[int], threads: int = 1) -> NDArray[np.void]:
    """The `ab_score` of each case. `threads` serve only a setup that `flies_in_c`."""
    with scorer(setup) as fly, ThreadPoolExecutor(threads) as pool:
        each = pool.map if threads > 1 and flies_in_c(setup) else map
        return np.array(list(each(fly, cases)), dtype_of("ab_score"))


def flies_in_c(setup: Setup) -> bool:
    """Whether nothing is scheduled, and nothing but the C has a say in the burns."""
    guidance = setup.guidance
    needs_python = guidance.law or (guidance.policy and setup.backend != "native")
    scheduled = setup.all_faults or setup.scenario.commands
    return not (needs_python or scheduled or setup.flight or setup.target)


@contextmanager
def scorer(setup: Setup, core: int | None = None) -> Iterator[Scorer]:
    """The quickest way that is still the same flight.

    A team's law, which may crash or keep state, needs a flight process as in `run`. It shares
    `core` with this one."""
    if flies_in_c(setup):
        yield scorer_in_c(setup)
    elif setup.guidance.law or setup.flight or setup.target:
        with Harness(setup, core) as harness:
            yield lambda case: harness.fly(case).score
    else:
        yield partial(_in_this_process, setup, Harness(setup))


def scorer_in_c(setup: Setup, briefing: Any = ffi.NULL) -> Scorer:
    """Each call releases the GIL, and shares nothing that it writes.

    A `briefing` is given to every case in place of its own."""
    world = World(setup.scenario)
    pilot = pilot_of(setup.guidance, setup.scenario, setup.guard, "native")

    def fly(case: int) -> np.void:
        flown = pilot.config, networks_of(pilot), briefing
        score = lib.ab_fly_case(world.pointer, *flown, setup.seed, case)
        row: np.void = np.frombuffer(ffi.buffer(ffi.addressof(score))[:], dtype_of("ab_score"))[0]
        return row

    return fly


def _in_this_process(setup: Setup, harness: Harness, case: int) -> np.void:
    harness.flight = harness.flight or _OwnSide(setup)  # it is dropped after a failure
    return harness.fly(case).score


class _Memory:
    """A checkpoint that outlives an executive, and not this process."""

    def __init__(self) -> None:
        self._saved: Saved | None = None

    def save(self, values: dict[str, Any], files: dict[str, bytes]) -> None:
        self._saved = values | {"counts": dict(values["counts"])}, files

    def load(self) -> Saved | None:
        return self._saved


class _Call:
    """A wire whose other end is an executive in this process."""

    def __init__(self, checkpoint: _Memory | None, scrub: bool) -> None:
        self._executive = Executive(None, checkpoint, allow_faults=True, scrub=scrub)
        self._executive.resume()
        self._replies = deque[bytes]()

    def send(self, data: bytes) -> None:
        with suppress(Reset):
            self._replies.append(self._executive.answer(data))

    def receive(self) -> bytes | None:
        return self._replies.popleft() if self._replies else None

    def close(self) -> None:
        pass


class _OwnSide(FlightSide):
    def __init__(self, setup: Setup) -> None:
        self._setup, self._lossy, self.process, self.close = setup, None, None, lambda: None
        self._checkpoint = _Memory() if setup.fault_names & RESTARTING_FAULTS else None
        self.end = self._connect()
        self.link = Link(self.end, 1)
        self._prepare()

    def hang_on(self, sensors: Sequence[Any], record: bytes) -> None:
        self.restart()  # a real hang would stop this process too

    def _connect(self) -> Any:
        return _Call(self._checkpoint, "bit-flip" in self._setup.fault_names)
