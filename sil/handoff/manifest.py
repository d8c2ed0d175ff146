"""manifest.json: the SHA-256 of every other file in a hand-off."""

import hashlib
import json
from pathlib import Path
from typing import Any

from flightsw.errors import InputError
from ground.folders import inside, read_versioned
from sil import __version__

FORMAT = 2  # format 1 had no tables and no compiled executive
NAME = "manifest.json"


def write_manifest(folder: Path, facts: dict[str, Any]) -> None:
    paths = sorted(path for path in folder.rglob("*") if path.is_file())
    files = {path.relative_to(folder).as_posix(): _sha256(path) for path in paths}
    manifest = {"format": FORMAT, "aerobrake": __version__, **facts, "files": files}
    (folder / NAME).write_text(json.dumps(manifest, indent=1) + "\n", "utf-8")


def read_hashes(folder: Path) -> dict[str, str]:
    path = inside(folder, NAME)
    _, files = read_versioned(path, "files", FORMAT, "what `export` wrote")
    for name in files:
        plain = name.isprintable() and not {"", ".", ".."} & set(name.split("/"))
        if not plain or not (folder / name).resolve().is_relative_to(folder.resolve()):
            raise InputError(f"{path}: it lists {name!r}; expected only files inside the folder")
    return files


def mismatches(folder: Path, hashes: dict[str, str]) -> list[str]:
    return [
        f"{name} {'has changed' if (folder / name).is_file() else 'is missing'}"
        for name, expected in hashes.items()
        if not (folder / name).is_file() or _sha256(folder / name) != expected
    ]


def _sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
