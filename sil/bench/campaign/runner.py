"""Fly parts (batches of cases) of a run or a sweep in this process, and encode their tables."""

from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import contextmanager
from itertools import groupby
from pathlib import Path

from sil.bench.campaign.baselines import baselines
from sil.bench.harness import Harness, Setup
from sil.bench.results import Columns, Part, Run, columns_of
from sil.bench.results.columns import joined
from sil.bench.results.parquet import encode
from sil.bench.results.run import SWEEP_TABLES
from sil.bench.results.sweep import Sweep, sweep_tables
from sil.bench.unlinked import Recorder, recorder

Job = Run | Sweep
Flown = tuple[Part, list[bytes]]  # a part, and its Parquet bytes for each table
Progress = Callable[[int], None]  # called with the number of newly finished cases


def fly_job(
    job: Job, parts: Iterable[Part], core: int | None, progress: Progress
) -> Generator[Flown, None, None]:
    fly = fly_parts if isinstance(job, Run) else score_parts
    for point, same_point in groupby(parts, lambda part: part.point):
        yield from fly(job.points[point], same_point, core, progress)


def score_parts(
    run: Run, parts: Iterable[Part], core: int | None, progress: Progress
) -> Generator[Flown, None, None]:
    """Fly a sweep's parts, keeping only the per-pass data that its statistics need."""
    for law, same_law in groupby(parts, lambda part: part.law):
        setup = run.setup(run.guidance[law])
        with recorder(setup, core) as fly:
            for part in same_law:
                cases, size = range(part.first, part.first + part.size), run.record.part_cases
                blocks = [  # summarise a few cases at a time, so few per-pass rows are in memory
                    sweep_tables(part, _flown(setup, fly, cases[at : at + size], progress))
                    for at in range(0, part.size, size)
                ]
                tables = (joined([block[name] for block in blocks]) for name in SWEEP_TABLES)
                stamps = (run.stamp(name, part) for name in SWEEP_TABLES)
                yield part, list(map(encode, tables, stamps))


def _flown(setup: Setup, fly: Recorder, cases: range, progress: Progress) -> dict[str, Columns]:
    results = []
    for case in cases:
        results.append(fly(case))
        progress(1)
    return columns_of(setup, results)


def fly_parts(
    run: Run,
    parts: Iterable[Part],
    core: int | None,
    progress: Progress,
    flight: str | None = None,
    keys: Path | None = None,
) -> Generator[Flown, None, None]:
    """Fly a run's parts. Consecutive parts of one law share an executive."""
    for law, same_law in groupby(parts, lambda part: part.law):
        setup = run.setup(run.guidance[law], flight, keys)
        with (recorder if run.record.in_process else _over_the_link)(setup, core) as fly:
            for part in same_law:
                cases = range(part.first, part.first + part.size)
                tables = _flown(setup, fly, cases, progress)
                if "baselines" in run.tables:
                    tables["baselines"] = baselines(run, fly, setup, tables)
                yield part, [encode(tables[name], run.stamp(name, part)) for name in run.tables]


@contextmanager
def _over_the_link(setup: Setup, core: int | None) -> Iterator[Recorder]:
    with Harness(setup, core) as harness:
        yield harness.fly
