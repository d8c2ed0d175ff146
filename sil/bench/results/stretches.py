"""Each pass's mode, source, reason and events, run-length encoded because they seldom change."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from operator import getitem
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sil.bench.results.columns import Columns

Integers = NDArray[np.int64]
Coded = tuple[NDArray[Any], Sequence[str]]  # a code for each row, and the string for each code


class Telemetry(NamedTuple):
    mode: str
    source: str
    reason: str
    events: str  # comma-separated flags

    @property
    def flags(self) -> list[str]:
        return [flag for flag in self.events.split(",") if flag]


@dataclass(frozen=True)
class Stretches:
    """Arrays with an entry per stretch: consecutive passes of one case with equal `Telemetry`."""

    case: Integers
    first: Integers  # the stretch's first pass
    length: Integers
    kind: Integers  # an index into `kinds`
    kinds: list[Telemetry]  # the distinct telemetry values, in order of first appearance

    @classmethod
    def of(cls, passes: Columns) -> "Stretches":
        """Build from the `passes` table, or from the output of `Stretches.columns`."""
        coded = {}
        for name in Telemetry._fields:
            numbers: dict[str, int] = {}
            codes = [numbers.setdefault(word, len(numbers)) for word in passes[name].tolist()]
            coded[name] = np.array(codes, np.int64), list(numbers)
        return cls.of_codes(passes, coded)

    @classmethod
    def of_codes(cls, passes: Columns, coded: Mapping[str, Coded]) -> "Stretches":
        codes, words = zip(*(coded[name] for name in Telemetry._fields), strict=True)
        changes = passes["pass"] == 1
        changes[:1] = True
        for each in codes:
            changes[1:] |= each[1:] != each[:-1]
        starts = np.flatnonzero(changes)
        places: dict[tuple[int, ...], int] = {}
        rows = zip(*(each[starts].tolist() for each in codes), strict=True)
        kind = np.array([places.setdefault(row, len(places)) for row in rows], np.int64)
        kinds = [Telemetry(*map(getitem, words, row)) for row in places]
        lengths = passes["length"] if "length" in passes else np.diff(starts, append=len(codes[0]))
        return cls(passes["case"][starts], passes["pass"][starts], lengths, kind, kinds)

    def columns(self) -> Columns:
        words = np.array(self.kinds, object).reshape(-1, len(Telemetry._fields))[self.kind].T
        places = {"case": self.case, "pass": self.first, "length": self.length}
        return places | dict(zip(Telemetry._fields, words, strict=True))

    def where(self, test: Callable[[Telemetry], bool]) -> NDArray[np.bool_]:
        return np.array([test(kind) for kind in self.kinds], np.bool_)[self.kind]

    def passes_in(self, *modes: str) -> NDArray[np.bool_]:
        return np.repeat(self.where(lambda kind: kind.mode in modes), self.length)

    def counts(self) -> dict[Telemetry, int]:
        """Return the number of passes with each distinct telemetry value."""
        totals = np.bincount(self.kind, self.length).astype(np.int64)
        return dict(zip(self.kinds, totals.tolist(), strict=True))
