"""Lines for the terminal may hold a stranger's names, so control characters are spelt out."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout

import typer

from flightsw.errors import printable


def say(*lines: str) -> None:
    print(*map(printable, lines), sep="\n", flush=True)


def complain(line: str) -> None:
    print(printable(line), file=sys.stderr)


@contextmanager
def flying() -> Iterator[None]:
    """Keep standard output for the results, and end with the right status if the work stops."""
    from sil.bench.campaign import Stopped

    try:
        with redirect_stdout(sys.stderr):  # a team's law may print as it is imported
            yield
    except Stopped as stop:
        complain(f"aerobrake: {stop}")
        raise typer.Exit(130 if isinstance(stop.__cause__, KeyboardInterrupt) else 1) from None
