"""Read a CCSDS Orbit Parameter or Orbit Ephemeris Message (502.0-B-3), as text or XML."""

import math
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import ccsds_ndm
import numpy as np

from flightsw.errors import InputError
from ground.epoch import clock_of
from ground.orbit_files.states import States, keyword, states_of
from ground.physics.frames import Frames
from ground.physics.trajectory import Floats

MARK = r"CCSDS_[A-Z]{3}_VERS"

_FIELDS = "x", "y", "z", "x_dot", "y_dot", "z_dot"
# The standard allows a blank line before COVARIANCE_STOP, but the parser does not.
_GAP_BEFORE_STOP = re.compile(r"(?<!\n)\n(\n+)COVARIANCE_STOP")


def read(path: Path, lines: Iterable[str], frames: Frames) -> States:
    text = "\n".join(map(str.strip, "".join(lines).split("\n")))
    try:
        message = ccsds_ndm.from_str(_GAP_BEFORE_STOP.sub(r"\nCOVARIANCE_STOP\1", text))
    except (ValueError, ccsds_ndm.NdmError) as error:
        raise InputError(f"{path}: {' '.join(str(error).split())[:300]}") from None
    if isinstance(message, ccsds_ndm.Opm):
        return _opm_states(path, message.segment, frames)
    if isinstance(message, ccsds_ndm.Oem):
        return _oem_states(path, message.segments, frames)
    raise InputError(f"{path}: it is a CCSDS {type(message).__name__.upper()}; expected OPM or OEM")


class _Metadata:
    def __init__(self, path: Path, given: Any, frames: Frames) -> None:
        keyword(path, "CENTER_NAME", frames.require_centre, given.center_name)
        self._path, self._clock = path, keyword(path, "TIME_SYSTEM", clock_of, given.time_system)
        self.frame = keyword(path, "REF_FRAME", frames.number, given.ref_frame)
        self.frame_epoch_s = self.time_s(given.ref_frame_epoch)

    def time_s(self, epoch: str | None, absent: float = math.nan) -> float:
        return absent if epoch is None else keyword(self._path, "the epoch", self._clock, epoch)


def _opm_states(path: Path, segment: Any, frames: Frames) -> States:
    about, given = _Metadata(path, segment.metadata, frames), segment.data.state_vector
    time_s = about.time_s(given.epoch)
    for burn in segment.data.maneuver_parameters:
        ignition_s = about.time_s(burn.man_epoch_ignition)
        if ignition_s >= time_s:
            raise InputError(
                f"{path}: it plans a manoeuvre at {burn.man_epoch_ignition}, which would not be "
                "flown; expected none, or the state after it"
            )
        if ignition_s + burn.man_duration > time_s + 1e-3:  # epochs are rounded
            raise InputError(
                f"{path}: the manoeuvre of {burn.man_duration:g} s at {burn.man_epoch_ignition} is "
                "still under way at the EPOCH, and the rest would not be flown; expected the state "
                "after it"
            )
    vector = [getattr(given, name) for name in _FIELDS]
    return states_of(path, frames, 0, time_s, vector, about.frame, about.frame_epoch_s)


def _oem_states(path: Path, segments: list[Any], frames: Frames) -> States:
    if len(objects := {segment.metadata.object_id for segment in segments}) > 1:
        raise InputError(f"{path}: it has {len(objects)} values of OBJECT_ID; expected one")
    rows = np.concatenate([np.empty((0, 10)), *(_usable(path, each, frames) for each in segments)])
    times_s, numbers, epochs_s, usable_from_s = rows[:, 6:].T
    return states_of(path, frames, 0, times_s, rows[:, :6], numbers, epochs_s, usable_from_s)


def _usable(path: Path, segment: Any, frames: Frames) -> Floats:
    """Return the states in the segment's usable span, and the last one before it. Each row is the
    six components, the time, the frame, the frame's epoch and the start of the span."""
    about = _Metadata(path, segment.metadata, frames)
    start_s = about.time_s(segment.metadata.useable_start_time, -math.inf)
    stop_s = about.time_s(segment.metadata.useable_stop_time, math.inf)
    times_s = np.array([about.time_s(epoch) for epoch in segment.data.state_vector_epochs])
    if (np.diff(times_s) < 0).any():
        epoch = segment.data.state_vector_epochs[1 + (np.diff(times_s) < 0).argmax()]
        raise InputError(f"{path}: the state at {epoch} is out of order; expected oldest first")
    shared = np.tile([about.frame, about.frame_epoch_s, start_s], (len(times_s), 1))
    rows = np.column_stack([segment.data.state_vector_numpy[:, :6], times_s, shared])
    after_start, after_stop = np.searchsorted(times_s, [start_s, stop_s], "right")
    return rows[max(after_start - 1, 0) : after_stop]
