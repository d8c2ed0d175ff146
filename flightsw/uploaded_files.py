"""Files that are uplinked in pieces and named by SHA-256, and the guidance built from them."""

import json
from collections.abc import Container
from hashlib import sha256
from typing import Any, NamedTuple

from flightsw.binding import ffi
from flightsw.ccsds import Rejection
from flightsw.guidance import OnboardGuidance
from flightsw.law import Law
from flightsw.model import MAX_MODEL_BYTES, Model

SPARE_FILES = 3  # unused files that are kept: enough for a configuration and two models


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
        self.files.pop(digest.hex(), None)  # so that a repeated upload counts as the newest
        self.files[digest.hex()] = data

    def get(self, name: str) -> bytes:
        if name not in self.files:
            raise Rejection("bad_file", f"no file with SHA-256 {name} has been uploaded")
        return self.files[name]

    def prune(self, in_use: Container[object]) -> None:
        for name in [name for name in self.files if name not in in_use][:-SPARE_FILES]:
            del self.files[name]


class UploadedFiles(NamedTuple):
    """The files and options that guidance is built from. Files are named by hexadecimal SHA-256."""

    config: str
    policy: str | None
    surrogate: str | None
    backend: str
    fly_law: bool


def build_guidance(uploaded: UploadedFiles, uploads: Uploads, law: Law | None) -> OnboardGuidance:
    def model(file: str | None, name: str) -> Model | None:
        return None if file is None else Model(uploads.get(file), uploaded.backend, name)

    if uploaded.fly_law and law is None:
        raise Rejection("not_allowed", "the executive was started without --law")
    try:
        return OnboardGuidance(
            json.loads(uploads.get(uploaded.config)),
            law if uploaded.fly_law else model(uploaded.policy, "policy.onnx"),
            model(uploaded.surrogate, "surrogate.onnx"),
        )
    except (ValueError, TypeError, LookupError, OverflowError) as error:
        raise Rejection("bad_file", str(error)) from None


def models_of(onboard: OnboardGuidance) -> list[Model]:
    return [model for model in (onboard.policy, onboard.surrogate) if isinstance(model, Model)]


def networks_of(onboard: OnboardGuidance) -> Any:
    """Return the `ab_networks *` of guidance on the native back end; NULL if it has no models."""
    networks = [model.network[0] for model in models_of(onboard)]
    return ffi.new("ab_networks *", networks) if networks else ffi.NULL
