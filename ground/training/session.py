"""A training's folder: its settings, its log and its checkpoint."""

import json
import time
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from flightsw.errors import InputError

FORMAT = 1
SETTINGS, LOG, CHECKPOINT = "training.json", "training.jsonl", "checkpoint.npz"
PRINT_EVERY_S = 2.0

Arrays = dict[str, NDArray[Any]]


def private_seed(seed: int, purpose: int) -> int:
    """The seed of some cases of training. A run's seed is below 2**63, so it never meets them."""
    return int(np.random.SeedSequence([seed, purpose]).generate_state(1, np.uint64)[0]) | 1 << 63


def read_log(folder: Path) -> list[dict[str, float]]:
    """Every whole line of a training's log."""
    return [json.loads(line) for line in (folder / LOG).read_text("utf-8").split("\n")[:-1]]


class Session:
    """Claims a new or empty folder, or with `resume` one that the same settings began."""

    def __init__(self, folder: Path, settings: dict[str, Any], resume: bool = False) -> None:
        self.folder = folder
        self.settings: dict[str, Any] = json.loads(json.dumps({"format": FORMAT} | settings))
        self._started = self._printed = time.monotonic()
        if resume:
            self._check_unchanged()
            return
        if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
            raise InputError(f"--out {folder}: not empty; expected a new folder, or --resume")
        folder.mkdir(parents=True, exist_ok=True)
        (folder / SETTINGS).write_text(json.dumps(self.settings, indent=1), "utf-8")

    def log(self, row: dict[str, float], show: bool = False) -> None:
        """Add a row, which has `steps`, to the log, and print it if it is time to."""
        now = time.monotonic()
        row = row | {"seconds": now - self._started}
        with (self.folder / LOG).open("a", encoding="utf-8") as file:
            file.write(json.dumps(row) + "\n")
        if show or now - self._printed > PRINT_EVERY_S:
            self._printed = now
            print("  ".join(f"{key} {_short(value)}" for key, value in row.items()), flush=True)

    def save(self, steps: int, arrays: Arrays) -> None:
        """Replace the checkpoint in one move, so that a kill leaves the old one or the new."""
        partial = self.folder / f"partial-{CHECKPOINT}"
        np.savez(partial, allow_pickle=False, steps=steps, **arrays)
        partial.replace(self.folder / CHECKPOINT)

    def load(self) -> tuple[int, Arrays]:
        """The checkpoint's steps and arrays, or 0 and none. The log is cut back to match."""
        steps, arrays = 0, {}
        if (path := self.folder / CHECKPOINT).exists():
            try:
                with np.load(path) as saved:
                    arrays = dict(saved)
                steps = int(arrays.pop("steps"))
            except Exception as error:
                raise InputError(f"{path}: damaged ({error}); delete it to start over") from None
        if (self.folder / LOG).exists():
            kept = [row for row in read_log(self.folder) if row["steps"] <= steps]
            (self.folder / LOG).write_text("".join(f"{json.dumps(row)}\n" for row in kept), "utf-8")
            self._started -= kept[-1]["seconds"] if kept else 0
        return steps, arrays

    def _check_unchanged(self) -> None:
        path = self.folder / SETTINGS
        try:
            before = dict(json.loads(path.read_text("utf-8")))
        except (OSError, ValueError, TypeError):
            raise InputError(f"{path}: missing or damaged; expected a training to resume") from None
        if changed := [key for key, value in self.settings.items() if before.get(key) != value]:
            raise InputError(f"{path}: cannot resume with another {', '.join(changed)}")


def _short(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.4g}"
