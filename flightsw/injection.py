"""Faults that are injected into the executive, to test its responses.

Random choices are seeded by the spacecraft's clock, so they repeat without the simulator's seed."""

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
    """A simulated processor reset. Only the code that hosts the executive may catch it."""


def flip_bit(onboard: OnboardGuidance) -> None:
    if not (models := models_of(onboard)):
        raise Rejection("not_ready", "no weights are loaded")
    models[0].flip_bit(Random(onboard.state.time_s).getrandbits(48))


def upset_state(onboard: OnboardGuidance) -> None:
    """Flip one bit in the working copy of the state or of the configuration."""
    random = Random(onboard.state.time_s)
    memory = memoryview(ffi.buffer(random.choice([onboard.state, onboard.memory.config + 0])))
    memory[random.randrange(len(memory))] ^= 1 << random.randrange(8)


def bad_scores(kind: str, time_s: float, count: int) -> list[float]:
    """Return the scores of a faulty policy (`nan`, `dive` or `random`) at `time_s`."""
    if kind == "random":
        draw = Random(time_s).random
        return [draw() for _ in range(count)]
    # Actions are in ascending order of burn, so `dive` prefers the one that lowers periapsis most.
    return [-action if kind == "dive" else np.nan for action in range(count)]


def bad_policy(kind: str, onboard: OnboardGuidance) -> Callable[[Scores], None]:
    if onboard.policy is None:
        raise Rejection("not_ready", "no policy is loaded")
    sensors = onboard.sensors

    def tamper(scores: Scores) -> None:
        scores[:] = bad_scores(kind, sensors.time_s, len(scores))

    return tamper
