"""A model file's metadata. Each field is stored as JSON in one ONNX metadata property."""

import difflib
import json
import zlib
from dataclasses import asdict, dataclass, field, fields
from typing import Any, Self

from flightsw.binding import FEATURES, lib
from flightsw.errors import InputError
from flightsw.onnx_file import OnnxFile

# Version 1 has no `aims`. Versions 1 and 2 have no `last_shares`, and their surrogates lack the
# inputs and outputs for steered panels.
FORMAT = 3
NARROW_SURROGATE = 16, 10  # the inputs and outputs of those surrogates
_FORMAT_KEY = "aerobrake_format"


@dataclass(frozen=True)
class Metadata:
    kind: str  # "policy" or "surrogate"
    actions_mps: list[float]
    recipe: dict[str, Any]
    features: list[str] = field(default_factory=list)  # a policy's inputs, in order
    envelope: dict[str, list[float]] = field(default_factory=dict)  # the trained range, by feature
    precision: str = "float"  # or "int8"
    obstacle: str = ""  # why the C kernel cannot run an imported graph; empty if it can
    check_inputs: list[list[float]] = field(default_factory=list)
    check_outputs: list[list[float]] = field(default_factory=list)
    # If not empty, the policy chooses among these aims instead of among burns. An aim is the
    # hottest coming pass's height, in scale heights, above where it would reach the heating limit.
    # A negative aim is no burn.
    aims: list[float] = field(default_factory=list)
    # If not empty, each aim's plan for steered panels: the drop to leave for the last pass, as a
    # fraction of a full pass's. With 0, closed forms make the plan.
    last_shares: list[float] = field(default_factory=list)

    @property
    def is_narrow(self) -> bool:
        """Whether this is a surrogate of format 1 or 2."""
        widths = [len(rows[0]) for rows in (self.check_inputs, self.check_outputs) if rows]
        return self.kind == "surrogate" and tuple(widths) == NARROW_SURROGATE

    @property
    def input_shape(self) -> tuple[int, int]:
        if self.kind == "policy":
            return 1, len(self.features)
        return len(self.actions_mps), self._surrogate_widths[0]

    @property
    def output_shape(self) -> tuple[int, int]:
        if self.kind == "policy":
            return 1, 1 + len(self.aims) if self.aims else len(self.actions_mps)
        return len(self.actions_mps), self._surrogate_widths[1]

    @property
    def _surrogate_widths(self) -> tuple[int, int]:
        current = lib.AB_SURROGATE_INPUTS, lib.AB_SURROGATE_OUTPUTS
        return NARROW_SURROGATE if self.is_narrow else current

    def fits(self, actions_mps: list[float]) -> bool:
        """Whether the model suits these trim burns. A policy with `aims` suits any."""
        if self.kind == "surrogate":
            return len(self.actions_mps) == len(actions_mps)
        return bool(self.aims) or self.actions_mps == actions_mps

    def properties(self, graph: bytes) -> dict[str, str]:
        """The properties to store beside a serialised graph."""
        texts = {key: json.dumps(value, allow_nan=False) for key, value in asdict(self).items()}
        return {_FORMAT_KEY: str(FORMAT), **texts, "crc32": _checksum(graph, texts)}

    @classmethod
    def read(cls, file: OnnxFile, name: str) -> Self:
        version = file.properties.get(_FORMAT_KEY)
        if version is None:
            raise InputError(f"{name}: it has no aerobrake metadata; `aerobrake import` adds that")
        if version not in map(str, range(1, FORMAT + 1)):
            raise InputError(f"{name}: {_FORMAT_KEY} is {version[:20]!r}; expected 1 to {FORMAT}")
        texts = {key.name: file.properties.get(key.name, "") for key in fields(cls)}
        if file.properties.get("crc32") != _checksum(file.graph, texts):
            raise InputError(f"{name}: damaged or edited: its contents do not match its checksum")
        metadata = cls(**{key: json.loads(text) for key, text in texts.items() if text})
        check_features(metadata.features, name)
        check_features(list(metadata.envelope), name)
        return metadata


def check_features(features: list[str], name: str) -> None:
    for feature in features:
        if feature not in FEATURES:
            near = " or ".join(difflib.get_close_matches(feature, FEATURES, cutoff=0.4))
            hint = f"did you mean {near}? " * bool(near)
            raise InputError(f"{name}: no feature {feature!r}; {hint}docs/training.md lists them")
        if features.count(feature) > 1:
            raise InputError(f"{name}: the feature {feature!r} is named twice; expected it once")


def _checksum(graph: bytes | memoryview, texts: dict[str, str]) -> str:
    return f"{zlib.crc32(''.join(texts.values()).encode(), zlib.crc32(graph)):08x}"
