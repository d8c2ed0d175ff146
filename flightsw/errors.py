"""`InputError`, and helpers that handle untrusted text and files safely."""

import re
from pathlib import Path

MAX_MESSAGE_CHARACTERS = 600
MAX_RECORD_BYTES = 16 << 20  # the size limit on reading a JSON file that aerobrake wrote

# Characters that a terminal would act on: C0 and C1 controls, and Unicode's line breaks and
# bidirectional overrides. Also surrogates, which stand for the non-UTF-8 bytes of a file name.
_CONTROLS = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    """Return `text` on one line, with each control character as a Python escape sequence."""
    return _CONTROLS.sub(lambda found: ascii(found[0])[1:-1], text)


def shortened(text: str, most: int) -> str:
    """Cut long text in the middle, to keep the "expected ..." that ends an error message."""
    return text if len(text) <= most else f"{text[: most * 3 // 5]} ... {text[5 - most * 2 // 5 :]}"


def read_limited(path: Path, most_bytes: int) -> bytes:
    """A file that is too large is refused before any of it is read."""
    if (size := path.stat().st_size) > most_bytes:
        raise InputError(f"{path}: {size:,} bytes; expected at most {most_bytes:,}")
    return path.read_bytes()


class InputError(ValueError):
    """Bad input. The message names what was found and what was expected; commands exit with 2."""

    def __str__(self) -> str:
        return shortened(printable(super().__str__()), MAX_MESSAGE_CHARACTERS)
