"""Saves the executive's state across a restart: a checkpoint file, and the uploads in use."""

import json
import os
from hashlib import sha256
from pathlib import Path
from typing import Any, Protocol
from zlib import crc32

from flightsw.errors import InputError
from flightsw.packets import TABLE_CRC
from flightsw.upgrade import RELEASED_FORMAT, upgrade_saved

# The checkpoint file's version, and the packet table's CRC. The C state inside has its own version.
FORMAT = f"2-{TABLE_CRC:08x}"

Saved = tuple[dict[str, Any], dict[str, bytes]]  # the executive's values, and its files by hash


class Store(Protocol):
    def save(self, values: dict[str, Any], files: dict[str, bytes]) -> None: ...

    def load(self) -> Saved | None: ...


class Checkpoint:
    """A checkpoint in a folder. `durable` syncs each write: slower, but safe from power loss."""

    def __init__(self, folder: Path, durable: bool) -> None:
        try:
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(f"{folder}: {error.strerror}; expected a folder") from None
        self._folder, self._durable = folder, durable
        self._path, self._draft = folder / "flight.checkpoint", folder / "flight.draft"
        self._stored: set[str] = set()

    def save(self, values: dict[str, Any], files: dict[str, bytes]) -> None:
        for name in files.keys() - self._stored:
            self._write(self._folder / f"{name}.upload", files[name])
        body = json.dumps(values).encode()
        self._write(self._path, _heading(body) + b"\n" + body)
        for name in self._stored - files.keys():
            (self._folder / f"{name}.upload").unlink(missing_ok=True)
        self._stored = set(files)

    def load(self) -> Saved | None:
        """Return the last checkpoint, or None if there is none. A damaged one raises InputError."""
        if not self._path.exists():
            return None
        heading, _, body = self._path.read_bytes().partition(b"\n")
        released = heading == f"{RELEASED_FORMAT} {crc32(body):08x}".encode()
        if heading != _heading(body) and not released:
            raise InputError(f"{self._path}: damaged, or written by another version")
        uploads = [path.read_bytes() for path in self._folder.glob("*.upload")]
        files = {sha256(data).hexdigest(): data for data in uploads}
        self._stored = set(files)
        return upgrade_saved(json.loads(body), files) if released else (json.loads(body), files)

    def erase(self) -> None:
        for path in (self._path, self._draft, *self._folder.glob("*.upload")):
            path.unlink(missing_ok=True)

    def _write(self, path: Path, data: bytes) -> None:
        """Write atomically, so that a reader finds either the old file or the new one."""
        with self._draft.open("wb") as draft:
            draft.write(data)
            if self._durable:
                draft.flush()
                os.fsync(draft.fileno())
        self._draft.replace(path)
        if self._durable:
            folder = os.open(self._folder, os.O_RDONLY)
            try:
                os.fsync(folder)
            finally:
                os.close(folder)


def _heading(body: bytes) -> bytes:
    return f"{FORMAT} {crc32(body):08x}".encode()
