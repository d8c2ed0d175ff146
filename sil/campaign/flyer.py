"""Fly parts of a run or a sweep. Wherever a part is flown, this is the code that flies it."""

from collections.abc import Callable, Generator, Iterable
from itertools import groupby
from pathlib import Path

import numpy as np

from sil.bench.harness import Harness
from sil.bench.unlinked import scorer
from sil.campaign.baselines import baselines
from sil.results import Part, Run, columns_of
from sil.results.columns import score_columns
from sil.results.parquet import encode
from sil.results.run import SCORES
from sil.results.sweep import Sweep

Job = Run | Sweep
Flown = tuple[Part, list[bytes]]  # a part, and its file of each table
Progress = Callable[[int], None]  # told how many more cases are done


def fly_job(
    job: Job, parts: Iterable[Part], core: int | None, progress: Progress
) -> Generator[Flown, None, None]:
    fly = fly_parts if isinstance(job, Run) else score_parts
    for point, same_point in groupby(parts, lambda part: part.point):
        yield from fly(job.points[point], same_point, core, progress)


def score_parts(
    run: Run, parts: Iterable[Part], core: int | None, progress: Progress
) -> Generator[Flown, None, None]:
    for law, same_law in groupby(parts, lambda part: part.law):
        name = run.guidance[law]
        with scorer(run.setup(name), core) as fly:
            for part in same_law:
                cases, scores = range(part.first, part.first + part.size), []
                for case in cases:
                    scores.append(fly(case))
                    progress(1)
                keys = {
                    "point": np.full(part.size, part.point),
                    "case": np.array(cases),
                    "guidance": np.full(part.size, name, object),
                }
                yield (
                    part,
                    [encode(keys | score_columns(np.array(scores)), run.stamp(SCORES, part))],
                )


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
