"""The states in a CCSDS Orbit Parameter or Orbit Ephemeris Message, in key-value text or XML."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import ccsds_ndm
import numpy as np

from flightsw.errors import InputError
from ground.physics.frames import Frames, seconds_of
from ground.physics.trajectory import Floats

LEVEL_RAD = 1e-5  # a flight path this near the horizontal is neither climbing nor falling

_FIELDS = "x", "y", "z", "x_dot", "y_dot", "z_dot"
Read = TypeVar("Read")


class State(NamedTuple):
    label: str  # by which an error can name it
    time_s: float
    frame: int
    vector: Floats  # in km and km/s


def read_message(path: Path, text: str, frames: Frames) -> list[State]:
    """An OPM's state. Of an OEM: the last state before each apoapsis, and its end."""
    try:
        message = ccsds_ndm.from_str(text)
    except (ValueError, ccsds_ndm.NdmError) as error:
        raise InputError(f"{path}: {' '.join(str(error).split())[:300]}") from None
    if isinstance(message, ccsds_ndm.Opm):
        return [_of_opm(path, message.segment, frames)]
    if isinstance(message, ccsds_ndm.Oem):
        return list(_of_oem(path, message.segments, frames))
    raise InputError(f"{path}: it is a CCSDS {type(message).__name__.upper()}; expected OPM or OEM")


def _read(path: Path, key: str, read: Callable[[str], Read], text: str) -> Read:
    try:
        return read(text)
    except ValueError as error:
        raise InputError(f"{path}: {key} = {text[:40]}: {error}") from None


def _time_s(path: Path, metadata: Any, epoch: str) -> float:
    _read(path, "TIME_SYSTEM", lambda name: seconds_of("2000-01-01", name), metadata.time_system)
    return _read(path, "the epoch", lambda text: seconds_of(text, metadata.time_system), epoch)


def _frame(path: Path, metadata: Any, frames: Frames) -> int:
    _read(path, "CENTER_NAME", frames.require_centre, metadata.center_name)
    return _read(path, "REF_FRAME", frames.number, metadata.ref_frame)


def _of_opm(path: Path, segment: Any, frames: Frames) -> State:
    frame, given = _frame(path, segment.metadata, frames), segment.data.state_vector
    time_s = _time_s(path, segment.metadata, given.epoch)
    for epoch in (burn.man_epoch_ignition for burn in segment.data.maneuver_parameters):
        if _time_s(path, segment.metadata, epoch) >= time_s:
            raise InputError(
                f"{path}: it plans a manoeuvre at {epoch}, which would not be flown; expected "
                "none, or the state after it"
            )
    vector = np.array([getattr(given, name) for name in _FIELDS])
    return State(f"the state at {given.epoch}", time_s, frame, vector)


def _of_oem(path: Path, segments: list[Any], frames: Frames) -> Iterator[State]:
    """A burn ends one segment and starts the next, so an apoapsis is taken before its burn."""
    rows, blocks = [], []
    for segment in segments:
        metadata, epochs = segment.metadata, segment.data.state_vector_epochs
        frame, usable = _frame(path, metadata, frames), _usable(path, metadata, epochs)
        rows += [(epochs[row], metadata, frame) for row in usable]
        blocks.append(segment.data.state_vector_numpy[usable, :6])
    if not rows:
        raise InputError(f"{path}: no usable state; expected at least one")
    vectors = np.concatenate(blocks)
    positions, velocities = vectors[:, :3], vectors[:, 3:]
    rising = (positions * velocities).sum(axis=1)
    level = LEVEL_RAD * np.linalg.norm(positions, axis=1) * np.linalg.norm(velocities, axis=1)
    climbing, flat = rising > level, abs(rising) <= level
    chosen = np.append(climbing[:-1] & ~climbing[1:], not (flat[-1] and climbing[-2:].any()))
    chosen[0] |= flat[0] and not climbing[:2].any()  # it begins at an apoapsis
    for row in np.flatnonzero(chosen):
        epoch, metadata, frame = rows[row]
        yield State(f"the state at {epoch}", _time_s(path, metadata, epoch), frame, vectors[row])


def _usable(path: Path, metadata: Any, epochs: list[str]) -> list[int]:
    """The states outside a segment's usable span only pad its interpolation."""
    rows = list(range(len(epochs)))
    for sign, bound in (1, metadata.useable_start_time), (-1, metadata.useable_stop_time):
        if bound is not None:
            end_s = _time_s(path, metadata, bound)
            rows = [n for n in rows if sign * (_time_s(path, metadata, epochs[n]) - end_s) >= 0]
    return rows
