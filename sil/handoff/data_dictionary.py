"""The unit and meaning of each network input and output, from the comments of the C enums."""

import re
from typing import NamedTuple

from flightsw.metadata import Metadata
from sil.bench.target.sources import NATIVE


class Column(NamedTuple):
    name: str
    unit: str
    meaning: str


def columns(metadata: Metadata) -> tuple[list[Column], list[Column]]:
    if metadata.kind == "surrogate":
        return _enum("surrogate.h", "SURROGATE_INPUT"), _enum("surrogate.h", "SURROGATE_OUTPUT")
    features = {column.name: column for column in _enum("flight.h", "FEATURE")}
    choices = [f"a burn of {burn_mps:+g} m/s" for burn_mps in metadata.actions_mps] or [
        "no burn",
        *(f"aiming {aim:g} scale heights above the guard's limit" for aim in metadata.aims),
    ]
    scores = [Column(f"logit_{k}", "1", f"the score of {what}") for k, what in enumerate(choices)]
    return [features[name] for name in metadata.features], scores


def _enum(header: str, prefix: str) -> list[Column]:
    text = (NATIVE / "flight" / header).read_text("utf-8")
    members = re.findall(rf"AB_{prefix}_(\w+),?\s+/\* (.+?): (.+?) \*/", text)
    return [Column(name.lower(), unit, meaning) for name, unit, meaning in members]
