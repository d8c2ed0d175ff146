"""The one error that is the user's to mend, and text that is safe to show."""

import re

# What a terminal acts on: the C0 and C1 controls, and Unicode's line breaks and bidirectional
# overrides. A surrogate stands for a byte of a file's name that is not UTF-8.
_CONTROLS = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    """On one line, with each control character spelt out as Python does."""
    return _CONTROLS.sub(lambda found: ascii(found[0])[1:-1], text)


class InputError(ValueError):
    """Bad input. The message names what was found and what was expected; commands exit with 2."""

    def __str__(self) -> str:
        return printable(super().__str__())
