"""What the flight software did about things, as far as its telemetry shows."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np

from sil.results import Columns

# A column, the word that begins to show in it, and what that means.
_RESPONSES = (
    ("events", "no_fix", "noticed the missing fix, and flew on prediction"),
    ("events", "fix_rejected", "set aside a fix that disagreed with its filter"),
    ("events", "fix_believed", "believed several fixes that agreed, against its filter"),
    ("events", "accelerometer_stuck", "noticed the stuck accelerometer, and set it aside"),
    ("events", "accelerometer_dead", "noticed the dead accelerometer, and set it aside"),
    ("events", "missed_burn", "noticed that a burn was not made"),
    ("events", "bad_burn", "noticed that a burn was not the one commanded"),
    ("events", "density_surge", "noticed a surge in density, and widened its margin"),
    (
        "events",
        "surrogate_disagrees",
        "noticed that the surrogate is far from theory, and set it aside",
    ),
    ("events", "handover", "handed over from the policy to the corridor law"),
    ("events", "memory_mended", "restored a damaged copy of its memory from the other"),
    ("events", "memory_lost", "lost both copies of its memory, and went to safe mode"),
    ("events", "model_damaged", "found its model damaged, and left it for the corridor law"),
    ("events", "work_capped", "ran out of the work that a decision may take"),
    ("reason", "bad_scores", "refused the policy's scores"),
    ("reason", "awaiting_earth", "waited for Earth"),
    ("reason", "conjunction", "left the air for solar conjunction"),
    ("source", "guard", "the guard overrode the first choice"),
    ("mode", "safe", "entered safe mode"),
    ("mode", "walk_in", "walked in to the corridor"),
)


class Event(NamedTuple):
    case: int
    pass_number: int
    kind: str
    name: str
    detail: str


def logged(events: Columns) -> list[Event]:
    columns = (events[name].tolist() for name in ("case", "pass", "kind", "name", "detail"))
    return list(map(Event, *columns))


def responses(passes: Columns, since: Mapping[int, int]) -> Iterator[Event]:
    """Each time that one began in a case of `since`, from that case's pass on."""
    if not since:
        return
    cases, numbers = passes["case"], passes["pass"]
    starts = np.flatnonzero(numbers == 1)
    firsts = [since.get(case, np.inf) for case in cases[starts].tolist()]
    counts = numbers >= np.repeat(firsts, np.diff(starts, append=len(numbers)))
    # The telemetry seldom changes from pass to pass, so only the rows where it does are read.
    changes = {
        column: np.flatnonzero((passes[column] != np.roll(passes[column], 1)) | (numbers == 1))
        for column in {column for column, *_ in _RESPONSES}
    }
    for column, word, detail in _RESPONSES:
        values = passes[column][changes[column]]
        if matches := [value for value in set(values) if word in value.split(",")]:
            lengths = np.diff(changes[column], append=len(numbers))
            shown = np.repeat(np.isin(values, matches), lengths) & counts
            continued = np.roll(shown, 1) & (numbers > 1)
            for row in np.flatnonzero(shown & ~continued):
                yield Event(int(cases[row]), int(numbers[row]), "response", word, detail)
