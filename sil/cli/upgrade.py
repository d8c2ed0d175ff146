"""`aerobrake upgrade`."""

from pathlib import Path
from typing import Annotated

import typer

from flightsw.errors import InputError, read_limited
from sil.cli.output import say

_ASSUMED = (
    "Version 1 has no specification of the engine, the accelerometer or the gauge, so one is "
    "assumed. A safe orbit must last 30 days, and the work cap is 10/7 of what it was. "
    "For your own values, load a configuration table from a new `aerobrake export`."
)
_UNSCHEDULED = "No schedule is in force: call `aerobrake_decide` next at the wake-up that was due."
_EXACT_GAUGE = "The table takes the gauge to be exact, so a noisy one raises false leak alarms."


def upgrade(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A table or a checkpoint.")],
    out: Annotated[Path, typer.Option(metavar="NEW", help="A new file.")],
) -> None:
    """Convert an earlier release's on-board table or checkpoint for this release's flight C."""
    from flightsw.binding import lib
    from flightsw.upgrade import KINDS, upgrade_image, version_of
    from ground.tables import MAX_BYTES

    image = read_limited(file, MAX_BYTES)
    try:
        (kind, version), upgraded = version_of(image), upgrade_image(image)
    except InputError as error:
        raise InputError(f"{file}: {error}") from None
    try:
        with out.open("xb") as new:
            new.write(upgraded)
    except FileExistsError:
        raise InputError(f"--out {out}: it exists; expected a new file") from None
    if upgraded == image:
        say(f"Wrote {out}, a copy: the {KINDS[kind]} is of version {version} already.")
        return
    say(f"Wrote {out}: the {KINDS[kind]} of version {version}, in version {lib.AB_IMAGE_VERSION}.")
    say(_ASSUMED, _UNSCHEDULED if kind == lib.AB_IMAGE_CHECKPOINT else _EXACT_GAUGE)
