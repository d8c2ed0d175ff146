"""Quantise a policy to int8, with one scale (`step`) per layer input and per weight column.

Every zero point is 0, because TensorRT accepts no other."""

from dataclasses import replace

import numpy as np

from flightsw.binding import lib
from flightsw.model import Model, parse_model
from flightsw.network import NO_CLIP, SIGNED_ZERO, Layer, Network
from flightsw.onnx_file import Array
from ground.models.guidance import Guidance
from ground.models.in_process import onboard_guidance
from ground.models.writing import dense_file, flushed, with_checks
from ground.scenario import Scenario
from ground.sim.recording import record

_CALIBRATION_CASES = 32
_TIE_STEPS, _NUDGE, _MOST_NUDGES = 3e-4, 0.004, 200  # _TIE_STEPS is 10× float rounding error
_SMALLEST_STEP = 1e-6  # for a layer whose inputs are all zero


def calibrated_int8_policy(guidance: Guidance, scenario: Scenario) -> bytes:
    onboard = onboard_guidance(guidance, scenario, True, "native")
    assert isinstance(onboard.policy, Model)
    rows = record(onboard, scenario, _CALIBRATION_CASES, randomised=True).inputs["policy"]
    return int8_policy(onboard.policy, rows[:, 0])


def int8_policy(policy: Model, rows: Array) -> bytes:
    """Return an int8 ONNX file. The sample inputs in `rows` set each layer's quantisation range."""
    network = Network.read(parse_model(policy.data, policy.name))
    values = np.clip((rows - network.mean) * network.gain, -network.clip, network.clip)
    # Shrink each input to fit ±1. They share one int8 step, which the widest would make coarse.
    spans = np.maximum(np.abs(values).max(axis=0), 1)
    if network.clip < NO_CLIP:
        spans = np.full_like(spans, spans.max())  # the graph clips all inputs alike
    first, *others = network.layers
    values = values / spans
    layers = []
    for layer in replace(first, weights=first.weights * spans[:, None]), *others:
        layers.append(_quantised(layer, values))
        values = _activated(values @ layer.weights + layer.biases, layer.activation)
    clip = network.clip / float(spans[0]) if network.clip < NO_CLIP else NO_CLIP
    int8 = Network(network.mean, flushed(network.gain / spans), tuple(layers), clip)
    metadata = replace(policy.metadata, precision="int8")
    checks = np.array(metadata.check_inputs, np.float32)
    return dense_file(int8, with_checks(metadata, checks, int8.evaluate(checks)))


def clear_of_ties(policy: Model, rows: Array) -> Array:
    """Return `rows`, perturbed until no activation lies nearly halfway between two int8 values.

    At such a tie, runtimes may round differently, which changes an output by a whole step."""
    network, random = Network.read(parse_model(policy.data, policy.name)), np.random.default_rng(0)
    rows = rows.copy()
    for _ in range(_MOST_NUDGES):
        if not (tied := _tie_distances(network, rows) < _TIE_STEPS).any():
            break
        nudges = random.normal(0, _NUDGE, rows[tied].shape)
        rows[tied] += np.divide(nudges, network.gain, where=network.gain != 0, out=0 * nudges)
    return rows


def _tie_distances(network: Network, rows: Array) -> Array:
    values = np.clip((rows - network.mean) * network.gain, -network.clip, network.clip)
    least = np.ones(len(rows))
    for layer in network.layers:
        steps = np.clip(values / layer.input_step, -128, 127)
        least = np.minimum(least, np.abs(steps % 1 - 0.5).min(axis=1))
        sums = np.rint(steps) @ layer.weights.astype(float) + layer.biases
        values = _activated(sums * layer.weight_steps * layer.input_step, layer.activation)
    return least


def _quantised(layer: Layer, inputs: Array) -> Layer:
    step = np.float32(max(np.abs(inputs).max() / 127, _SMALLEST_STEP))
    steps = np.abs(layer.weights).max(axis=0) / lib.AB_MAX_INT8_WEIGHT
    steps = np.maximum(steps, np.maximum(np.abs(layer.biases) / step / 2**20, 1e-12))
    weights = np.rint(layer.weights / steps)
    # Bias correction: cancel the mean error that rounding the weights adds to each output.
    biases = layer.biases + inputs.mean(axis=0) @ (layer.weights - weights * steps)
    return Layer(
        weights.astype(np.int8),
        np.rint(biases / (steps * step)).astype(np.int32),
        layer.activation,
        steps.astype(np.float32),
        float(step),
        SIGNED_ZERO,
    )


def _activated(sums: Array, activation: str) -> Array:
    if activation == "none":
        return sums
    return np.asarray(np.tanh(sums) if activation == "tanh" else np.maximum(sums, 0))
