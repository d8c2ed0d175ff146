"""Networks with seeded random weights, and numpy's answer for them in double precision."""

from itertools import pairwise

import numpy as np

from flightsw.binding import FEATURES
from ground.models.writing import write_policy

ACTIONS_MPS = [-1.0, -0.5, -0.3, -0.2, -0.1, -0.05, 0.0, 0.05, 0.1, 0.2, 0.3, 0.5, 1.0]
MEAN, SCALE = 3.0, 2.0


def random_layers(widths, seed=0):
    rng = np.random.default_rng(seed)
    return [
        (rng.normal(size=(outputs, inputs)) * 1.3 / inputs**0.5, rng.normal(size=outputs) * 0.1)
        for inputs, outputs in pairwise(widths)
    ]


def forward(layers, activation, rows):
    values = (rows - MEAN) / SCALE
    for weights, biases in layers[:-1]:
        sums = values @ weights.T + biases
        values = np.tanh(sums) if activation == "tanh" else np.maximum(sums, 0)
    return values @ layers[-1][0].T + layers[-1][1]


def random_policy(path, widths=(7, 64, 64, 13), activation="tanh"):
    """Writes it, and returns its bytes, some inputs and their outputs."""
    layers, count = random_layers(widths), widths[0]
    rows = np.random.default_rng(1).normal(MEAN, SCALE, (100, count)).astype(np.float32)
    expected = forward(layers, activation, rows.astype(float))
    mean, scale, features = np.full(count, MEAN), np.full(count, SCALE), FEATURES[:count]
    actions = ACTIONS_MPS[: widths[-1]]
    write_policy(path, layers, mean, scale, activation, features, actions, {}, {}, rows, expected)
    return path.read_bytes(), rows, expected
