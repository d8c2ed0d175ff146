"""Render MODEL_CARD.md and INTERFACE.md: what a receiving team needs to know."""

import json
import re
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Any

import jinja2

from flightsw import packets
from flightsw.binding import EVENTS, ffi, lib, members
from flightsw.ccsds import Kind
from flightsw.errors import printable
from flightsw.images import CHECKPOINT_BYTES
from flightsw.model import Model, parse_model
from flightsw.network import Network
from flightsw.onnx_file import Array
from ground.scenario import Scenario
from sil import __version__
from sil.analysis.summary import Scores
from sil.analysis.summary.confidence import Estimate
from sil.handoff.data_dictionary import columns
from sil.handoff.dictionary.meanings import COMMANDS, RESPONSES
from sil.handoff.dictionary.page import field_table
from sil.handoff.latency.target import TargetCost
from sil.handoff.logs import SEED, Campaign
from sil.handoff.vectors import Vectors

INT8_ALLOWANCE_POINTS = 0.5


@dataclass(frozen=True)
class Facts:
    name: str
    scenario: Scenario
    config: dict[str, Any]
    models: dict[str, Model]  # keyed by file name less ".onnx", as are `ranges` and `vectors`
    ranges: dict[str, Array]
    vectors: dict[str, Vectors]
    campaigns: list[Campaign]
    closed_loop: dict[str, Scores]  # simulated results of the "float" and the "int8" policy
    briefing: dict[str, float]
    costs: list[TargetCost]  # one for each processor that was measured
    commit: str
    warnings: list[str]

    @property
    def int8_verdict(self) -> str:
        exact, int8 = (100 * self.closed_loop[key].reached.value for key in ("float", "int8"))
        allowed = round(exact - int8, 6) <= INT8_ALLOWANCE_POINTS
        verdict = "within the" if allowed else "DO NOT FLY IT, as it loses more than the"
        return (
            f"The int8 policy reaches the target in {int8:.1f}% of "
            f"{self.closed_loop['int8'].cases:,} cases and the float one in {exact:.1f}%: "
            f"{verdict} {INT8_ALLOWANCE_POINTS} points allowed."
        )


def page(facts: Facts, template: str) -> str:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters |= {"text": _text, "figure": _figure, "flat": _flat, "interval": _interval}
    return environment.get_template(template).render(
        vars(facts),
        int8_verdict=facts.int8_verdict,
        networks={name: _summary(model) for name, model in facts.models.items()},
        columns=columns,
        zip=zip,
        lib=lib,
        seed=SEED,
        state_bytes=ffi.sizeof("ab_memory"),
        record_bytes=2 * lib.AB_RECORD_SAMPLES,
        version=__version__,
        members={kind.carries: _members(kind) for kind in packets.TABLE if kind.carries},
        commands={name: COMMANDS[name] for name in packets.COMMANDS},
        events={name: RESPONSES[name] for name in EVENTS},
        checkpoint_bytes=CHECKPOINT_BYTES,
    )


def _members(kind: Kind) -> str:
    return "\n".join(field_table(kind, len(list(members(kind.carries)))))


def _summary(model: Model) -> dict[str, Any]:
    file = parse_model(model.data, model.name)
    network = Network.read(file)
    products = sum(inputs * outputs for inputs, outputs in pairwise(network.widths))
    return {
        "widths": network.widths,
        "operators": sorted(set(file.operators)),
        "parameters": products + sum(network.widths[1:]),
        "multiply_adds": products * len(model.inputs),
        "weight_bytes": sum(array.nbytes for array in network.to_c()[1]),
    }


def _text(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:.6g}"
    words = " ".join((value if isinstance(value, str) else json.dumps(value)).split())
    words = printable(words)
    return re.sub(r"[\\`*\[\]<>|&~#!]|\b_|_\b", r"\\\g<0>", words)


def _figure(value: float | None) -> str:
    if value is None:
        return "none"
    return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.4g}"


def _interval(estimate: Estimate) -> str:
    known = estimate.low is not None and estimate.high is not None
    return f"{estimate.value:.2g}" + (
        f" ({estimate.low:.2g} to {estimate.high:.2g})" if known else ""
    )


def _flat(values: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    """Flatten to dotted keys. A `scenario` table keeps only its name, reward and training."""
    flat: dict[str, Any] = {}
    for key, value in values.items():
        if key == "scenario" and isinstance(value, dict):
            value = {part: value[part] for part in ("name", "reward", "training") if part in value}
        nested = isinstance(value, dict)
        flat |= _flat(value, f"{prefix}{key}.") if nested else {f"{prefix}{key}": value}
    return flat
