"""Show progress on standard error: a bar on a terminal, or otherwise a periodic line."""

import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from flightsw.errors import printable
from sil.bench.campaign.runner import Progress

LINE_EVERY_S = 10


def warn(warnings: Iterable[str]) -> None:
    for warning in warnings:
        print(f"warning: {printable(warning)}", file=sys.stderr)


@contextmanager
def showing_progress(title: str, total: int) -> Iterator[Progress]:
    title = printable(title)
    if not sys.stderr.isatty():
        yield _lines(title, total)
        return
    from rich import progress as rich
    from rich.console import Console

    with rich.Progress(
        rich.TextColumn("{task.description}", markup=False),
        rich.BarColumn(),
        rich.MofNCompleteColumn(),
        rich.TimeElapsedColumn(),
        rich.TimeRemainingColumn(),
        console=Console(stderr=True),
        refresh_per_second=4,
        transient=True,
    ) as bar:
        task = bar.add_task(title, total=total)
        yield lambda cases: bar.advance(task, cases)


def _lines(title: str, total: int) -> Progress:
    done, last_line = 0, time.monotonic()

    def advance(cases: int) -> None:
        nonlocal done, last_line
        done += cases
        if time.monotonic() - last_line >= LINE_EVERY_S:
            last_line = time.monotonic()
            print(f"{title}: {done:,} of {total:,} cases", file=sys.stderr)

    return advance
