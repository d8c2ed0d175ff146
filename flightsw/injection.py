"""Faults planted in the executive, to test its responses.

What is random here is seeded by the spacecraft's own clock, so that the ground's seed stays there.
"""

from collections.abc import Callable
from random import Random

import numpy as np
from numpy.typing import NDArray

from flightsw.binding import ffi
from flightsw.ccsds import Rejection
from flightsw.guidance import OnboardGuidance
from flightsw.uploaded_files import models_of

Scores = NDArray[np.float32]


class Reset(BaseException):
    """The processor resets. Nothing catches this but whatever stands for the processor."""


def flip_bit(onboard: OnboardGuidance) -> None:
    if not (models := models_of(onboard)):
        raise Rejection("not_ready", "no weights are loaded")
    models[0].flip_bit(Random(onboard.state.time_s).getrandbits(48))


def upset_state(onboard: OnboardGuidance) -> None:
    """One bit of the state or of the configuration, in the copy that decisions use."""
    random = Random(onboard.state.time_s)
    memory = memoryview(ffi.buffer(random.choice([onboard.state, onboard.memory.config + 0])))
    memory[random.randrange(len(memory))] ^= 1 << random.randrange(8)


def bad_scores(kind: str, time_s: float, count: int) -> list[float]:
    """What a `nan`, `dive` or `random` policy gives for the sensors of `time_s`."""
    if kind == "random":
        draw = Random(time_s).random
        return [draw() for _ in range(count)]
    return [-action if kind == "dive" else np.nan for action in range(count)]  # they ascend


def bad_policy(kind: str, onboard: OnboardGuidance) -> Callable[[Scores], None]:
    """What overwrites the policy's scores."""
    if onboard.policy is None:
        raise Rejection("not_ready", "no policy is loaded")
    sensors = onboard.sensors

    def tamper(scores: Scores) -> None:
        scores[:] = bad_scores(kind, sensors.time_s, len(scores))

    return tamper
