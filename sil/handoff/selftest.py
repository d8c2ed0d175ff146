"""Generate the data of the C self-test: network vectors, tables, campaigns and steered passes."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np

from flightsw.guidance import OnboardGuidance
from flightsw.metadata import Metadata
from flightsw.model import Model
from flightsw.network import Layer, Network
from flightsw.onnx_file import Array
from ground.models.quantise import int8_policy
from ground.models.writing import dense_file, with_checks
from sil.bench.target.literals import Source
from sil.bench.target.sources import TEST_FILES
from sil.bench.target.tables import config_table, model_table
from sil.handoff.logs import Campaign, checkpoint_start
from sil.handoff.steps import SteeredPass
from sil.handoff.vectors import Vectors

_NETWORKS = {
    "policy": "&aerobrake_policy.copies[0].policy",
    "policy_int8": "&aerobrake_policy_int8.copies[0].policy",
    "surrogate": "&aerobrake_policy.copies[0].surrogate",
}


def self_test_files(
    onboard: OnboardGuidance,
    vectors: dict[str, Vectors],
    campaigns: Sequence[Campaign],
    passes: Mapping[str, SteeredPass],
) -> dict[str, bytes]:
    sources = _vectors(onboard, vectors), _logs(campaigns, passes)
    return {name: source.text().encode() for name, source in zip(TEST_FILES, sources, strict=True)}


def _vectors(onboard: OnboardGuidance, vectors: dict[str, Vectors]) -> Source:
    source = Source("The contents of ../../vectors, and two tables.", "test/selftest.h")
    for name, sets in vectors.items():
        values = {
            "name": f'"{name}"',
            "network": _NETWORKS[name],
            "rows": sets.inputs[..., 0].size,
            "tolerance": np.float32(sets.tolerance),
            "inputs": sets.inputs,
            "outputs": sets.outputs,
        }
        source.define(f"const vector_set {name}_vectors", values)
    tables = {
        "config": config_table(onboard),
        "model": model_table(onboard, list(_small_models(onboard))),
    }
    for name, data in tables.items():
        source.define(f"const table {name}_table", [len(data), np.frombuffer(data, np.uint8)])
    return source


def _small_models(onboard: OnboardGuidance) -> Iterator[Model]:
    """Yield a random policy and surrogate with `onboard`'s interfaces for the test model table."""
    assert isinstance(onboard.policy, Model) and onboard.surrogate is not None
    policy, rows = _random_model(onboard.policy.metadata, [16], ["tanh"])
    yield Model(int8_policy(policy, rows), "native")
    yield _random_model(onboard.surrogate.metadata, [48, 16, 64, 32], ["relu", "tanh"] * 2)[0]


def _random_model(like: Metadata, hidden: list[int], activations: list[str]) -> tuple[Model, Array]:
    def normal(*shape: int) -> Array:
        return random.normal(size=shape).astype(np.float32)

    random, inputs = np.random.default_rng(0), like.input_shape[1]
    shapes = pairwise([inputs, *hidden, like.output_shape[1]])
    layers = (
        Layer(normal(*shape) / 4, normal(shape[1]), activation)
        for shape, activation in zip(shapes, [*activations, "none"], strict=True)
    )
    network, rows = Network(normal(inputs), normal(inputs), tuple(layers), 3), normal(8, inputs)
    rows[0] *= 10
    metadata = with_checks(replace(like, precision="float"), rows, network.evaluate(rows))
    return Model(dense_file(network, metadata), "native"), rows


def _logs(campaigns: Sequence[Campaign], passes: Mapping[str, SteeredPass]) -> Source:
    source = Source(
        "The inputs, decisions and steps that were logged on the bench.", "test/selftest.h"
    )
    table = []
    for number, campaign in enumerate(campaigns):
        source.define(f"static const log_entry log_{number}[]", campaign.entries)
        names = {"name": f'"{campaign.name}"', "entries": f"log_{number}"}
        table.append(names | campaign.start | {"length": len(campaign.entries)})
    source.define("const campaign campaigns[]", table)
    source.define("const int32_t campaign_count", len(campaigns))
    _define_steps(source, passes)
    return source


def _define_steps(source: Source, passes: Mapping[str, SteeredPass]) -> None:
    table = []
    for number, (name, flown) in enumerate(passes.items()):
        steps = zip(flown.samples.tolist(), flown.commands.tolist(), strict=True)
        entries = [{"sample": [*sample], "command": [*command]} for sample, command in steps]
        source.define(f"static const step_entry steps_{number}[]", entries)
        names = {"name": f'"{name}"', "steps": f"steps_{number}", "length": len(entries)}
        table.append(names | checkpoint_start(flown.checkpoint))
    source.define("const step_log step_logs[]", table)
    source.define("const int32_t step_log_count", len(passes))
