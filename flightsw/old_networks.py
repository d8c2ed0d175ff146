"""Converts the networks of a version 1 model table, whose layout `ab_model_read` defines."""

import numpy as np

from flightsw.binding import lib
from flightsw.errors import InputError
from flightsw.onnx_file import Array


def with_wide_surrogate(networks: bytes) -> bytes:
    """Give the surrogate the inputs and outputs for steered panels, all with weights of zero."""
    words, at = np.frombuffer(networks, ">u4"), 0

    def take(count: int) -> Array:
        nonlocal at
        at += count
        if at > len(words):
            raise InputError("it ends within a network; expected a policy and a surrogate")
        return words[at - count : at].copy()

    def network(widths: tuple[int, int] | None) -> list[Array]:
        head = take(4)
        inputs, outputs, layers, _ = head.tolist()
        head[:2] = widths or (inputs, outputs)
        more_inputs, more_outputs = int(head[0]) - inputs, int(head[1]) - outputs
        if min(more_inputs, more_outputs) < 0 or layers > lib.AB_MAX_LAYERS:
            raise InputError("a network is too large; expected one of release 0.2.0")
        parts = [head, *(np.pad(take(inputs), (0, more_inputs)) for _ in ("mean", "gain"))]
        for depth in range(layers):
            shape = take(5)
            rows, columns, _, _, is_int8 = shape.tolist()
            weights = take(rows * columns // (4 if is_int8 else 1))
            if depth == 0:  # the last layer's outputs are already padded with zeros
                shape[0] += more_inputs
                weights = np.pad(weights, (0, more_inputs * columns))
            parts += [shape, weights, take(columns * (2 if is_int8 else 1))]
        parts.append(checks := take(2))
        for _ in range(checks[0]):
            parts += (
                np.pad(take(inputs), (0, more_inputs)),
                np.pad(take(outputs), (0, more_outputs)),
            )
        return parts

    parts = network(None) + network((lib.AB_SURROGATE_INPUTS, lib.AB_SURROGATE_OUTPUTS))
    return np.concatenate(parts).astype(">u4").tobytes()
