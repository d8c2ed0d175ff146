"""The unit and meaning of each network input and output, from the comments of the C enums."""

import re
from itertools import starmap, zip_longest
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
        *starmap(_aim, zip_longest(metadata.aims, metadata.last_shares)),
    ]
    scores = [Column(f"logit_{k}", "1", f"the score of {what}") for k, what in enumerate(choices)]
    return [features[name] for name in metadata.features], scores


def _aim(heights: float, last_share: float | None) -> str:
    burn = "no burn" if heights < 0 else f"aiming {heights:g} scale heights above the guard's limit"
    plan = f", with {last_share:g} of a full pass's drop left for the last" if last_share else ""
    return burn + plan


def _enum(header: str, prefix: str) -> list[Column]:
    text = (NATIVE / "flight" / header).read_text("utf-8")
    members = re.findall(rf"AB_{prefix}_(\w+),?\s+/\* (.+?): (.+?) \*/", text)
    return [Column(name.lower(), unit, meaning) for name, unit, meaning in members]
