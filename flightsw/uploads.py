"""Files that come up the link in pieces, and are known by their SHA-256."""

from collections.abc import Container
from hashlib import sha256

from flightsw.ccsds import Rejection
from flightsw.model import MAX_MODEL_BYTES

SPARE_FILES = 3  # kept though not in use: a configuration and two models


class Uploads:
    def __init__(self) -> None:
        self.files: dict[str, bytes] = {}
        self._partial = bytearray()

    def add(self, digest: bytes, size: int, offset: int, piece: bytes) -> None:
        if size > MAX_MODEL_BYTES:
            raise Rejection("bad_upload", f"{size:,} bytes; expected at most {MAX_MODEL_BYTES:,}")
        if offset not in (0, len(self._partial)):
            raise Rejection("bad_upload", f"offset {offset}; expected {len(self._partial)} or 0")
        self._partial[offset:] = piece
        if len(self._partial) < size:
            return
        data, self._partial = bytes(self._partial), bytearray()
        if (found := sha256(data).digest()) != digest:
            raise Rejection("bad_upload", f"SHA-256 {found.hex()}; expected {digest.hex()}")
        self.files.pop(digest.hex(), None)  # to count as the newest
        self.files[digest.hex()] = data

    def get(self, name: str) -> bytes:
        if name not in self.files:
            raise Rejection("bad_file", f"no file with SHA-256 {name} has been uploaded")
        return self.files[name]

    def prune(self, in_use: Container[object]) -> None:
        for name in [name for name in self.files if name not in in_use][:-SPARE_FILES]:
            del self.files[name]
