"""The source files of a target program: the flight C, and its generated constants."""

import fnmatch
import hashlib
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

import native
from flightsw import packets
from flightsw.binding import ffi, lib
from flightsw.guidance import OnboardGuidance
from flightsw.model import Model
from flightsw.uploaded_files import models_of, networks_of
from sil.bench.target.generated import generated_files
from sil.bench.target.literals import Source, plain
from sil.bench.target.tables import config_table, model_table, network_of

NATIVE = Path(native.__file__).parent
OPTIONS = "orbit/options.h"
MODEL_FILES = "model/config.c", "model/networks.c"
TEST_FILES = "test/vectors.c", "test/campaigns.c"
_FIXED = NATIVE / "target"
_GROUND_ONLY = "x86", "ground", "options"
_LEAST_WIDTH, _LEAST_TABLE_BYTES = 64, 48 * 1024  # minimum buffers; a shipped policy fits in them
_TABLE_ROOM = 1.25  # the upload buffer is this multiple of the largest model table in the build


class Origin(NamedTuple):
    """The identity that a compiled executive reports: which configuration and models it holds."""

    name: str
    config_checksum: int
    policy_sha256: bytes
    surrogate_sha256: bytes


def origin_of(name: str, onboard: OnboardGuidance) -> Origin:
    hashes = [hashlib.sha256(model.data).digest() for model in models_of(onboard)]
    plain_name = re.sub(r"[^\w ,-]+", " ", name, flags=re.ASCII).strip()[:200]
    checksum = int.from_bytes(config_table(onboard)[-4:])
    return Origin(plain_name, checksum, *(hashes or [packets.NO_FILE] * 2))


def code_files() -> dict[str, bytes]:
    """Return the sources that every build shares. That excludes model/, test data and options.h."""
    files = {name: text.encode() for name, text in generated_files().items()}
    for source, target in (_FIXED, ""), (NATIVE / "orbit", "orbit"), (NATIVE / "flight", "flight"):
        for path in source.rglob("*"):
            if path.is_file() and path.stem not in _GROUND_ONLY:
                files[(target / path.relative_to(source)).as_posix()] = path.read_bytes()
    names = sorted([*files, *MODEL_FILES, *TEST_FILES])
    lists = {
        "SOURCES": ("aerobrake.c", "layouts.c", "model/*.c", "flight/*.c", "orbit/*.c"),
        "SIDE": ("side/*.c",),
        "TESTS": ("test/*.c",),
    }
    lines = (
        " \\\n\t".join([f"{key} =", *(n for each in patterns for n in fnmatch.filter(names, each))])
        for key, patterns in lists.items()
    )
    return files | {"sources.mk": "".join(f"{line}\n" for line in lines).encode()}


def model_files(
    name: str,
    variants: Mapping[str, OnboardGuidance],
    briefing: Any,
    loadable: Sequence[OnboardGuidance] = (),
) -> dict[str, bytes]:
    """Return options.h, and model/*.c, where each of `variants` is defined as `aerobrake_<key>`.
    The buffers in options.h also fit the `loadable` models, which are uploaded in flight."""
    onboard, every = variants["policy"], [*variants.values(), *loadable]
    widths = [width for each in every for m in models_of(each) for width in network_of(m).widths]
    table_bytes = max(_LEAST_TABLE_BYTES, *(_TABLE_ROOM * len(model_table(each)) for each in every))
    options = options_header(
        _rounded_up(max([_LEAST_WIDTH, *widths]), lib.AB_WIDTH_MULTIPLE),
        _rounded_up(table_bytes, 1024),
    )
    texts = _config(origin_of(name, onboard), onboard, briefing).text(), _networks(variants).text()
    return {OPTIONS: options} | {
        file: text.encode() for file, text in zip(MODEL_FILES, texts, strict=True)
    }


def options_header(width: int, table_bytes: int) -> bytes:
    """Return options.h. Do not reword it: `verify` expects this text in older hand-offs too."""
    return f"""\
/* The sizes of the buffers, for the model that was exported. Raise them to load a larger one. */
#ifndef AB_OPTIONS_H
#define AB_OPTIONS_H

#define AB_ON_BOARD 1
#define AB_MAX_WIDTH {width}
#define AB_MODEL_TABLE_BYTES {table_bytes}

#endif
""".encode()


def write_files(folder: Path, files: Mapping[str, bytes]) -> None:
    for name, data in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(data)


def _rounded_up(size: float, multiple: int) -> int:
    return int(-(-size // multiple) * multiple)


def _config(origin: Origin, onboard: OnboardGuidance, briefing: Any) -> Source:
    config = plain(onboard.config[0])
    config["planet"]["isa"] = lib.AB_ISA_PORTABLE
    built_from = {
        "name": f'"{origin.name}"',
        "config_checksum": f"{origin.config_checksum:#010x}u",
        "policy_sha256": list(origin.policy_sha256),
        "surrogate_sha256": list(origin.surrogate_sha256),
    }
    source = Source("The on-board configuration and initial conditions.", "aerobrake.h")
    source.define("const ab_flight_config aerobrake_config", config)
    source.define("const ab_briefing aerobrake_briefing", plain(briefing[0]))
    source.define("const aerobrake_origin aerobrake_built_from", built_from)
    return source


def _networks(variants: Mapping[str, OnboardGuidance]) -> Source:
    source = Source("The weights of the ONNX files.", "aerobrake.h")
    for name, onboard in variants.items():
        values: dict[str, Any] = {"checksum": 0}  # the corridor law has no model
        if models := models_of(onboard):
            interface, networks = lib.ab_model_interface(onboard.config), networks_of(onboard)
            model = ffi.new("ab_model *", {"copies": [networks[0]], "interface": interface})
            values = {
                "copies": [{each.metadata.kind: _network_values(each) for each in models}] * 2,
                "interface": f"{interface:#010x}u",
                "checksum": f"{lib.ab_model_checksum(model):#010x}u",
            }
        source.define(f"const aerobrake_model aerobrake_{name}", values)
    return source


def _network_values(model: Model) -> dict[str, Any]:
    values = network_of(model).c_values()
    layers = [
        layer | {"input_step": np.float32(layer.get("input_step", 0))} for layer in values["layers"]
    ]
    return values | {"clip": np.float32(values["clip"]), "layers": layers}
