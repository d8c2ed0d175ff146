"""An output folder that is written whole or not at all."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from flightsw.errors import InputError


def require_empty(out: Path) -> None:
    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise InputError(f"--out {out}: not empty; expected a new folder")


@contextmanager
def staged(out: Path) -> Iterator[Path]:
    """Yield a scratch folder, and copy it to `out` if the block succeeds."""
    require_empty(out)
    with tempfile.TemporaryDirectory(prefix="aerobrake-") as scratch:
        folder = Path(scratch) / "out"  # unlike its parent, this has the user's usual permissions
        folder.mkdir()
        yield folder
        try:
            shutil.copytree(folder, out, dirs_exist_ok=True)
        except OSError as error:
            reason = error.strerror or "not every file could be written"
            raise InputError(f"--out {out}: {reason}") from error
