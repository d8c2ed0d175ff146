"""Find a table's central body, frame and time system, in its columns or its title.

All three have defaults, so overlooking one that the file states would give a wrong orbit."""

import math
import re
from dataclasses import replace

import numpy as np

from flightsw.errors import InputError
from ground.epoch import TIME_SYSTEMS
from ground.orbit_files.states import keyword
from ground.physics.frames import Frames
from ground.tables import Column, Table, listed

# A title may state the frame as `frame: EME2000`, or as STK's reports do:
# `Satellite-Orbiter:  J2000 Position & Velocity`.
_STATED_FRAME = re.compile(
    r"\b(?:(?:ref_)?frame|coordinate.?system)\W{0,3}[:=][\s,;\"]*(\w+)"
    r"|:\s+(\w+) Position (?:& )?Velocity",
    re.IGNORECASE,
)
_STATED_CENTRE = re.compile(
    r"\b(?:cent(?:er|re)(?:.name)?|central.?body)\s*[:=][\s,;\"]*(\w+)", re.IGNORECASE
)
_OTHER_FRAMES = re.compile(
    r"\b(eclip(tic|J)\w*|fixed (frame|axes)|(body|mars|venus).?fixed|B1950|TEME|ITRF\w*)\b",
    re.IGNORECASE,
)
_TITLE = "the title"
_OTHER_TIMES = re.compile(rf"\b({'|'.join(TIME_SYSTEMS[1:])})\b")


def frame_columns(frames: Frames) -> tuple[Column, ...]:
    return (
        Column(
            "center",
            0.0,
            ("center_name", "centre", "centre_name", "central_body", "center_body", "body"),
            parse=frames.require_centre,
        ),
        Column(
            "frame",
            math.nan,
            ("ref_frame", "reference_frame", "coordinate_frame", "coordinate_system", "coord_sys"),
            parse=frames.number,
            resembles="frame|coord|^axes|^ref(erence)?(plane|sys)",
        ),
        Column("time_system", 0.0, ("time_scale",), parse=_require_utc),
    )


def with_frames(table: Table, frames: Frames, usual: str) -> Table:
    """Give each row a frame: the row's own, or else the title's, or else `usual`."""
    title = " ".join(table.title)
    if centre := _STATED_CENTRE.search(title):
        keyword(table.path, "the title's centre", frames.require_centre, centre[1])
    if other := _other_time(table):
        raise InputError(
            f"{table.path}: {other}, but the dates would be read as UTC; give them in UTC, headed "
            "epoch_utc"
        )
    if stated := _STATED_FRAME.search(title):
        name = stated[1] or stated[2]
        name = frames.fixed_name if name.lower() == "fixed" else name
        unstated = keyword(table.path, "the title's frame", frames.number, name)
        table = replace(table, found={"frame": _TITLE} | table.found)
    elif usual in frames:
        unstated = frames.number(usual)
    elif "frame" in table.found:
        unstated = 0
    else:
        raise InputError(f"{table.path}: no column frame; expected {frames.names[0]} in one")
    if "frame" not in table.found and (other := other_frame(table, frames, unstated)):
        raise InputError(
            f"{table.path}: {other}, but the orbits would be read in {frames.names[unstated]}; "
            "name their frame in a column headed frame"
        )
    numbers = np.nan_to_num(table["frame"], nan=unstated)
    return replace(table, columns=table.columns | {"frame": numbers})


def other_frame(table: Table, frames: Frames, usual: int) -> str:
    """Say where the title or an unread column mentions a frame other than `usual`, or return ""."""
    for place, text in _unread(table).items():
        named = [word for word in re.findall(r"\w+", text) if word in frames]
        others = [word for word in named if not frames.alike(frames.number(word), usual)]
        others += [found[0] for found in _OTHER_FRAMES.finditer(text)]
        if others:
            return f"{place} mentions {others[0]}"
    return ""


def _other_time(table: Table) -> str:
    """Say where the file mentions a non-UTC time system; "" if none, or if it states UTC."""
    if "utc" not in table.found.get("epoch_utc", "utc") and "time_system" not in table.found:
        for place, text in _unread(table).items():
            if found := (_OTHER_TIMES.search if place == _TITLE else _OTHER_TIMES.fullmatch)(text):
                return f"{place} mentions {found[0]}"
    return ""


def _unread(table: Table) -> dict[str, str]:
    """Return the title and each unread column as text, keyed by a description for messages."""
    return {_TITLE: " ".join(table.title)} | {
        f"the column '{listed([heading])}'": " ".join(dict.fromkeys(cells))
        for heading, cells in table.unused.items()
    }


def _require_utc(name: str) -> float:
    if name.strip().upper() not in ("UTC", "UTCG"):
        raise ValueError("expected UTC in a table; an OPM or OEM may be in another time system")
    return 0
