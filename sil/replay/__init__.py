"""Fly one case of a run again, check it against the run, and write down all that happened."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from flightsw.errors import InputError
from sil.bench.dictionary import xtce
from sil.bench.harness import Harness
from sil.replay.ephemeris import oem
from sil.replay.timeline import timeline
from sil.results import Columns, Run, columns_of


class Replay(NamedTuple):
    outcome: str
    passes: int
    differences: list[str]  # none if it matches the run, bit for bit
    files: list[Path]


def replay(run: Run, guidance: str, case: int, out: Path) -> Replay:
    stored = {table: run.read(table, guidance, case) for table in ("cases", "passes")}
    setup = run.setup(guidance)
    with Harness(setup) as harness:
        result = harness.fly(case, log=True)
    flown = columns_of(setup, [result])
    contents = {
        "timeline.txt": timeline(setup, result).encode(),
        "packets.bin": b"".join(result.packets),
        "packets.xtce.xml": xtce().encode(),
    }
    if ephemeris := oem(setup, result):
        contents["trajectory.oem"] = ephemeris.encode()
    try:
        out.mkdir(parents=True, exist_ok=True)
        for name, data in contents.items():
            (out / name).write_bytes(data)
    except OSError as error:
        raise InputError(f"{error.filename}: {error.strerror}; see --out") from None
    return Replay(
        flown["cases"]["outcome"][0],
        len(result.records),
        [line for table in stored for line in _differences(table, stored[table], flown[table])],
        [out / name for name in contents],
    )


def _differences(table: str, stored: Columns, flown: Columns) -> Iterator[str]:
    """The first row that differs in each column."""
    if len(stored["case"]) != len(flown["case"]):
        yield f"{table}: the run has {len(stored['case'])} rows, the replay {len(flown['case'])}"
        return
    for name, now in flown.items():
        if (then := stored.get(name)) is None:
            yield f"{table}: the run has no column {name}"
        elif (rows := np.flatnonzero((then != now) & ((then == then) | (now == now)))).size:
            row = rows[0]  # of those that differ and are not both NaN
            yield f"{table}, row {row + 1}: {name} was {then[row]} and is now {now[row]}"
