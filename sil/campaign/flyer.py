"""Fly parts of a run. Wherever a part is flown, this is the code that flies it."""

from collections.abc import Callable, Generator, Iterable
from itertools import groupby
from pathlib import Path

from sil.bench.harness import Harness
from sil.campaign.baselines import baselines
from sil.results import Part, Run, columns_of
from sil.results.parquet import encode

Flown = tuple[Part, list[bytes]]  # a part, and its file of each table
Progress = Callable[[int], None]  # told how many more cases are done


def fly_parts(
    run: Run,
    parts: Iterable[Part],
    core: int | None,
    progress: Progress,
    flight: str | None = None,
    keys: Path | None = None,
) -> Generator[Flown, None, None]:
    """One flight process serves for as long as the law stays the same."""
    for law, same_law in groupby(parts, lambda part: part.law):
        setup = run.setup(run.guidance[law], flight, keys)
        with Harness(setup, core) as harness:
            for part in same_law:
                results = []
                for case in range(part.first, part.first + part.size):
                    results.append(harness.fly(case))
                    progress(1)
                tables = columns_of(setup, results)
                if "baselines" in run.tables:
                    tables["baselines"] = baselines(run, harness, setup, tables)
                yield part, [encode(tables[name], run.stamp(name, part)) for name in run.tables]
