"""Terminal output. Control characters are escaped, since names may come from untrusted files."""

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
def running_campaign() -> Iterator[None]:
    """Send prints to stderr, keeping stdout for results. On `Stopped`, exit 1 (130 for Ctrl-C)."""
    from sil.bench.campaign import Stopped

    try:
        with redirect_stdout(sys.stderr):  # a user's guidance law may print when it is imported
            yield
    except Stopped as stop:
        complain(f"aerobrake: {stop}")
        raise typer.Exit(130 if isinstance(stop.__cause__, KeyboardInterrupt) else 1) from None
