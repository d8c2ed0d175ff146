"""Faults planted in the executive, to test its responses.

What is random here is seeded by the spacecraft's own clock, so that the ground's seed stays there.
"""

from collections.abc import Callable
from random import Random

import numpy as np
from numpy.typing import NDArray

from flightsw.binding import ffi
from flightsw.ccsds import Rejection
from flightsw.loadout import models_of
from flightsw.pilot import Pilot

Scores = NDArray[np.float32]


class Reset(BaseException):
    """The processor resets. Nothing catches this but whatever stands for the processor."""


def flip_bit(pilot: Pilot) -> None:
    if not (models := models_of(pilot)):
        raise Rejection("not_ready", "no weights are loaded")
    models[0].flip_bit(Random(pilot.state.time_s).getrandbits(48))


def upset_state(pilot: Pilot) -> None:
    """One bit of the state or of the configuration, in the copy that decisions use."""
    random = Random(pilot.state.time_s)
    memory = memoryview(ffi.buffer(random.choice([pilot.state, pilot.memory.config + 0])))
    memory[random.randrange(len(memory))] ^= 1 << random.randrange(8)


def bad_scores(kind: str, time_s: float, count: int) -> list[float]:
    """What a `nan`, `dive` or `random` policy gives for the sensors of `time_s`."""
    if kind == "random":
        draw = Random(time_s).random
        return [draw() for _ in range(count)]
    return [-action if kind == "dive" else np.nan for action in range(count)]  # they ascend


def bad_policy(kind: str, pilot: Pilot) -> Callable[[Scores], None]:
    """What overwrites the policy's scores."""
    if pilot.policy is None:
        raise Rejection("not_ready", "no policy is loaded")
    sensors = pilot.sensors

    def tamper(scores: Scores) -> None:
        scores[:] = bad_scores(kind, sensors.time_s, len(scores))

    return tamper
