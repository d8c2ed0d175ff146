"""Assign CPU cores to workers. A simulation and its executive take turns, so they share a core."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from itertools import cycle, islice
from pathlib import Path

from flightsw.errors import InputError
from ground.machine import CAN_PIN
from sil.bench.results.run import locked


@contextmanager
def claimed_cores(count: int) -> Iterator[list[int | None]]:
    """Yield a core for each of `count` workers, preferring cores that no other run has claimed.

    A claim is a lock on the core's sysfs folder, so it leaves no file behind."""
    if not CAN_PIN:
        yield [None] * count
        return
    usable = sorted(os.sched_getaffinity(0))
    free: list[int] = []
    with ExitStack() as claims:
        for core in usable:
            if len(free) < count:
                with suppress(InputError, OSError):
                    claims.enter_context(locked(Path(f"/sys/devices/system/cpu/cpu{core}")))
                    free.append(core)
        taken = sorted(set(usable) - set(free), key=lambda core: (core + os.getpid()) % len(usable))
        yield list(islice(cycle(free + taken), count))
