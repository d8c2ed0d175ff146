"""Lines for the terminal may hold a stranger's names, so control characters are spelt out."""

import sys

from flightsw.errors import printable


def say(*lines: str) -> None:
    print(*map(printable, lines), sep="\n", flush=True)


def complain(line: str) -> None:
    print(printable(line), file=sys.stderr)
